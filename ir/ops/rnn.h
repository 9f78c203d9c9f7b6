#pragma once

#include "ir/op.h"

namespace tirc {

// The recurrence of one layer, in f32 or f64. With D directions, G gates and H hidden units:
//
//   x        [time, batch, D * G * H]  The input products of all steps, biases included.
//   weights  [D, H, G * H]             A step's recurrent products are p = h · weights[d].
//   lengths  i64[batch]                Each from 0 to time, or it is a fault.
//   h        [D, batch, H]             The initial state.
//   then, for `lstm`: c [D, batch, H] and, optionally, peepholes [D, 3 * H] for (i, f, o);
//   for `gru`: bias [D, H].
//
// Gives y [time, batch, D * H], zero past a sequence's length, and the last h. `lstm` also gives
// the last c and, with `all_cells`, every step's c, laid out as y. Backwards, a sequence starts at
// its own last element. With σ for `gate`, τ for `candidate`, and gates in the order written:
//
//   simple           h = τ(x + p)
//   lstm             i = σ(x + p + peephole * c), f likewise, g = τ(x + p), c = f * c + i * g,
//                    o = σ(x + p + peephole * c), h = o * output(c)
//   gru              r = σ(x + p), z = σ(x + p), n = τ(x + r * (p + bias))
//   gru_reset_first  r and z likewise, n = τ(x + (r * h) · weights[d]'s last H columns)
//
// Both GRUs end with h = z * h + (1 - z) * n or, with `update_takes_candidate`, the converse.
struct Rnn {
  enum Cell { simple, lstm, gru, gru_reset_first };
  enum Direction { forward, backward, both };  // With `both`, direction 0 runs forward.
  enum Activation { identity, sigmoid, tanh, relu };
  static constexpr std::string_view cell_names[]{"simple", "lstm", "gru", "gru_reset_first"};
  static constexpr std::string_view direction_names[]{"forward", "backward", "both"};
  static constexpr std::string_view activation_names[]{"identity", "sigmoid", "tanh", "relu"};
  static constexpr OpInfo info{"rnn", Fusion::external};
  Cell cell = lstm;
  Direction direction = forward;
  Activation gate = sigmoid;
  Activation candidate = tanh;
  Activation output = tanh;
  bool update_takes_candidate = false;
  bool all_cells = false;
  Attrs attrs() {
    return {enum_attr("cell", cell, cell_names),
            enum_attr("direction", direction, direction_names),
            enum_attr("gate", gate, activation_names),
            enum_attr("candidate", candidate, activation_names),
            enum_attr("output", output, activation_names),
            attr("update_takes_candidate", update_takes_candidate),
            attr("all_cells", all_cells)};
  }
  int64_t gate_count() const { return cell == simple ? 1 : cell == lstm ? 4 : 3; }
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

}  // namespace tirc
