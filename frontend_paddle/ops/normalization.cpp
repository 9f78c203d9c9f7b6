#include "frontend_paddle/conversion.h"
#include "frontend_paddle/ops/families.h"
#include "frontend_paddle/ops/formula.h"
#include "frontend_paddle/ops/window.h"
#include "ir/ops/gather.h"
#include "ir/ops/movement.h"

namespace tirc::paddle {
namespace {

int64_t channel_axis(Call& op, Expr x) {
  return is_channels_last(op) || x.rank() < 2 ? x.rank() - 1 : 1;
}

// x * scale + bias along one axis, with whichever of the two the op has.
Expr affine(Call& op, Expr x, int64_t axis) {
  if (op.has("scale")) x = x * along_axis(cast(op.input("scale"), x.dtype()), axis, x.rank());
  if (op.has("bias")) x = x + along_axis(cast(op.input("bias"), x.dtype()), axis, x.rank());
  return x;
}

// The type of the Paddle op that made x.
std::string_view maker(Value x) {
  return x.node() != nullptr ? std::string_view(x.node()->origin.op) : "";
}

bool is_convolution(Value x) { return maker(x) == "conv2d" || maker(x) == "depthwise_conv2d"; }

// Paddle's default predictor folds a batch norm into the convolution that feeds it alone, with the
// stored statistics. Paddle 2 does not look through a bias that an op reshapes.
bool is_folded_by_paddle(Call& op, Expr x) {
  if (op.conversion().read_counts()[op.variables("x")[0]] != 1) return false;
  if (is_convolution(x) || maker(x) == "conv2d_transpose") return true;
  const auto* sum = x.made_by<Binary>();
  if (sum == nullptr || sum->kind != Binary::add || !is_convolution(x.node()->operands[0]))
    return false;
  Value bias = x.node()->operands[1];
  if (op.is_legacy() && maker(bias).starts_with("reshape")) return false;
  while (bias.node() != nullptr && bias.node()->op.as<Reshape>() != nullptr)
    bias = bias.node()->operands[0];
  return bias.constant() != nullptr;
}

Expr convert_batch_norm(Call& op) {
  const Expr x = op.input();
  const int64_t axis = channel_axis(op, x);
  Expr mean = op.input("mean"), variance = op.input("variance");
  const bool is_test = op.flag("is_test"), trainable = op.flag("trainable_statistics");
  if (!op.flag("use_global_stats") && (!is_test || (trainable && !is_folded_by_paddle(op, x)))) {
    Ints others = axis_range(0, x.rank());
    std::erase(others, axis);
    const Expr centre = reduce(Reduce::mean, x, others), deviation = x - centre;
    mean = flatten(centre);
    variance = flatten(reduce(Reduce::mean, deviation * deviation, others));
  }
  const Term scale = op.has("scale") ? Term(op.input("scale")) : 1.0;
  const Term bias = op.has("bias") ? Term(op.input("bias")) : 0.0;
  const Expr factor = scale / sqrt(variance + op.real("epsilon", 1e-5));
  const auto spread = [&](Expr e) { return along_axis(cast(e, x.dtype()), axis, x.rank()); };
  return x * spread(factor) + spread(bias - mean * factor);
}

Expr normalize_last(Call& op, Expr x) { return emit(LayerNorm{op.real("epsilon", 1e-5)}, {x}); }

Expr convert_layer_norm(Call& op) {
  const Expr x = op.input();
  const int64_t axis = op.axis("begin_norm_axis", x.rank(), 1);
  const Expr rows =
      reshape(x, joined(dims_between(x.shape(), 0, axis), {size_between(x, axis, x.rank())}));
  return reshape(affine(op, normalize_last(op, rows), axis), x.shape());
}

// Of a tensor whose channels are its second axis.
Expr normalize_groups(Call& op, Expr x, Dim groups, Dim group_channels) {
  const Expr rows = reshape(x, {x.dim(0), groups, group_channels * size_between(x, 2, x.rank())});
  return affine(op, reshape(normalize_last(op, rows), x.shape()), 1);
}

Expr convert_group_norm(Call& op) {
  const int64_t axis = channel_axis(op, op.input()), groups = op.integer("groups");
  const Expr x = move_axis(op.input(), axis, 1);
  return move_axis(normalize_groups(op, x, groups, floor_div(x.dim(1), groups)), 1, axis);
}

Expr convert_instance_norm(Call& op) {
  return normalize_groups(op, op.input(), op.input().dim(1), 1);
}

Expr convert_data_norm(Call& op) {
  if (op.integer("slot_dim", -1) > 0) throw unsupported("a positive slot_dim");
  const Expr count = op.input("BatchSize");
  const Expr y =
      (op.input() - op.input("BatchSum") / count) * sqrt(count / op.input("BatchSquareSum"));
  return op.flag("enable_scale_and_shift") ? y * op.input("scale_w") + op.input("bias") : y;
}

void convert_norm(Call& op) {
  const Expr x = op.input();
  const Expr squares = reduce(Reduce::sum, x * x, {op.axis("axis", x.rank())});
  const Expr norm = sqrt(squares + op.real("epsilon", 1e-10));
  op.bind(0, x / norm);
  op.bind(1, norm);
}

// Divides by a power of the squares summed over neighbouring channels.
void convert_lrn(Call& op) {
  const Expr x = op.input();
  expect_rank(x, 4, "an image");
  constexpr int64_t most_channels = 256;
  const int64_t axis = channel_axis(op, x), count = op.integer("n", 5);
  if (count < 1 || count > most_channels) throw unsupported("n={}", count);
  Dims before(4, 0), after(4, 0);
  before[axis] = (count - 1) / 2, after[axis] = count / 2;
  const Expr padded = pad(x, before, after);
  Expr squares;
  for (int64_t i = 0; i < count; ++i) {
    const Expr neighbour = slice(padded, axis, i, i + x.dim(axis));
    squares = squares ? squares + neighbour * neighbour : neighbour * neighbour;
  }
  const Expr base = squares * op.real("alpha", 1e-4) + op.real("k", 2);
  const double beta = op.real("beta", 0.75);
  op.bind(0, beta == 0.75 ? x / (sqrt(base) * sqrt(sqrt(base))) : x * power(base, -beta));
  op.bind(1, base);
}

// Applies f(x, axis), where a scalar counts as a vector.
template <class F>
Expr along_given_axis(Call& op, Expr x, F f) {
  const Expr raised = to_rank(x, 1);
  return reshape(f(raised, op.axis("axis", raised.rank(), -1)), x.shape());
}

// A line of nothing but -inf is NaN, except in the vector code that Paddle has for whole vectors of
// float32 along the last axis. The IR makes that exception on any axis.
Expr softmax(Expr x, int64_t axis) {
  constexpr int64_t lanes = 8;
  const Expr y = emit(Softmax{axis}, {x});
  const Dim inner = size_between(x, axis + 1, x.rank()), rest = floor_mod(x.dim(axis), lanes);
  if (x.dtype() != DType::f32 || inner == 1 || (rest.is_constant() && rest != 0)) return y;
  const Expr peak = reduce(Reduce::max, x, {axis});
  return y + select(equal(dim_value(x, inner), 1), 0, peak - peak);
}

Expr log_softmax(Expr x, int64_t axis) {
  const Expr shifted = maximum(-64, x - reduce(Reduce::max, x, {axis}));
  return shifted - log(reduce(Reduce::sum, exp(shifted), {axis}));
}

void convert_cross_entropy(Call& op) {
  const Expr x = op.input();
  const int64_t axis = op.axis("axis", x.rank(), -1);
  const Expr probabilities = op.flag("use_softmax", true) ? softmax(x, axis) : x;
  const auto surprise = [](Expr p) { return minimum(1e20, -log(p)); };
  const auto ignore_index = static_cast<double>(op.integer("ignore_index", -100));
  op.bind(0, probabilities);
  if (op.flag("soft_label"))
    return op.bind(1, reduce(Reduce::sum, op.input("label") * surprise(probabilities), {axis}));
  const Expr label = cast(op.input("label"), DType::i64), ignored = equal(label, ignore_index);
  const Expr picked = emit(TakeAlongAxis{axis}, {probabilities, select(ignored, 0, label)});
  op.bind(1, select(ignored, 0, surprise(picked)));
}

}  // namespace

Converters normalization_converters() {
  return {
      {"affine_channel", "affine_channel", "X Scale Bias -> Out",
       [](Call& op) {
         return affine(op, op.input(), op.text("data_layout", "NCHW") == "NCHW" ? 1 : -1);
       }},
      {"batch_norm batch_norm_ sync_batch_norm_", "batch_norm sync_batch_norm",
       "X Mean Variance Scale Bias data_format:data_layout -> Y", convert_batch_norm,
       "momentum MomentumTensor", "The running statistics are never updated."},
      {"cross_entropy_with_softmax", "softmax_with_cross_entropy", "x:Logits Label -> Softmax Loss",
       convert_cross_entropy, "numeric_stable_mode"},
      {"", "data_norm", "X -> Y", convert_data_norm,
       "data_layout epsilon summary_decay_rate sync_stats", "No `slot_dim`."},
      {"group_norm", "group_norm", "X Scale Bias data_format:data_layout -> Y", convert_group_norm},
      {"instance_norm", "instance_norm", "X Scale Bias -> Y", convert_instance_norm,
       "momentum data_format"},
      {"layer_norm", "layer_norm", "X Scale Bias -> Y", convert_layer_norm},
      {"log_softmax", "log_softmax", "X -> Out",
       [](Call& op) { return along_given_axis(op, op.input(), log_softmax); }},
      {"lrn", "lrn", "X -> Out MidOut", convert_lrn},
      {"norm", "norm", "X -> Out Norm", convert_norm},
      {"softmax", "softmax", "X -> Out",
       [](Call& op) { return along_given_axis(op, op.input(), softmax); }, "data_format"},
  };
}

}  // namespace tirc::paddle
