#include "ir/ops/internal/real_fft.h"

#include "ir/ops/checks.h"
#include "ir/ops/loops.h"
#include "ir/ops/numeric.h"

namespace tirc {
namespace {

Tensor zeros(const Ints& shape) {
  Tensor x(DType::f64, shape);
  fill_zeros(x);
  return x;
}

Tensors transformed(const Tensor& real, const Tensor& imaginary) {
  Tensors parts{zeros(real.shape()), zeros(real.shape())};
  Fft{}.evaluate({real, imaginary}, parts);
  return parts;
}

}  // namespace

Types RealFft::infer(Inference& in) const {
  TensorType half = sole_operand(in, Accept::floats);
  expect_min_rank(half, 1, "the operand");
  require_at_least(in, half.shape.back(), 1, "the number of points");
  half.shape.back() = floor_div(half.shape.back(), 2) + 1;
  return {half, half};
}

void RealFft::evaluate(const Tensors& in, Tensors& out) const {
  const int64_t n = in[0].shape().back(), half = n / 2 + 1;
  const Tensors whole = transformed(converted(in[0], DType::f64), zeros(in[0].shape()));
  for (int part = 0; part < 2; ++part) {
    const Tensor result = zeros(out[part].shape());
    for (int64_t at = 0; at < result.element_count(); ++at) {
      const int64_t k = at % half;
      if (part == 0 || 2 * k % n != 0)
        result.data<double>()[at] = whole[part].data<double>()[at / half * n + k];
    }
    out[part] = converted(result, out[part].dtype());
  }
}

Types InverseRealFft::infer(Inference& in) const {
  in.expect_operands(2);
  TensorType x = in[0];
  expect_dtype(x.dtype, Accept::floats, "the real part");
  expect_min_rank(x, 1, "the real part");
  require_type(in, in[1], x, "the imaginary part");
  require_at_least(in, size, 1, "the number of points");
  in.equal(x.shape.back(), floor_div(size, 2) + 1, "the given and the needed frequencies");
  x.shape.back() = size;
  return {x};
}

// The transform of the whole spectrum's conjugate.
void InverseRealFft::evaluate(const Tensors& in, Tensors& out) const {
  const int64_t n = size.value(), half = n / 2 + 1;
  const Tensor real = zeros(out[0].shape()), imaginary = zeros(out[0].shape());
  for (int64_t at = 0; at < real.element_count(); ++at) {
    const int64_t k = at % n, from = at / n * half + std::min(k, n - k);
    real.data<double>()[at] = in[0].real_at(from);
    if (2 * k % n != 0) imaginary.data<double>()[at] = (k < half ? -1 : 1) * in[1].real_at(from);
  }
  out[0] = converted(transformed(real, imaginary)[0], out[0].dtype());
}

}  // namespace tirc
