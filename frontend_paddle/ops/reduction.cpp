#include <cmath>

#include "frontend_paddle/ops/families.h"
#include "ir/ops/numeric.h"

namespace tirc::paddle {
namespace {

// No axes means all. A scalar takes axis 0 or -1, and has nothing to reduce.
Ints reduced_axes(Call& op, Expr x) {
  const Ints axes = op.ints("axis");
  const bool all = op.flag("reduce_all") || axes.empty() || x.rank() == 0;
  return all ? axis_range(0, x.rank()) : normalize_axes(axes, x.rank());
}

Expr shaped(Call& op, Expr kept, const Ints& axes) {
  return op.flag("keepdim") || op.flag("keep_dim") ? kept : squeeze(kept, axes);
}

Expr reduce_as_asked(Call& op, Reduce::Kind kind, Expr x) {
  x = cast(x, op.dtype().value_or(x.dtype()));
  const Ints axes = reduced_axes(op, x);
  // Paddle 2 passes over a NaN, and Paddle 3 passes it on.
  if (op.is_legacy() && is_float(x.dtype()) && !axes.empty()) {
    if (kind == Reduce::max) x = maximum(x, -INFINITY);
    if (kind == Reduce::min) x = minimum(x, INFINITY);
  }
  return shaped(op, reduce(kind, x, axes), axes);
}

constexpr auto reduce_signature =
    "X axis:AxisTensor|AxisTensorList|dim keepdim:keep_dim dtype:out_dtype -> Out";
constexpr auto constant_axes = "The axes are constant.";

Converter reduction(std::string_view json, std::string_view legacy, Reduce::Kind kind,
                    std::optional<DType> dtype = {}) {
  const auto convert = [=](Call& op) {
    return reduce_as_asked(op, kind, cast(op.input(), dtype.value_or(op.input().dtype())));
  };
  return {json, legacy, reduce_signature, convert, "in_dtype", constant_axes};
}

Expr sum(Call& op, Expr x) {
  const bool widens = !op.dtype() && (x.dtype() == DType::boolean || x.dtype() == DType::i32);
  return reduce_as_asked(op, Reduce::sum, widens ? cast(x, DType::i64) : x);
}

Expr convert_nansum(Call& op) {
  const Expr x = op.input();
  return sum(op, select(equal(x, x), x, 0));
}

// `correction` has the last word over `unbiased`.
Expr variance(Call& op) {
  const Expr x = op.input();
  const Ints axes = reduced_axes(op, x);
  const Expr deviation = x - reduce(Reduce::mean, x, axes);
  Dim count = 1;
  for (const int64_t axis : axes) count = count * x.dim(axis);
  const Expr freedom = maximum(0, dim_value(x, count, x.dtype()) - op.real("correction", 1));
  return shaped(op, reduce(Reduce::sum, deviation * deviation, axes) / freedom, axes);
}

Expr convert_logsumexp(Call& op) {
  const Expr x = op.input();
  const Ints axes = reduced_axes(op, x);
  const Expr peak = reduce(Reduce::max, x, axes);
  return shaped(op, peak + log(reduce(Reduce::sum, exp(x - peak), axes)), axes);
}

Expr p_norm(Expr x, double p, const Ints& axes) {
  if (p == 0) return reduce(Reduce::sum, cast(not_equal(x, 0), x.dtype()), axes);
  if (std::isinf(p)) return reduce(p > 0 ? Reduce::max : Reduce::min, abs(x), axes);
  if (p == 1) return reduce(Reduce::sum, abs(x), axes);
  if (p == 2) return sqrt(reduce(Reduce::sum, x * x, axes));
  return binary(Binary::power, reduce(Reduce::sum, binary(Binary::power, abs(x), p), axes), 1 / p);
}

Expr convert_p_norm(Call& op) {
  const Expr x = op.input();
  const int64_t axis = op.integer("axis", -1);
  const Ints axes = op.flag("asvector") || x.rank() == 0 ? axis_range(0, x.rank())
                                                         : normalize_axes({axis}, x.rank());
  return shaped(op, p_norm(x, op.real("porder", 2), axes), axes);
}

Expr convert_frobenius_norm(Call& op) {
  const Ints axes = reduced_axes(op, op.input());
  return shaped(op, p_norm(op.input(), 2, axes), axes);
}

Expr convert_dist(Call& op) {
  const Expr difference = op.input("x") - op.input("y");
  return reshape(p_norm(difference, op.real("p", 2), axis_range(0, difference.rank())), {});
}

Expr convert_cumsum(Call& op) {
  const Expr given = op.flag("flatten") ? flatten(op.input()) : op.input(), x = to_rank(given, 1);
  const Cumsum cumsum{op.axis("axis", x.rank(), -1), op.flag("exclusive"), op.flag("reverse")};
  return reshape(emit(cumsum, {x}), given.shape());
}

}  // namespace

Converters reduction_converters() {
  return {
      reduction("all", "reduce_all", Reduce::min, DType::boolean),
      reduction("any", "reduce_any", Reduce::max, DType::boolean),
      reduction("max amax", "reduce_max reduce_amax", Reduce::max),
      reduction("min amin", "reduce_min reduce_amin", Reduce::min),
      reduction("mean mean_all", "reduce_mean mean", Reduce::mean),
      reduction("prod", "reduce_prod", Reduce::product),
      {"sum", "reduce_sum", reduce_signature, [](Call& op) { return sum(op, op.input()); },
       "in_dtype", constant_axes},
      {"nansum", "", reduce_signature, convert_nansum, "", constant_axes},
      {"std", "", "X -> Out", [](Call& op) { return sqrt(variance(op)); }, "unbiased"},
      {"var", "", "X -> Out", variance, "unbiased"},
      {"cumsum", "cumsum", "X axis:axis -> Out", convert_cumsum, "", "The axis is constant."},
      {"dist", "dist", "X Y -> Out", convert_dist},
      {"frobenius_norm", "frobenius_norm", reduce_signature, convert_frobenius_norm,
       "in_dtype dtype", constant_axes},
      {"logsumexp", "logsumexp", "X -> Out", convert_logsumexp},
      {"p_norm", "p_norm", "X -> Out", convert_p_norm, "epsilon"},
  };
}

}  // namespace tirc::paddle
