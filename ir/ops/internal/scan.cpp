#include "ir/ops/internal/scan.h"

#include <cmath>

#include "ir/ops/checks.h"
#include "ir/ops/loops.h"

namespace tirc {
namespace {

double log_add_exp(double a, double b) {
  if (a == b) return a + std::log(2.0);  // Infinities too.
  return (a > b ? a : b) + std::log1p(std::exp(-std::abs(a - b)));
}

}  // namespace

Types Scan::infer(Inference& in) const {
  const TensorType& x = sole_operand(in, kind == log_sum_exp ? Accept::floats : Accept::numbers);
  expect_axis(axis, x);
  return kind == max || kind == min ? Types{x, {DType::i64, x.shape}} : Types{x};
}

void Scan::evaluate(const Tensors& in, Tensors& out) const {
  const Tensor x = widened(in[0]);
  const AroundAxis around(x.shape(), axis);
  fill_wide(out[0], [&]<class T>(T* y) {
    for (int64_t at = 0; at < x.element_count(); ++at) {
      const int64_t i = at / around.inner % around.size, before = at - around.inner;
      const T value = x.data<T>()[at];
      if (kind == product) {
        y[at] = i == 0 ? value : Wrapping<T>(y[before]) * Wrapping<T>(value);
      } else if (kind == log_sum_exp) {
        y[at] = i == 0 ? value : static_cast<T>(log_add_exp(y[before], value));
      } else {
        const bool wins =
            i == 0 || std::isnan(value) || (kind == max ? value >= y[before] : value <= y[before]);
        y[at] = wins ? value : y[before];
        out[1].data<int64_t>()[at] = wins ? i : out[1].data<int64_t>()[before];
      }
    }
  });
}

}  // namespace tirc
