#include "kernels/support.h"

namespace tirc::kernels {
namespace {

// Sums `width` adjacent lines, whose elements are `step` apart.
template <class T>
void sum_lines(const T* x, T* y, int64_t size, int64_t step, int64_t width, bool exclusive) {
  if (width == 1) {
    T total = 0;
    for (int64_t i = 0; i < size; ++i) {
      const T previous = total;
      total += x[i * step];
      y[i * step] = exclusive ? previous : total;
    }
    return;
  }
  for (int64_t j = 0; j < width; ++j) y[j] = exclusive ? 0 : T{0} + x[j];
  for (int64_t i = 1; i < size; ++i) {
    const T* term = x + (exclusive ? i - 1 : i) * step;
    for (int64_t j = 0; j < width; ++j) y[i * step + j] = y[(i - 1) * step + j] + term[j];
  }
}

Fault cumsum(const TircCall& call) {
  const Tensor& x = call.operands[0];
  if (element_count(x) == 0) return nullptr;
  const Around around(x, call.attrs[0].integer);
  const bool exclusive = call.attrs[1].integer != 0;
  const bool reverse = call.attrs[2].integer != 0;
  const Work work{.units = around.outer, .flops = element_count(x), .bytes = 2 * size_bytes(x)};
  return parallel(call, work, [&](int64_t begin, int64_t end, void*) {
    visit_number(x, [&]<class T>(T) {
      for (int64_t outer = begin; outer < end; ++outer) {
        const int64_t at = (outer * around.size + (reverse ? around.size - 1 : 0)) * around.inner;
        sum_lines(data<T>(x) + at, data<T>(call.results[0]) + at, around.size,
                  reverse ? -around.inner : around.inner, around.inner, exclusive);
      }
    });
  });
}

}  // namespace
}  // namespace tirc::kernels

TIRC_KERNEL(cumsum, tirc::kernels::cumsum)
