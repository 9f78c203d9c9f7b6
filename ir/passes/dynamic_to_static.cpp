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

// The value made from what is known of it alone, so that the ops that computed it can go.
Value restated(Builder& builder, Value value) {
  if (value.made_by<Constant>() || value.made_by<FromDims>()) return value;
  if (value.constant()) return builder.constant(*value.constant());
  if (const std::optional<Tensor> table = evaluate_table(*value.node())) {
    return builder.constant(*table);
  }
  const std::optional<Dims> dims = value.known_dims();
  if (!dims) return value;
  Value result = builder.integers(*dims);
  if (result.shape() != value.shape()) result = builder.call(Reshape{value.shape()}, {result});
  return result.dtype() == value.dtype() ? result : builder.call(Cast{value.dtype()}, {result});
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
  Values results = copy_as_static(rewriter, old);
  for (Value& result : results) result = restated(rewriter.builder(), result);
  return results;
}

}  // namespace

Function dynamic_to_static(const Function& function) {
  return remove_dead_code(Rewriter::run(function, rewrite));
}

}  // namespace tirc
