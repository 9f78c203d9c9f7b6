#include "frontend_paddle/ops/families.h"
#include "ir/ops/rnn.h"

namespace tirc::paddle {
namespace {

Rnn read_cell(Call& op) {
  const Rnn cells[]{{.cell = Rnn::lstm},
                    {.cell = Rnn::gru},
                    {.cell = Rnn::simple},
                    {.cell = Rnn::simple, .candidate = Rnn::relu}};
  Rnn rnn = cells[op.choice("mode", {"LSTM", "GRU", "RNN_TANH", "RNN_RELU"})];
  rnn.direction = op.flag("is_bidirec") ? Rnn::both : Rnn::forward;
  return rnn;
}

// One layer's parameters, an entry for each direction.
struct Layer {
  Exprs input_weights;
  Exprs recurrent_weights;
  Exprs biases;
  Exprs candidate_biases;  // A GRU adds these inside its reset gate.
};

// The list has (input, recurrent) weights for each layer and direction, then biases likewise.
Layer read_layer(const Exprs& list, const Rnn& rnn, int64_t first, int64_t directions) {
  Layer layer;
  for (int64_t i = 2 * first; i < 2 * (first + directions); i += 2) {
    const Expr recurrent = list.at(i + 1);
    const Dim hidden = recurrent.dim(1);
    Expr recurrent_bias = list.at(list.size() / 2 + i + 1);
    if (rnn.cell == Rnn::gru) {
      layer.candidate_biases.push_back(slice(recurrent_bias, 0, 2 * hidden, 3 * hidden));
      recurrent_bias = pad(slice(recurrent_bias, 0, 0, 2 * hidden), {0}, {hidden});
    }
    layer.input_weights.push_back(transpose(list.at(i), {1, 0}));
    layer.recurrent_weights.push_back(transpose(recurrent, {1, 0}));
    layer.biases.push_back(list.at(list.size() / 2 + i) + recurrent_bias);
  }
  return layer;
}

void convert_rnn(Call& op) {
  const Rnn rnn = read_cell(op);
  const int64_t directions = rnn.direction == Rnn::both ? 2 : 1,
                layers = op.integer("num_layers", 1);
  if (!op.flag("is_test") && op.real("dropout_prob", 0) != 0 && layers > 1)
    throw unsupported("dropout in training mode");
  const Exprs parameters = op.inputs("weight_list"), initial = op.inputs("pre_state");
  if (layers < 1 || std::ssize(parameters) / (4 * directions) != layers)
    throw invalid("{} weights do not make {} layers", parameters.size(), layers);
  Expr x = op.input();
  expect_rank(x, 3, "an input");
  const Expr lengths = op.has("sequence_length") ? cast(op.input("sequence_length"), DType::i64)
                                                 : full(dim_value(x, x.dim(0)), {x.dim(1)});
  std::vector<Exprs> last(rnn.cell == Rnn::lstm ? 2 : 1);
  for (int64_t first = 0; first < layers * directions; first += directions) {
    const Layer layer = read_layer(parameters, rnn, first, directions);
    Exprs operands{matmul(x, concatenate(layer.input_weights, 1)) + concatenate(layer.biases, 0),
                   stack(layer.recurrent_weights, 0), lengths};
    for (size_t i = 0; i < last.size(); ++i)
      operands.push_back(slice(initial.at(i), 0, first, first + directions));
    if (rnn.cell == Rnn::gru) operands.push_back(stack(layer.candidate_biases, 0));
    const Exprs results = emit_many(rnn, operands);
    x = results[0];
    for (size_t i = 0; i < last.size(); ++i) last[i].push_back(results[i + 1]);
  }
  op.bind(0, x);
  Exprs states;
  for (const Exprs& state : last) states.push_back(concatenate(state, 0));
  op.bind(2, states);
}

}  // namespace

Converters recurrent_converters() {
  return {{"rnn rnn_", "rnn",
           "x:Input pre_state:PreState weight_list:WeightList sequence_length:SequenceLength "
           "dropout_state:DropoutStateIn -> Out DropoutState State",
           convert_rnn, "dropout_state dropout_prob input_size hidden_size seed",
           "No dropout between layers in training mode."}};
}

}  // namespace tirc::paddle
