// Ops that stand for several others: from `paddle.incubate`, or a program saved after Paddle's
// passes.
#include "frontend_paddle/conversion.h"
#include "frontend_paddle/ops/families.h"

namespace tirc::paddle {
namespace {

// With `padding_weights`, the weight has four spare rows and columns.
Expr convert_fc(Call& op) {
  constexpr int64_t spare = 4;
  const Expr x = op.input();
  Expr weight = op.input("w");
  expect_rank(weight, 2, "a weight");
  if (op.flag("padding_weights")) weight = slice(slice(weight, 0, 0, -spare), 1, 0, -spare);
  const int64_t kept = op.integer("in_num_col_dims", 1);
  const Dims rows = joined(dims_between(x.shape(), 0, kept), {size_between(x, kept, x.rank())});
  Expr y = matmul(reshape(x, rows), weight);
  if (op.has("bias")) y = y + flatten(op.input("bias"));
  return op.choice("activation_type", {"", "relu"}) == 1 ? maximum(y, 0) : y;
}

void convert_repeated_fc_relu(Call& op) {
  Expr x = op.input();
  const Exprs weights = op.inputs("w"), biases = op.inputs("bias");
  for (size_t i = 0; i < weights.size(); ++i)
    x = maximum(matmul(x, weights[i]) + flatten(biases.at(i)), 0);
  op.bind(1, x);
}

void convert_squared_mat_sub(Call& op) {
  const Expr x = op.input("x"), y = op.input("y"), product = matmul(x, y);
  op.bind(3, (product * product - matmul(x * x, y * y)) * op.real("scalar", 1));
}

Expr convert_softmax_mask(Call& op) {
  const Expr x = op.input() + op.input("mask");
  return emit(Softmax{x.rank() - 1}, {x});
}

// Normalises the axes from `first` on, and scales and shifts them by the arguments that it has.
Expr normalized(Call& op, Expr x, int64_t first, bool centres, Call::Name weight) {
  const double epsilon = op.real("epsilon", 1e-5);
  const Expr rows =
      reshape(x, joined(dims_between(x.shape(), 0, first), {size_between(x, first, x.rank())}));
  Expr y = centres ? emit(LayerNorm{epsilon}, {rows})
                   : rows / sqrt(reduce(Reduce::mean, rows * rows, {first}) + epsilon);
  if (op.has(weight)) y = y * flatten(cast(op.input(weight), x.dtype()));
  if (op.has("norm_bias")) y = y + flatten(cast(op.input("norm_bias"), x.dtype()));
  return reshape(y, x.shape());
}

// The bias is added only along with a residual.
void bind_residual_norm(Call& op, bool centres) {
  if (op.real("quant_scale", -1) > 0) throw unsupported("a positive quant_scale");
  Expr x = op.input();
  const double share = op.real("residual_alpha", 1);
  const Expr bias = op.optional_input("bias");
  if (op.has("residual")) {
    x = x + op.input("residual") * share;
    if (bias) x = x + bias;
    op.bind(1, x);
  }
  const int64_t first = op.axis("begin_norm_axis", x.rank(), 1);
  const bool only_adds = !op.has("norm_weight") && !op.has("norm_bias");
  op.bind(0, only_adds ? x : normalized(op, x, first, centres, "norm_weight"));
}

// Paddle 3.3 gave the name to a plainer op, whose second operand is the weight.
void convert_rms_norm(Call& op) {
  if (op.type() != "rms_norm" || op.conversion().program().version < version_of_paddle_3_3)
    return bind_residual_norm(op, false);
  const Expr x = op.input();
  const int64_t first = x.rank() - std::max<int64_t>(std::ssize(op.ints("normalized_shape")), 1);
  op.bind(0, normalized(op, x, first, false, "bias"));
}

}  // namespace

Converters fused_converters() {
  constexpr auto norm = "x bias residual norm_weight norm_bias -> out residual_out";
  constexpr auto quantising = "quant_round_type quant_max_bound quant_min_bound";
  constexpr auto in_floats = "The result is not quantised.";
  return {
      {"fc", "fc", "x:Input W Bias -> Out", convert_fc},
      {"fused_bias_residual_layernorm", "fused_bias_residual_layernorm", norm,
       [](Call& op) { bind_residual_norm(op, true); }, quantising, in_floats},
      {"fused_softmax_mask", "fused_softmax_mask", "X Mask -> Out", convert_softmax_mask},
      {"fusion_repeated_fc_relu", "fusion_repeated_fc_relu", "X W Bias -> ReluOut Out",
       convert_repeated_fc_relu},
      {"fusion_squared_mat_sub", "fusion_squared_mat_sub", "X Y -> SquaredX SquaredY SquaredXY Out",
       convert_squared_mat_sub},
      {"rms_norm fused_rms_norm_quant", "rms_norm", norm, convert_rms_norm, quantising, in_floats},
  };
}

}  // namespace tirc::paddle
