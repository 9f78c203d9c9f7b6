// The builder already knows which integer tensors are expressions of dims. This acts on it.
#include "ir/interpreter.h"
#include "ir/ops/control.h"
#include "ir/ops/creation.h"
#include "ir/ops/movement.h"
#include "ir/passes/passes.h"
#include "ir/passes/support.h"
#include "ir/walk.h"

namespace tirc {
namespace {

constexpr int64_t max_table_elements = 1 << 24;

// An `eye` or a `linspace` of constants.
std::optional<Tensor> evaluate_table(const Node& node) {
  if (!node.as<Eye>() && !node.as<Linspace>()) return std::nullopt;
  if (node.result().type().element_count().upper_bound() > max_table_elements ||
      !has_constant_attrs(node.op)) {
    return std::nullopt;
  }
  Tensors operands;
  for (Value operand : node.operands) {
    if (!operand.constant()) return std::nullopt;
    operands.push_back(*operand.constant());
  }
  return evaluate(node.op, operands)[0];
}

bool is_known(Value value) { return value.constant() || value.known_dims(); }

// The value made from what is known of it alone, so that the ops that computed it can go.
Value restate(Rewriter& rewriter, Value known) {
  Builder& builder = rewriter.builder();
  if (known.constant()) return builder.constant(*known.constant());
  Value result = builder.integers(rewriter.mapped(*known.known_dims()));
  if (result.shape() != known.shape()) result = builder.call(Reshape{known.shape()}, {result});
  if (result.dtype() != known.dtype()) result = builder.call(Cast{known.dtype()}, {result});
  return result.constant() ? builder.constant(*result.constant()) : result;
}

Values copy_as_static(Rewriter& rewriter, const Node& old) {
  if (!old.dynamic && !old.as<ReadDims>()) return rewriter.copy(old);
  Dims unknown;
  const Op op = rewriter.refined(old, unknown);
  if (!unknown.empty()) return rewriter.copy(old);
  if (!old.dynamic) return {};
  return rewriter.builder().call_many(op, rewriter.mapped(own_operands(old)));
}

std::optional<Values> fold_control(Rewriter& rewriter, const Node& old) {
  const Tensor* condition = rewriter.mapped(old.operands[0]).constant();
  if (!condition) return std::nullopt;
  const bool holds = condition->int_at(0) != 0;
  if (old.as<If>()) return rewriter.inline_region(old, old.regions[holds ? 0 : 1]);
  if (holds) return std::nullopt;
  return rewriter.inline_region(old, {.results = {old.operands.begin() + 1, old.operands.end()}});
}

std::optional<Values> rewrite(Rewriter& rewriter, const Node& old) {
  if (!old.regions.empty()) {
    if (std::optional<Values> results = fold_control(rewriter, old)) return results;
  }
  if (old.binds.empty() && old.results.size() == 1 && is_known(old.result())) return Values(1);
  Values results = copy_as_static(rewriter, old);
  for (Value& result : results) {
    // More is known now where a symbol has been replaced, or a branch decided.
    if (is_known(result)) {
      result = restate(rewriter, result);
    } else if (const std::optional<Tensor> table = evaluate_table(*result.node())) {
      result = rewriter.builder().constant(*table);
    }
  }
  return results;
}

}  // namespace

Function dynamic_to_static(const Function& function) {
  ScopedCache<Value> restated;
  const auto resolve = [&](Rewriter& rewriter, Value old) {
    return restated.get(rewriter, old, [&] { return restate(rewriter, old); });
  };
  return remove_dead_code(Rewriter::run(function, rewrite, resolve));
}

}  // namespace tirc
