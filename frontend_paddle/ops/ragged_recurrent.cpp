// Paddle 1.x's recurrent ops. Their input is the product that an `fc` op has already made, but
// for the `fusion_` ops, which make it themselves.
#include "frontend_paddle/ops/families.h"
#include "frontend_paddle/ops/ragged.h"
#include "ir/ops/rnn.h"

namespace tirc::paddle {
namespace {

Rnn::Activation read_activation(Call& op, Call::Name name, Rnn::Activation fallback) {
  if (!op.has(name)) return fallback;
  return static_cast<Rnn::Activation>(op.choice(name, {"identity", "sigmoid", "tanh", "relu"}));
}

Expr projected(Call& op) {
  return op.has("weight_x") ? matmul(op.input(), op.input("weight_x")) : op.input();
}

class Layer {
 public:
  // The IR's gate i is Paddle's gate `gates[i]`.
  Layer(Call& op, Ints gates) : op_(op), batch_(Ragged::of(op, "x")), gates_(std::move(gates)) {
    expect_rank(op.input(), 2, "an input");
    expect_rank(op.input("weight"), 2, "a weight");
  }

  Dim hidden() const { return op_.input("weight").dim(0); }

  Expr state(Call::Name name) const {
    const Dims shape{1, batch_.count(), hidden()};
    return op_.has(name) ? reshape(op_.input(name), shape)
                         : full(scalar_like(op_.input(), 0), shape);
  }

  // `x` and `weights` have Paddle's order of gates.
  Exprs run(Rnn rnn, Expr x, Expr weights, const Exprs& rest) const {
    rnn.direction = op_.flag("is_reverse") ? Rnn::backward : Rnn::forward;
    rnn.gate = read_activation(op_, "gate_activation", Rnn::sigmoid);
    Exprs operands{take(reordered(x), transpose(batch_.slots(), {1, 0}), 0),
                   unsqueeze(reordered(weights), 0), batch_.lengths};
    operands.insert(operands.end(), rest.begin(), rest.end());
    return emit_many(rnn, operands);
  }

  Datum packed(Expr steps) const {
    return {batch_.pack(transpose(steps, {1, 0, 2})), batch_.offsets};
  }

 private:
  Expr reordered(Expr x) const {
    x = reshape(x, {x.dim(0), hidden() * std::ssize(gates_)});
    Exprs pieces;
    for (const int64_t gate : gates_)
      pieces.push_back(slice(x, 1, gate * hidden(), (gate + 1) * hidden()));
    return concatenate(pieces, 1);
  }

  Call& op_;
  Ragged batch_;
  Ints gates_;
};

// The gates are (candidate, input, forget, output), and the peepholes follow the bias.
void convert_lstm(Call& op) {
  const Layer layer(op, {1, 2, 0, 3});
  const Dim width = 4 * layer.hidden();
  const Expr bias = to_rank(flatten(op.input("bias")), 2);
  Exprs rest{layer.state("h0"), layer.state("c0")};
  if (op.flag("use_peepholes", true)) rest.push_back(slice(bias, 1, width, far_end));
  const Rnn rnn{.cell = Rnn::lstm,
                .candidate = read_activation(op, "candidate_activation", Rnn::tanh),
                .output = read_activation(op, "cell_activation", Rnn::tanh),
                .all_cells = op.is_used(1)};
  const Exprs results =
      layer.run(rnn, projected(op) + slice(bias, 1, 0, width), op.input("weight"), rest);
  op.bind(0, layer.packed(results[0]));
  if (rnn.all_cells) op.bind(1, layer.packed(results[3]));
}

// A GRU's gates are (update, reset, candidate). Whatever its shape says, the weight is stored as
// two matrices: one for the first two gates, then one for the candidate.
Exprs gru_weights(Call& op) {
  const Dim hidden = op.input("weight").dim(0), split = 2 * hidden * hidden;
  const Expr stored = flatten(op.input("weight"));
  return {reshape(slice(stored, 0, 0, split), {hidden, 2 * hidden}),
          reshape(slice(stored, 0, split, far_end), {hidden, hidden})};
}

Expr gru_input(Call& op) {
  return op.has("bias") ? projected(op) + flatten(op.input("bias")) : projected(op);
}

Datum gru_states(Call& op) {
  const Layer layer(op, {1, 0, 2});
  const Expr weights = concatenate(gru_weights(op), 1), x = gru_input(op);
  const Rnn rnn{.cell = Rnn::gru_reset_first,
                .candidate = read_activation(op, "activation", Rnn::tanh),
                .update_takes_candidate = !op.flag("origin_mode")};
  return layer.packed(layer.run(rnn, x, weights, {layer.state("h0")})[0]);
}

Expr activated(Call& op, Call::Name name, Rnn::Activation fallback, Expr x) {
  const int64_t kind = op.integer(name, fallback);
  if (kind < Rnn::identity || kind > Rnn::relu) throw unsupported("{}={}", name, kind);
  return kind == Rnn::sigmoid ? sigmoid(x)
         : kind == Rnn::tanh  ? tanh(x)
         : kind == Rnn::relu  ? maximum(x, 0)
                              : x;
}

void convert_gru_unit(Call& op) {
  const Exprs weights = gru_weights(op);
  const Expr x = gru_input(op), before = op.input("hidden_prev");
  const Dim hidden = weights[0].dim(0);
  const Expr gates = activated(op, "gate_activation", Rnn::sigmoid,
                               slice(x, 1, 0, 2 * hidden) + matmul(before, weights[0]));
  const Expr update = slice(gates, 1, 0, hidden), reset = slice(gates, 1, hidden, far_end) * before;
  const Expr candidate = activated(op, "activation", Rnn::tanh,
                                   slice(x, 1, 2 * hidden, far_end) + matmul(reset, weights[1]));
  op.bind(0, concatenate({gates, candidate}, 1));
  op.bind(1, reset);
  op.bind(2, op.flag("origin_mode") ? candidate + update * (before - candidate)
                                    : before + update * (candidate - before));
}

}  // namespace

Converters ragged_recurrent_converters() {
  constexpr auto schedules = "use_seq scale_data scale_weights";
  return {
      {"fusion_gru", "fusion_gru",
       "X H0 weight_x:WeightX weight:WeightH Bias -> ReorderedH0 XX BatchedInput BatchedOut Hidden",
       [](Call& op) { op.bind(4, gru_states(op)); }, schedules},
      {"fusion_lstm", "fusion_lstm", "X weight_x:WeightX weight:WeightH Bias H0 C0 -> Hidden Cell",
       convert_lstm, schedules},
      {"gru", "gru", "x:Input H0 Weight Bias -> BatchGate BatchResetHiddenPrev BatchHidden Hidden",
       [](Call& op) { op.bind(3, gru_states(op)); }},
      {"gru_unit", "gru_unit",
       "x:Input hidden_prev:HiddenPrev Weight Bias -> Gate ResetHiddenPrev Hidden",
       convert_gru_unit},
      {"lstm", "lstm", "x:Input H0 C0 Weight Bias -> Hidden Cell", convert_lstm},
  };
}

}  // namespace tirc::paddle
