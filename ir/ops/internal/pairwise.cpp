#include "ir/ops/internal/pairwise.h"

#include <cmath>

#include "ir/ops/checks.h"
#include "ir/ops/loops.h"

namespace tirc {
namespace {

// By the power series of 1 - Q, or past the peak by Legendre's continued fraction, from its tail.
double regularised_upper_gamma(double a, double x) {
  constexpr int terms = 2000;
  if (!(a > 0 && x >= 0)) return NAN;
  if (std::isinf(x)) return 0;
  if (std::isinf(a)) return 1;
  int sign = 0;
  const double factor = std::exp(a * std::log(x) - x - lgamma_r(a, &sign));
  double tail = 0;
  if (x < a + 1) {
    for (int i = terms; i > 0; --i) tail = (1 + tail) * x / (a + i);
    return 1 - factor * (1 + tail) / a;
  }
  for (int i = terms; i > 0; --i) tail = i * (a - i) / (x + 2 * i + 1 - a + tail);
  return factor / (x + 1 - a + tail);
}

}  // namespace

Types Pairwise::infer(Inference& in) const {
  in.expect_operands(2);
  expect_dtype(in[0].dtype, Accept::floats, "the first operand");
  require_type(in, in[1], in[0], "the second operand");
  return {in[0]};
}

void Pairwise::evaluate(const Tensors& in, Tensors& out) const {
  visit_float(in[0].dtype(), [&]<class T>(T) {
    for (int64_t i = 0; i < out[0].element_count(); ++i) {
      const T a = in[0].data<T>()[i], b = in[1].data<T>()[i];
      out[0].data<T>()[i] = kind == copy_sign    ? std::copysign(a, b)
                            : kind == next_after ? std::nextafter(a, b)
                                                 : static_cast<T>(regularised_upper_gamma(a, b));
    }
  });
}

}  // namespace tirc
