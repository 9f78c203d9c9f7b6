#include <algorithm>

#include "frontend_paddle/ops/families.h"
#include "frontend_paddle/ops/window.h"
#include "ir/ops/resize.h"

namespace tirc::paddle {
namespace {

struct Target {
  Expr size;    // An integer for each axis.
  Expr scales;  // f32 for each axis; 0 where the sizes give the step.
};

bool is_first_version(const Call& op) { return op.is_legacy() && !op.type().ends_with("_v2"); }

// The scale tensor, else the scale attribute; null when there is neither.
Expr read_scales(Call& op, int64_t count) {
  const std::vector<double> given = op.reals("scale");
  if (op.has("scale_tensor")) return broadcast_to(op.values("scale_tensor", DType::f32), {count});
  const auto is_positive = [](double scale) { return scale > 0; };
  // The first versions have one scale; the later ones pass over a list that is too short.
  const bool is_complete = std::ssize(given) >= count || is_first_version(op);
  if (given.empty() || !is_complete || !std::all_of(given.begin(), given.end(), is_positive))
    return {};
  const Expr scales = op.values("scale", DType::f32);
  return given.size() == 1 ? broadcast_to(scales, {count}) : slice(scales, 0, 0, count);
}

Expr scaled_size(Expr x, const Dims& sizes, Expr scales) {
  if (scales.constant() == nullptr)
    return cast(cast(integers(x, sizes), DType::f32) * scales, DType::i64);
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
  return emit_dynamic(Resize{axis_range(first, end), {}, method, alignment}, {x, target.scales},
                      {target.size});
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
  };
}

}  // namespace tirc::paddle
