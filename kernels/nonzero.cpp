#include <algorithm>

#include "kernels/support.h"

namespace tirc::kernels {
namespace {

Fault nonzero(const TircCall& call) {
  const Tensor& mask = call.operands[0];
  const int64_t size = element_count(mask);
  int64_t* coordinates = data<int64_t>(call.results[0]);
  int64_t count = 0;
  for (int64_t flat = 0; flat < size; ++flat) {
    if (data<uint8_t>(mask)[flat] == 0) continue;
    int64_t* row = coordinates + count++ * mask.rank;
    int64_t rest = flat;
    for (int64_t axis = mask.rank - 1; axis > 0; --axis) {
      const int64_t extent = mask.shape[axis];
      row[axis] = rest % extent;
      rest /= extent;
    }
    if (mask.rank > 0) row[0] = rest;
  }
  std::fill(coordinates + count * mask.rank, coordinates + size * mask.rank, 0);
  *data<int64_t>(call.results[1]) = count;
  return nullptr;
}

}  // namespace
}  // namespace tirc::kernels

TIRC_KERNEL(nonzero, tirc::kernels::nonzero)
