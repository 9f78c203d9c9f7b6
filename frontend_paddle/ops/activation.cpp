#include <cmath>
#include <numbers>

#include "frontend_paddle/ops/families.h"

namespace tirc::paddle {
namespace {

Expr softplus(Expr x, double threshold) {
  return select(x > threshold, x, unary(Unary::log1p, exp(x)));
}

Expr convert_softplus(Call& op) {
  const Expr x = op.input();
  const double beta = op.real("beta", 1), threshold = op.real("threshold", 20);
  return beta == 1 ? softplus(x, threshold) : softplus(x * beta, threshold) / beta;
}

Expr convert_leaky_relu(Call& op) {
  const Expr x = op.input();
  const double slope = op.real("negative_slope", 0.02);
  return slope < 1 ? maximum(x * slope, x) : minimum(x * slope, x);
}

Expr convert_prelu(Call& op) {
  enum Mode { all, channel, element };
  const Expr x = op.input();
  const bool channels_last = op.text("data_format", "NCHW").ends_with('C') && x.rank() > 2;
  Expr alpha = op.input("alpha");
  switch (op.choice("mode", {"all", "channel", "element"})) {
    case all:
      alpha = reshape(alpha, {});
      break;
    case channel:
      alpha = along_axis(alpha, channels_last ? -1 : 1, x.rank());
      break;
    default:
      alpha = reshape(alpha, dims_between(x.shape(), 1, x.rank()));
  }
  return select(x > 0, x, x * alpha);
}

Expr convert_gelu(Call& op) {
  const Expr x = op.input();
  if (!op.flag("approximate")) return x * (unary(Unary::erf, x * std::sqrt(0.5)) * 0.5 + 0.5);
  const double slope = std::sqrt(2 / std::numbers::pi);
  return x * (tanh(x * (x * x * (slope * 0.044715) + slope)) * 0.5 + 0.5);
}

Expr convert_elu(Call& op) {
  const Expr x = op.input();
  return select(x < 0, (exp(x) - 1) * op.real("alpha", 1), x);
}

Expr convert_celu(Call& op) {
  const Expr x = op.input();
  const double alpha = op.real("alpha", 1);
  return select(x < 0, (exp(x / alpha) - 1) * alpha, x);
}

Expr convert_selu(Call& op) {
  const Expr x = op.input();
  return select(x > 0, x, (exp(x) - 1) * op.real("alpha", 1.6732632423543772)) *
         op.real("scale", 1.0507009873554805);
}

Expr convert_logsigmoid(Call& op) {
  const Expr x = op.input();
  return minimum(0, x) - unary(Unary::log1p, exp(-abs(x)));
}

// Paddle masks by multiplying, so a masked NaN or infinity gives NaN.
Expr masked(Expr x, Expr keep) { return x * cast(keep, x.dtype()); }

Expr convert_hardshrink(Call& op) {
  const Expr x = op.input();
  const double threshold = op.real("threshold", 0.5);
  return masked(x, op.is_legacy() ? abs(x) > threshold : abs(x) >= threshold);
}

Expr convert_softshrink(Call& op) {
  const Expr x = op.input();
  const double threshold = op.real("threshold", 0.5);
  return masked(x - threshold, x > threshold) + masked(x + threshold, x < -threshold);
}

Expr convert_thresholded_relu(Call& op) {
  const Expr x = op.input();
  const double threshold = op.real("threshold", 1), value = op.real("value", 0);
  const Expr kept = masked(x, x > threshold);
  return value == 0 ? kept : kept + masked(scalar_like(x, value), x <= threshold);
}

Expr hard_sigmoid(Expr x, double slope, double offset) { return clamp(x * slope + offset, 0, 1); }

Expr swish(Expr x) { return x * sigmoid(x); }

// Paddle 1 and early 2 had these as attributes. Paddle 2.6 reads none of them, so a file with
// another value has two meanings.
void expect_fixed(Call& op, std::string_view name, double fixed) {
  if (const double value = op.real(name, fixed); value != fixed)
    throw unsupported("{}={}", name, value);
}

Expr convert_relu6(Call& op) {
  expect_fixed(op, "threshold", 6);
  return clamp(op.input(), 0, 6);
}

Expr convert_hardswish(Call& op) {
  expect_fixed(op, "threshold", 6);
  expect_fixed(op, "scale", 6);
  expect_fixed(op, "offset", 3);
  return op.input() * hard_sigmoid(op.input(), 1.0 / 6, 0.5);
}

Expr convert_swish(Call& op) {
  expect_fixed(op, "beta", 1);
  return swish(op.input());
}

Expr convert_maxout(Call& op) {
  const Expr x = op.input();
  const int64_t axis = op.axis("axis", x.rank(), 1), groups = op.integer("groups");
  Dims shape = x.shape();
  shape[axis] = floor_div(shape[axis], groups);
  shape.insert(shape.begin() + axis + 1, groups);
  return squeeze(reduce(Reduce::max, reshape(x, shape), {axis + 1}), {axis + 1});
}

Expr convert_swiglu(Call& op) {
  const Expr x = op.input();
  if (op.has("y")) return swish(x) * op.input("y");
  const Dim half = floor_div(x.dim(-1), 2);
  const Expr halves = reshape(x, joined(dims_between(x.shape(), 0, x.rank() - 1), {2, half}));
  return swish(element(halves, x.rank() - 1, 0)) * element(halves, x.rank() - 1, 1);
}

}  // namespace

Converters activation_converters() {
  constexpr auto plain = "X -> Out";
  return {
      {"celu", "celu", plain, convert_celu},
      {"elu", "elu", plain, convert_elu},
      {"gelu", "gelu", plain, convert_gelu},
      {"hardshrink", "hard_shrink", plain, convert_hardshrink},
      {"hardsigmoid", "hard_sigmoid", plain,
       [](Call& op) {
         return hard_sigmoid(op.input(), op.real("slope", 0.2), op.real("offset", 0.5));
       }},
      {"hardswish", "hard_swish", plain, convert_hardswish, "",
       "`threshold` and `scale` are 6, and `offset` is 3."},
      {"hardtanh", "brelu", plain,
       [](Call& op) { return clamp(op.input(), op.real("t_min", 0), op.real("t_max", 24)); }},
      {"leaky_relu", "leaky_relu", "X negative_slope:alpha -> Out", convert_leaky_relu},
      {"logsigmoid", "logsigmoid", plain, convert_logsigmoid},
      {"maxout", "maxout", plain, convert_maxout},
      {"mish", "mish", "X lambda:threshold -> Out",
       [](Call& op) { return op.input() * tanh(softplus(op.input(), op.real("lambda", 20))); }},
      {"prelu", "prelu", "X Alpha -> Out", convert_prelu},
      {"relu", "relu", plain, [](Call& op) { return maximum(op.input(), 0); }},
      {"relu6", "relu6", plain, convert_relu6, "", "`threshold` is 6."},
      {"selu", "selu", plain, convert_selu},
      {"silu swish", "silu swish", plain, convert_swish, "", "`beta` is 1."},
      {"soft_relu", "soft_relu", plain,
       [](Call& op) {
         const double limit = op.real("threshold", 40);
         return unary(Unary::log1p, exp(clamp(op.input(), -limit, limit)));
       }},
      {"softplus", "softplus", plain, convert_softplus},
      {"softshrink", "softshrink", "X threshold:lambda -> Out", convert_softshrink},
      {"softsign", "softsign", plain, [](Call& op) { return op.input() / (abs(op.input()) + 1); }},
      {"stanh", "stanh", plain,
       [](Call& op) { return tanh(op.input() * op.real("scale_a")) * op.real("scale_b"); }},
      {"swiglu", "", "X Y -> Out", convert_swiglu},
      {"tanh_shrink", "tanh_shrink", plain, [](Call& op) { return op.input() - tanh(op.input()); }},
      {"thresholded_relu", "thresholded_relu", plain, convert_thresholded_relu},
  };
}

}  // namespace tirc::paddle
