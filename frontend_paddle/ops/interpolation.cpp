#include <algorithm>
#include <cmath>

#include "frontend_paddle/conversion.h"
#include "frontend_paddle/ops/families.h"
#include "frontend_paddle/ops/formula.h"
#include "frontend_paddle/ops/window.h"
#include "ir/ops/resize.h"

namespace tirc::paddle {
namespace {

struct Target {
  Expr size;    // An integer for each axis.
  Expr scales;  // A float for each axis; 0 where the sizes give the step.
};

bool is_first_version(const Call& op) { return op.is_legacy() && !op.type().ends_with("_v2"); }

bool is_from_3_3(const Call& op) {
  return op.conversion().program().version >= version_of_paddle_3_3;
}

// The scale tensor, else the scale attribute; null when there is neither.
Expr read_scales(Call& op, int64_t count) {
  const std::vector<double> given = op.reals("scale");
  const DType dtype = is_from_3_3(op) ? DType::f64 : DType::f32;
  if (op.has("scale_tensor"))
    return cast(broadcast_to(op.values("scale_tensor", DType::f32), {count}), dtype);
  const auto is_positive = [](double scale) { return scale > 0; };
  // The first versions have one scale; the later ones pass over a list that is too short.
  const bool is_complete = std::ssize(given) >= count || is_first_version(op);
  if (given.empty() || !is_complete || !std::all_of(given.begin(), given.end(), is_positive))
    return {};
  const Expr scales = op.values("scale", dtype);
  return given.size() == 1 ? broadcast_to(scales, {count}) : slice(scales, 0, 0, count);
}

// Whether the scales are constants whose products with sizes are what a Dim's float32 gives.
bool scale_as_dims(Expr scales) {
  constexpr double finest_exact = 1.0 / 256;
  const Tensor* known = scales.constant();
  for (int64_t i = 0; known != nullptr && i < known->element_count(); ++i)
    if (scales.dtype() != DType::f32 && std::fmod(known->real_at(i), finest_exact) != 0)
      return false;
  return known != nullptr;
}

Expr scaled_size(Expr x, const Dims& sizes, Expr scales) {
  if (!scale_as_dims(scales))
    return cast(cast(integers(x, sizes), scales.dtype()) * scales, DType::i64);
  Dims result;
  for (int64_t i = 0; i < std::ssize(sizes); ++i)
    result.push_back(scale(sizes[i], static_cast<float>(scales.constant()->real_at(i))));
  return integers(x, result);
}

Target read_target(Call& op, Expr x, const Dims& sizes) {
  const int64_t count = std::ssize(sizes);
  const Dims fixed{op.integer("out_d", -1), op.integer("out_h", -1), op.integer("out_w", -1)};
  const Expr none = op.constant(Tensor::of_reals(DType::f32, {count}, std::vector<double>(count)));
  const Expr scales = read_scales(op, count);
  const bool has_size = op.has("out_size");
  if (op.has("size_tensor")) return {op.int_list("size_tensor"), none};
  const bool steps_by_scale = scales && !is_first_version(op);
  const Expr size = has_size ? op.int_list("out_size")
                    : scales ? scaled_size(x, sizes, scales)
                             : integers(x, dims_between(fixed, 3 - count, 3));
  return {size, steps_by_scale ? scales : none};
}

// The step is 1 / scale in float64, rounded once, which no float32 scale need give. The nearest
// element can hang on its last bit.
Expr nearest_by_exact_steps(Expr x, const Ints& axes, const Target& target) {
  const Dims sizes = x.builder().read_dims(target.size);
  Dim changes = 0;
  for (size_t i = 0; i < axes.size(); ++i)
    changes = changes + if_equal(sizes.at(i), x.dim(axes[i]), 0, 1);
  const Expr steps = select(dim_value(x, changes) > 0, cast(1 / target.scales, DType::f32), 1);
  for (int64_t i = 0; i < std::ssize(axes); ++i) {
    const Expr sources = cast(iota(x, sizes[i]), DType::f32) * element(steps, 0, i);
    x = take(x, minimum(cast(sources, DType::i64), dim_value(x, x.dim(axes[i]) - 1)), axes[i]);
  }
  return x;
}

// The IR reads a lone new element at the start. To read it at the centre, this makes more elements
// at the same step, and keeps the first.
Expr centred_even_alone(Expr x, Resize resize, const Target& target) {
  const Dims wanted = x.builder().read_dims(target.size);
  Dims old_sizes;
  for (size_t i = 0; i < resize.axes.size(); ++i) {
    const Dim old = old_sizes.emplace_back(x.dim(resize.axes[i]));
    resize.size.push_back(if_equal(wanted.at(i), 1, if_equal(old, 2, 3, 2), wanted[i]));
  }
  const Expr given = cast(target.scales, DType::f32);
  const Expr whole =
      select(equal(integers(x, wanted), 1), 1 / cast(integers(x, old_sizes), DType::f32), 0);
  Expr y = emit(resize, {x, select(given > 0, given, whole)});
  Dims shape = y.shape();
  for (size_t i = 0; i < resize.axes.size(); ++i) {
    y = slice(y, resize.axes[i], 0, wanted[i]);
    shape[resize.axes[i]] = wanted[i];
  }
  return reshape(y, shape);
}

bool may_have_one(Expr sizes) {
  const auto known = sizes.known_ints();
  return !known || contains(*known, 1);
}

Expr convert_interpolate(Call& op) {
  const Expr x = op.input();
  constexpr Resize::Method methods[]{Resize::linear, Resize::linear, Resize::linear,
                                     Resize::nearest, Resize::cubic};
  const auto method = methods[op.choice("interp_method",
                                        {"bilinear", "linear", "trilinear", "nearest", "bicubic"})];
  const bool centred =
      op.integer("align_mode", 1) == 0 ? method != Resize::nearest : method == Resize::cubic;
  const auto alignment = op.flag("align_corners", true) ? Resize::corners
                         : centred                      ? Resize::half_pixel
                                                        : Resize::asymmetric;
  if (x.rank() < 3 || x.rank() > 5)
    throw invalid("expected rank 3 to 5, got {}", to_string(x.type()));
  const int64_t first = is_channels_last(op) ? 1 : 2, end = first + x.rank() - 2;
  const Target target = read_target(op, x, dims_between(x.shape(), first, end));
  const Resize resize{axis_range(first, end), {}, method, alignment};
  if (method == Resize::nearest && alignment == Resize::asymmetric &&
      target.scales.dtype() == DType::f64 && !scale_as_dims(target.scales))
    return nearest_by_exact_steps(x, resize.axes, target);
  if (is_from_3_3(op) && x.rank() != 4 && alignment == Resize::half_pixel &&
      may_have_one(target.size))
    return centred_even_alone(x, resize, target);
  return emit_dynamic(resize, {x, cast(target.scales, DType::f32)}, {target.size});
}

// Keys' kernel with a = -0.5, or a tent.
Expr filter_weight(Expr distance, bool is_cubic) {
  const Expr d = abs(distance);
  if (!is_cubic) return maximum(0, 1 - d);
  return select(d < 1, (d * 1.5 - 2.5) * d * d + 1,
                select(d < 2, (((d - 5) * d + 8) * d - 4) * -0.5, 0));
}

// Shrinking widens the filter by the step, so that it leaves no pixel out.
Expr antialiased(Expr x, int64_t axis, Dim size, Expr step, bool is_cubic) {
  const Expr widening = maximum(step, 1), reach = widening * (is_cubic ? 2 : 1);
  const Expr centres = (cast(iota(x, size), x.dtype()) + 0.5) * step;
  const Expr first = maximum(unary(Unary::floor, centres - reach + 0.5), 0);
  const Expr end =
      minimum(unary(Unary::floor, centres + reach + 0.5), dim_value(x, x.dim(axis), x.dtype()));
  const Dim taps = x.builder().read_dims(cast(unary(Unary::ceil, reach * 2), DType::i64)).at(0) + 1;
  const Expr sources = first + unsqueeze(cast(iota(x, taps), x.dtype()), 1),
             is_read = sources < end;
  const Expr given =
      select(is_read, filter_weight((sources - centres + 0.5) / widening, is_cubic), 0);
  const Expr total = reduce(Reduce::sum, given, {0});
  const Expr weights = given / select(equal(total, 0), 1, total);
  const Expr pixels = take(x, cast(minimum(sources, end - 1), DType::i64), axis);
  const Dims spread = joined(weights.shape(), Dims(x.rank() - axis - 1, 1));
  return reduce_away(Reduce::sum, pixels * reshape(weights, spread), {axis});
}

Expr convert_antialias(Call& op) {
  Expr x = op.input();
  expect_rank(x, 4, "an image");
  if (!is_float(x.dtype())) throw unsupported("an image of integers");
  const bool is_cubic = op.choice("interp_method", {"bilinear", "bicubic"}) == 1;
  const int64_t first = is_channels_last(op) ? 1 : 2;
  const Dims old_sizes = dims_between(x.shape(), first, first + 2);
  const Target target = read_target(op, x, old_sizes);
  const Dims sizes = op.builder().read_dims(target.size);
  const Expr before = cast(integers(x, old_sizes), DType::f32),
             after = cast(integers(x, sizes), DType::f32);
  const Expr steps =
      op.flag("align_corners", true)
          ? select(after > 1, (before - 1) / (after - 1), 0)
          : select(target.scales > 0, cast(1 / target.scales, DType::f32), before / after);
  const Expr is_copy = reduce(Reduce::min, equal(before, after), {0});
  for (const int64_t i : {0, 1})
    x = antialiased(x, first + i, sizes.at(i),
                    cast(element(select(is_copy, 1, steps), 0, i), x.dtype()), is_cubic);
  return x;
}

}  // namespace

Converters interpolation_converters() {
  return {
      {"nearest_interp linear_interp bilinear_interp trilinear_interp bicubic_interp",
       "nearest_interp_v2 linear_interp_v2 bilinear_interp_v2 trilinear_interp_v2 "
       "bicubic_interp_v2 "
       "nearest_interp linear_interp bilinear_interp trilinear_interp bicubic_interp",
       "X out_size:OutSize size_tensor:SizeTensor scale_tensor:Scale data_format:data_layout -> "
       "Out",
       convert_interpolate},
      {"interp_antialias", "", "X out_size size_tensor scale_tensor -> Out", convert_antialias,
       "align_mode", "Floats only."},
  };
}

}  // namespace tirc::paddle
