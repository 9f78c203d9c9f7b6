// Local rewrites. One forward sweep tries the rules on each node, and on each node that they make.
#pragma once

#include <unordered_set>

#include "ir/passes/support.h"

namespace tirc {

class RuleEngine {
 public:
  // Gets a static node with one result, whose operands are rewritten already. Returns a value to
  // stand for that result, or a null one.
  using Rule = Value (*)(RuleEngine& engine, const Node& node);

  static Function run(const Function& function, std::span<const Rule> rules);
  // For rules that round differently: they skip the values that must stay exact.
  static Function run_where_inexact(const Function& function, std::span<const Rule> rules);

  // Folds the op when its operands are constants, and otherwise applies the rules to it.
  Value emit(const Op& op, const Values& operands);
  Value emit(Binary::Kind kind, Value a, Value b) { return emit(Binary{kind}, {a, b}); }
  // An earlier node's op on other operands. It keeps that node's origin, for profiles and errors.
  Value emit_again(const Node& earlier, const Values& operands);
  Value constant(Tensor tensor) { return builder_->constant(std::move(tensor)); }
  Value scalar(DType dtype, double value) { return builder_->scalar(dtype, value); }
  // Whether the value has other users, for whom it would stay after a rewrite.
  bool is_shared(Value value) const { return shared_.contains(value); }

 private:
  explicit RuleEngine(std::span<const Rule> rules) : rules_(rules) {}
  static Function sweep(const Function& function, std::span<const Rule> rules,
                        const std::vector<bool>& exempt);
  Value improved(Value value);
  void mark_shared(Value value);

  std::span<const Rule> rules_;
  Builder* builder_ = nullptr;
  std::unordered_set<Value> shared_;
};

// Turns `elementwise(move(x), constant)` into `move(elementwise(x, constant))`, where each operand
// that is not a constant per channel is moved in the same way. `lift` gives the constant's form
// before the move, if it has one.
using LiftConstant = std::function<std::optional<Tensor>(const Tensor& per_channel)>;
Value hoist_over(RuleEngine& engine, const Node& elementwise, const Node& move,
                 const LiftConstant& lift);
// The node that makes an elementwise op's first operand that is not a constant, if it is a T.
template <class T>
const Node* main_producer(const Node& node) {
  if (!is_elementwise(node)) return nullptr;
  for (Value operand : node.operands) {
    if (!operand.constant()) return operand.made_by<T>() ? operand.node() : nullptr;
  }
  return nullptr;
}

// Rules that several passes use.
Value merge_reshapes(RuleEngine& engine, const Node& node);
Value join_epilogue_across_reshape(RuleEngine& engine, const Node& node);

}  // namespace tirc
