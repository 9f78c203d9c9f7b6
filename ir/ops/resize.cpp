#include "ir/ops/resize.h"

#include <algorithm>
#include <cmath>

#include "ir/ops/axes.h"
#include "ir/ops/checks.h"
#include "ir/ops/loops.h"

namespace tirc {
namespace {

struct Tap {
  int64_t position;
  double weight;
};

float source_step(Resize::Alignment alignment, int64_t old_size, int64_t new_size, float scale) {
  if (new_size == 1) return 0;
  if (alignment == Resize::corners) {
    return static_cast<float>(old_size - 1) / static_cast<float>(new_size - 1);
  }
  return scale > 0 ? 1 / scale : static_cast<float>(old_size) / static_cast<float>(new_size);
}

double keys_kernel(double distance) {
  constexpr double a = -0.75;
  const double d = std::abs(distance);
  return d <= 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : ((a * d - 5 * a) * d + 8 * a) * d - 4 * a;
}

std::vector<Tap> taps_at(const Resize& op, int64_t index, float step, int64_t old_size) {
  const auto i = static_cast<float>(index);
  float p = op.alignment == Resize::half_pixel ? step * (i + 0.5F) - 0.5F : step * i;
  const auto tap = [&](double position, double weight) {
    const double inside = position > 0 ? std::min<double>(position, old_size - 1) : 0;
    return Tap{static_cast<int64_t>(inside), weight};
  };
  if (op.method == Resize::nearest) return {tap(op.alignment == Resize::corners ? p + 0.5F : p, 1)};
  if (op.method == Resize::linear) p = std::max(p, 0.0F);
  const double base = std::floor(p);
  const double t = p - base;
  if (op.method == Resize::linear) return {tap(base, 1 - t), tap(base + 1, t)};
  return {tap(base - 1, keys_kernel(t + 1)), tap(base, keys_kernel(t)),
          tap(base + 1, keys_kernel(1 - t)), tap(base + 2, keys_kernel(2 - t))};
}

Tensor blended(const Tensor& x, int64_t axis, const std::vector<std::vector<Tap>>& taps) {
  Ints shape = x.shape();
  shape[axis] = std::ssize(taps);
  Tensor result(x.dtype(), shape);
  const AroundAxis around(x.shape(), axis);
  visit_float(x.dtype(), [&]<class T>(T) {
    T* y = result.data<T>();
    for (int64_t outer = 0; outer < around.outer; ++outer) {
      const T* plane = x.data<T>() + outer * around.size * around.inner;
      for (const std::vector<Tap>& blend : taps) {
        for (int64_t inner = 0; inner < around.inner; ++inner) {
          double total = 0;
          for (const Tap& tap : blend)
            total += tap.weight * plane[tap.position * around.inner + inner];
          *y++ = static_cast<T>(total);
        }
      }
    }
  });
  return result;
}

}  // namespace

Types Resize::infer(Inference& in) const {
  in.expect_operands(2);
  TensorType result = in[0];
  if (method != nearest) expect_dtype(result.dtype, Accept::floats, "the operand");
  if (method == nearest && alignment == half_pixel) {
    throw invalid("the nearest method has no half_pixel alignment");
  }
  expect_distinct_axes(axes, result);
  expect_count(size.size(), axes.size(), "sizes");
  require_type(in, in[1], {DType::f32, {std::ssize(axes)}}, "the scales");
  require_at_least(in, size, 1, "the new size");
  for (size_t i = 0; i < axes.size(); ++i) {
    require_at_least(in, result.shape[axes[i]], 1, "the size to resample");
    result.shape[axes[i]] = size[i];
  }
  return {result};
}

void Resize::evaluate(const Tensors& in, Tensors& out) const {
  Tensor x = in[0];
  const bool copies = x.shape() == out[0].shape();
  for (size_t i = 0; i < axes.size() && !copies; ++i) {
    const int64_t old_size = x.shape()[axes[i]];
    const float step = source_step(alignment, old_size, size[i].value(), in[1].data<float>()[i]);
    std::vector<std::vector<Tap>> taps;
    Ints nearest_positions;
    for (int64_t index = 0; index < size[i].value(); ++index) {
      taps.push_back(taps_at(*this, index, step, old_size));
      nearest_positions.push_back(taps.back()[0].position);
    }
    x = method == nearest ? taken(x, axes[i], nearest_positions) : blended(x, axes[i], taps);
  }
  out[0] = x;
}

// Blending the axes in another order would round differently.
AxisUse axes_of(const Resize& op, const Node&) {
  return {op.axes, [](const Op& any, const Reordering& to) -> std::optional<Op> {
            Resize resize = *any.as<Resize>();
            resize.axes = to.worked;
            return std::ranges::is_sorted(to.worked) ? std::optional<Op>(resize) : std::nullopt;
          }};
}

}  // namespace tirc
