#include <algorithm>

#include "kernels/support.h"

namespace tirc::kernels {
namespace {

Fault segments(const TircCall& call) {
  const int64_t* offsets = data<int64_t>(call.operands[0]);
  const int64_t count = call.results[1].shape[0];
  if (offsets[0] != 0 || offsets[count] != call.results[0].shape[0] ||
      !std::is_sorted(offsets, offsets + count + 1))
    return "the offsets must run from 0 to the number of rows, and never fall";
  for (int64_t i = 0; i < count; ++i) {
    const int64_t length = offsets[i + 1] - offsets[i];
    std::fill_n(data<int64_t>(call.results[0]) + offsets[i], length, i);
    data<int64_t>(call.results[1])[i] = length;
  }
  return nullptr;
}

}  // namespace
}  // namespace tirc::kernels

TIRC_KERNEL(segments, tirc::kernels::segments)
