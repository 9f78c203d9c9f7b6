#include <algorithm>

#include "kernels/support.h"

namespace tirc::kernels {
namespace {

template <class Bin, class T, class F>
Fault add_to_bins(const TircCall& call, T* sums, F weight) {
  const Bin* bins = data<Bin>(call.operands[0]);
  const int64_t count = call.operands[0].shape[0], size = call.attrs[0].integer;
  std::fill_n(sums, size, 0);
  for (int64_t i = 0; i < count; ++i) {
    if (bins[i] < 0 || bins[i] >= size) return "a value is negative, or past the last bin";
    sums[bins[i]] += weight(i);
  }
  return nullptr;
}

template <class Bin>
Fault tally_of(const TircCall& call) {
  if (call.operand_count == 1)
    return add_to_bins<Bin>(call, data<int64_t>(call.results[0]), [](int64_t) { return 1; });
  return visit_float(call.results[0], [&]<class T>(T) {
    const T* weights = data<T>(call.operands[1]);
    return add_to_bins<Bin>(call, data<T>(call.results[0]), [=](int64_t i) { return weights[i]; });
  });
}

Fault tally(const TircCall& call) {
  return call.operands[0].dtype == TIRC_ABI_I32 ? tally_of<int32_t>(call) : tally_of<int64_t>(call);
}

}  // namespace
}  // namespace tirc::kernels

TIRC_KERNEL(tally, tirc::kernels::tally)
