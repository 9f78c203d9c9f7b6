#include "kernels/support.h"

namespace tirc::kernels {
namespace {

// The steps do not depend on the value, so there is no branch to mispredict.
template <class T>
int64_t bisect(const T* bounds, int64_t count, T value, bool right) {
  if (count == 0) return 0;
  const auto passes = [&](T bound) -> int64_t { return right ? !(value < bound) : bound < value; };
  int64_t first = 0;
  for (; count > 1; count -= count >> 1)
    first += -passes(bounds[first + (count >> 1) - 1]) & (count >> 1);
  return first + passes(bounds[first]);
}

Fault search_sorted(const TircCall& call) {
  const Tensor& bounds = call.operands[0];
  const Tensor& values = call.operands[1];
  const int64_t n = bounds.shape[1], width = values.shape[1], count = element_count(values);
  const bool right = call.attrs[0].integer != 0;
  return parallel(call, {count, 0, 200 * count, 12 * count}, [&](int64_t at, int64_t end, void*) {
    visit_number(values, [&]<class T>(T) {
      for (int64_t row = at / width; at < end; ++row) {
        for (; at < end && at < (row + 1) * width; ++at) {
          data<int64_t>(call.results[0])[at] =
              bisect(data<T>(bounds) + row * n, n, data<T>(values)[at], right);
        }
      }
    });
  });
}

}  // namespace
}  // namespace tirc::kernels

TIRC_KERNEL(search_sorted, tirc::kernels::search_sorted)
