#include "ir/ops/reduction.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "ir/ops/axes.h"
#include "ir/ops/checks.h"
#include "ir/ops/loops.h"

namespace tirc {
namespace {

// Totals are f64 or i64.
template <class Total>
Total identity_of(Reduce::Kind kind, DType dtype) {
  if (kind != Reduce::max && kind != Reduce::min) return kind == Reduce::product ? 1 : 0;
  const bool highest = kind == Reduce::min;
  if constexpr (std::is_floating_point_v<Total>) {
    return highest ? INFINITY : -INFINITY;
  } else {
    if (dtype == DType::boolean) return highest ? 1 : 0;
    if (dtype == DType::u8) return highest ? 255 : 0;
    const int64_t top = std::numeric_limits<int64_t>::max() >> (64 - 8 * size_bytes(dtype));
    return highest ? top : -top - 1;
  }
}

template <class Total>
Total combined(Reduce::Kind kind, Total total, Total x) {
  if (kind == Reduce::max) return x > total || std::isnan(x) ? x : total;
  if (kind == Reduce::min) return x < total || std::isnan(x) ? x : total;
  const Wrapping<Total> wrapping = total;
  return kind == Reduce::product ? wrapping * x : wrapping + x;
}

// Has `f` rewrite each line along the axis, in f64.
void map_lines(const Tensor& x, int64_t axis, const Tensor& y,
               void (*f)(std::vector<double>&, double), double parameter) {
  if (x.element_count() == 0) return;
  const AroundAxis around(x.shape(), axis);
  std::vector<double> values(around.size);
  visit_float(x.dtype(), [&]<class T>(T) {
    for (int64_t line = 0; line < around.line_count(); ++line) {
      const int64_t start = around.line_start(line);
      for (int64_t i = 0; i < around.size; ++i) values[i] = x.data<T>()[start + i * around.inner];
      f(values, parameter);
      for (int64_t i = 0; i < around.size; ++i) y.data<T>()[start + i * around.inner] = values[i];
    }
  });
}

void softmax(std::vector<double>& values, double least_top) {
  constexpr double lowest_exponent = -64;
  const double top = std::max(std::ranges::max(values), least_top);
  double total = 0;
  for (double& value : values) {
    value = std::exp(std::max(value - top, lowest_exponent));
    total += value;
  }
  for (double& value : values) value /= total;
}

void normalise(std::vector<double>& values, double epsilon) {
  const auto count = static_cast<double>(values.size());
  double total = 0;
  for (const double value : values) total += value;
  double squares = 0;
  for (double& value : values) {
    value -= total / count;
    squares += value * value;
  }
  const double deviation = std::sqrt(squares / count + epsilon);
  for (double& value : values) value /= deviation;
}

}  // namespace

Types Reduce::infer(Inference& in) const {
  TensorType result =
      sole_operand(in, kind == max || kind == min ? Accept::ordered : Accept::numbers);
  expect_distinct_axes(axes, result);
  if (!std::ranges::is_sorted(axes)) throw invalid("the axes must rise, got {}", to_string(axes));
  for (const int64_t axis : axes) result.shape[axis] = 1;
  return {result};
}

void Reduce::evaluate(const Tensors& in, Tensors& out) const {
  const Tensor x = widened(in[0]);
  const DType dtype = out[0].dtype();
  const Tensor result(is_float(dtype) ? DType::f64 : DType::i64, out[0].shape());
  int64_t count = 1;
  for (const int64_t axis : axes) count *= x.shape()[axis];
  visit_wide(dtype, [&]<class T>(T) {
    using Total = std::conditional_t<std::is_integral_v<T>, int64_t, double>;
    const std::span totals(result.data<Total>(), result.element_count());
    std::ranges::fill(totals, identity_of<Total>(kind, dtype));
    const T* next = x.data<T>();
    for_each_row(x.shape(), {broadcast_strides(result.shape(), x.rank())}, [&](const Row& row) {
      for (int64_t i = 0; i < row.count; ++i) {
        Total& total = totals[row.offsets[0] + i * row.steps[0]];
        total = combined<Total>(kind, total, *next++);
      }
    });
    if (kind != mean || (count == 0 && !is_float(dtype))) return;
    for (Total& total : totals) total /= static_cast<Total>(count);
  });
  out[0] = converted(result, dtype);
}

Types Softmax::infer(Inference& in) const {
  expect_axis(axis, sole_operand(in, Accept::floats));
  return {in[0]};
}

void Softmax::evaluate(const Tensors& in, Tensors& out) const {
  // A line of nothing but -inf is NaN, or where Paddle's vector code takes all of it, uniform.
  const bool is_uniform = in[0].dtype() == DType::f32 && in[0].shape()[axis] % 8 == 0;
  map_lines(in[0], axis, out[0], softmax,
            is_uniform ? std::numeric_limits<double>::lowest() : -INFINITY);
}

Types LayerNorm::infer(Inference& in) const {
  expect_min_rank(sole_operand(in, Accept::floats), 1, "the operand");
  return {in[0]};
}

void LayerNorm::evaluate(const Tensors& in, Tensors& out) const {
  map_lines(in[0], in[0].rank() - 1, out[0], normalise, epsilon);
}

AxisUse axes_of(const Reduce& op, const Node&) {
  return {op.axes, [](const Op& any, const Reordering& to) -> std::optional<Op> {
            Reduce reduce{any.as<Reduce>()->kind, to.worked};
            std::ranges::sort(reduce.axes);
            return reduce;
          }};
}

AxisUse axes_of(const Softmax& op, const Node&) {
  return {.worked = {op.axis}, .reordered = with_new_axis<Softmax>, .whole_lines = true};
}

AxisUse axes_of(const LayerNorm&, const Node& node) {
  return {.worked = {node.result().rank() - 1},
          .reordered = unchanged,
          .whole_lines = true,
          .only_last = true};
}

}  // namespace tirc
