#include "ir/passes/rules.h"

#include <algorithm>
#include <cstring>

#include "ir/interpreter.h"
#include "ir/ops/movement.h"
#include "ir/passes/exactness.h"
#include "ir/passes/passes.h"

namespace tirc {
namespace {

// The row of `length` elements whose repeats are the same as the repeats of `row`.
std::optional<Tensor> with_period(const Tensor& row, int64_t length) {
  const int64_t count = row.element_count();
  if (length % count == 0) return evaluate(Tile{{length / count}}, {row})[0];
  const int64_t period_bytes = length * size_bytes(row.dtype());
  if (count % length != 0 ||
      std::memcmp(row.bytes(), row.bytes() + period_bytes, row.size_bytes() - period_bytes) != 0) {
    return std::nullopt;
  }
  return evaluate(Slice{{0}, {0}, {length}, {1}}, {row})[0];
}

Value unreshaped(Value value) {
  return value.made_by<Reshape>() ? value.node()->operands[0] : value;
}

// The same constant per channel, for the same elements with another number of channels.
Value row_for(RuleEngine& engine, Value value, Dim channels) {
  const Tensor* tensor = value.constant();
  if (!tensor || !is_per_channel(*tensor)) return {};
  if (tensor->element_count() == 1) return engine.constant(tensor->reshaped({}));
  if (!channels.is_constant() || channels == 0) return {};
  const std::optional<Tensor> row =
      with_period(tensor->reshaped({tensor->element_count()}), channels.value());
  return row ? engine.constant(*row) : Value();
}

}  // namespace

Function RuleEngine::run(const Function& function, std::span<const Rule> rules) {
  return sweep(function, rules, std::vector<bool>(function.value_count));
}

Function RuleEngine::run_where_inexact(const Function& function, std::span<const Rule> rules) {
  return sweep(function, rules, find_exact_values(function));
}

Function RuleEngine::sweep(const Function& function, std::span<const Rule> rules,
                           const std::vector<bool>& exempt) {
  const std::vector<int64_t> uses = count_uses(function);
  RuleEngine engine(rules);
  return remove_dead_code(Rewriter::run(function, [&](Rewriter& rewriter, const Node& old) {
    engine.builder_ = &rewriter.builder();
    Values results = rewriter.copy(old);
    const bool is_plain = results.size() == 1 && !old.dynamic && old.regions.empty();
    if (is_plain && !exempt[old.result().id()]) results[0] = engine.improved(results[0]);
    for (size_t i = 0; i < results.size(); ++i) {
      if (uses[old.results[i].id()] > 1) engine.mark_shared(results[i]);
    }
    return results;
  }));
}

Value RuleEngine::emit(const Op& op, const Values& operands) {
  Tensors constants;
  for (Value operand : operands) {
    if (operand.constant()) constants.push_back(*operand.constant());
  }
  if (constants.size() == operands.size()) {
    if (const std::optional<Tensors> folded = try_fold(op, constants))
      return constant((*folded)[0]);
  }
  return improved(builder_->call(op, operands));
}

Value RuleEngine::emit_again(const Node& earlier, const Values& operands) {
  const Origin current = builder_->origin();
  builder_->set_origin(earlier.origin);
  const Value result = emit(earlier.op, operands);
  builder_->set_origin(current);
  return result;
}

Value RuleEngine::improved(Value value) {
  for (const Rule rule : rules_) {
    if (const Value better = rule(*this, *value.node())) return better;
  }
  return value;
}

// Rules look through ops that move elements, so what such an op reads is shared as well.
void RuleEngine::mark_shared(Value value) {
  while (shared_.insert(value).second && value.node() && !value.node()->operands.empty() &&
         value.node()->op.info().fusion == Fusion::injective) {
    value = value.node()->operands[0];
  }
}

Value hoist_over(RuleEngine& engine, const Node& elementwise, const Node& move,
                 const LiftConstant& lift) {
  if (elementwise.result().shape() != move.result().shape()) return {};
  Values operands;
  for (Value operand : elementwise.operands) {
    if (const Tensor* constant = operand.constant()) {
      if (!is_per_channel(*constant)) return {};
      const int64_t count = constant->element_count();
      const std::optional<Tensor> lifted =
          count == 1 ? constant->reshaped({}) : lift(constant->reshaped({count}));
      if (!lifted) return {};
      operands.push_back(engine.constant(*lifted));
      continue;
    }
    const Node* other = operand.node();
    if (!other || other->dynamic || !(other->op == move.op) ||
        other->operands[0].shape() != move.operands[0].shape() ||
        !std::equal(move.operands.begin() + 1, move.operands.end(), other->operands.begin() + 1)) {
      return {};
    }
    operands.push_back(other->operands[0]);
  }
  Values moved = move.operands;
  moved[0] = engine.emit(elementwise.op, operands);
  return engine.emit(move.op, moved);
}

Value merge_reshapes(RuleEngine& engine, const Node& node) {
  const auto* reshape = node.as<Reshape>();
  if (!reshape) return {};
  const Dims& shape = node.result().shape();
  const Value x = node.operands[0];
  if (x.shape() == shape) return x;
  if (!are_plain_sizes(shape)) return {};
  if (x.made_by<Reshape>()) return engine.emit(Reshape{shape}, {x.node()->operands[0]});
  return {};
}

// A convolution or a matmul can take only the elementwise ops that read it directly.
Value join_epilogue_across_reshape(RuleEngine& engine, const Node& node) {
  if (!is_elementwise(node)) return {};
  // Only the operand that is computed last can have this op in its epilogue.
  const auto age = [](Value v) { return v.constant() ? -1 : unreshaped(v).id(); };
  const Value main = *std::max_element(node.operands.begin(), node.operands.end(),
                                       [&](Value a, Value b) { return age(a) < age(b); });
  const Value source = unreshaped(main);
  if (source == main || main.shape() != node.result().shape() || !follows_product(source) ||
      !are_plain_sizes(source.shape()) || !main.node()->guards.empty()) {
    return {};
  }
  Values operands = node.operands;
  for (Value& operand : operands) {
    operand = operand.shape() == main.shape() ? engine.emit(Reshape{source.shape()}, {operand})
                                              : row_for(engine, operand, source.dim(-1));
    if (!operand) return {};
  }
  return engine.emit(main.node()->op, {engine.emit(node.op, operands)});
}

}  // namespace tirc
