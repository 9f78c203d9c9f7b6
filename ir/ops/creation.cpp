#include "ir/ops/creation.h"

#include "ir/ops/checks.h"
#include "ir/ops/loops.h"

namespace tirc {
namespace {

Types filled_type(Inference& in, size_t operand_count, DType dtype, const Dims& shape) {
  in.expect_operands(operand_count);
  require_at_least(in, shape, 0, "a size");
  return {{dtype, shape}};
}

Tensor one(DType dtype) { return Tensor::of_ints(dtype, {}, Ints{1}); }

void fill(const Tensor& out, const Tensor& scalar) {
  copy_elements(out.shape(), {scalar, Ints(out.rank(), 0)}, out);
}

Types sequence_type(Inference& in, Dim count, int64_t least, std::string_view second) {
  in.expect_operands(2);
  expect_dtype(in[0].dtype, Accept::numbers, "the start");
  expect_rank(in[0], 0, "the start");
  require_type(in, in[1], in[0], second);
  require_at_least(in, count, least, "the count");
  return {{in[0].dtype, {count}}};
}

template <class T>
Wrapping<T> scalar_value(const Tensor& scalar) {
  return *widened(scalar).data<T>();
}

}  // namespace

Types Constant::infer(Inference& in) const {
  in.expect_operands(0);
  return {value.type()};
}

void Constant::evaluate(const Tensors&, Tensors& out) const { out[0] = value; }

Types ShapeOf::infer(Inference& in) const {
  in.expect_operands(1);
  return {{DType::i64, {in[0].rank()}}};
}

void ShapeOf::evaluate(const Tensors& in, Tensors& out) const {
  out[0] = Tensor::of_ints(DType::i64, out[0].shape(), in[0].shape());
}

Types FromDims::infer(Inference& in) const {
  return filled_type(in, 0, DType::i64, {std::ssize(values)});
}

void FromDims::evaluate(const Tensors&, Tensors& out) const {
  out[0] = Tensor::of_ints(DType::i64, out[0].shape(), constants(values));
}

Types Zeros::infer(Inference& in) const { return filled_type(in, 0, dtype, shape); }

void Zeros::evaluate(const Tensors&, Tensors& out) const { fill_zeros(out[0]); }

Types Ones::infer(Inference& in) const { return filled_type(in, 0, dtype, shape); }

void Ones::evaluate(const Tensors&, Tensors& out) const { fill(out[0], one(dtype)); }

Types Full::infer(Inference& in) const {
  expect_rank(in[0], 0, "the value");
  return filled_type(in, 1, in[0].dtype, shape);
}

void Full::evaluate(const Tensors& in, Tensors& out) const { fill(out[0], in[0]); }

Types Eye::infer(Inference& in) const { return filled_type(in, 0, dtype, {rows, columns}); }

void Eye::evaluate(const Tensors&, Tensors& out) const {
  fill_zeros(out[0]);
  copy_elements({min(rows, columns).value()}, {one(dtype), {0}}, {out[0], {columns.value() + 1}});
}

Types Arange::infer(Inference& in) const { return sequence_type(in, count, 0, "the step"); }

void Arange::evaluate(const Tensors& in, Tensors& out) const {
  fill_wide(out[0], [&]<class T>(T* y) {
    const auto start = scalar_value<T>(in[0]);
    const auto step = scalar_value<T>(in[1]);
    for (int64_t i = 0; i < count.value(); ++i) y[i] = start + static_cast<T>(i) * step;
  });
}

Types Linspace::infer(Inference& in) const { return sequence_type(in, count, 1, "the stop"); }

void Linspace::evaluate(const Tensors& in, Tensors& out) const {
  const int64_t n = count.value();
  if (n == 1) return fill(out[0], in[0]);
  double step = 0;
  visit_wide(in[0].dtype(), [&]<class T>(T) {
    const T distance = scalar_value<T>(in[1]) - scalar_value<T>(in[0]);
    step = static_cast<double>(distance) / static_cast<double>(n - 1);
  });
  const double start = in[0].real_at(0);
  const double stop = in[1].real_at(0);
  const Tensor exact(DType::f64, {n});
  for (int64_t i = 0; i < n; ++i) {
    exact.data<double>()[i] = i < n / 2 ? start + step * i : stop - step * (n - 1 - i);
  }
  out[0] = converted(exact, out[0].dtype());
}

}  // namespace tirc
