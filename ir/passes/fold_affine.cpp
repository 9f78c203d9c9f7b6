// Merges multiplications and additions of constants, and folds them into weights. This rounds
// differently, so it leaves alone whatever a rounding error could change by a whole step.
//
// An added constant may cancel most of a value, as a large mean does. It is therefore never moved
// past a product or merged with another, unless that value is a sum with rounding errors as large.
#include <algorithm>
#include <cmath>

#include "ir/interpreter.h"
#include "ir/ops/movement.h"
#include "ir/ops/product.h"
#include "ir/passes/exactness.h"
#include "ir/passes/passes.h"
#include "ir/passes/rules.h"

namespace tirc {
namespace {

// Far enough from the ends of float32 that no order of two steps overflows or underflows.
constexpr double largest_tame = 1e15;
constexpr int longest_search = 8;  // In ops, back from a value.

bool is_tame(Value value) {
  const Tensor* tensor = value.constant();
  if (!tensor || !is_float(tensor->dtype()) || tensor->element_count() == 0) return false;
  for (int64_t i = 0; i < tensor->element_count(); ++i) {
    if (!(std::abs(tensor->real_at(i)) <= largest_tame)) return false;
  }
  return true;
}

// `x + constant` or `x * constant`, in the shape of x.
struct Step {
  Value x;
  Value constant;
  explicit operator bool() const { return static_cast<bool>(x); }
};

Step step_of(Value value, Binary::Kind kind) {
  const Node* node = made_by_binary(value, kind);
  if (!node || node->operands[0].shape() != value.shape() || !is_tame(node->operands[1])) return {};
  return {node->operands[0], node->operands[1]};
}

Step private_step(const RuleEngine& engine, Value value, Binary::Kind kind) {
  return engine.is_shared(value) ? Step{} : step_of(value, kind);
}

// Null when the result is larger than both, or is not tame.
Value combine(RuleEngine& engine, Binary::Kind kind, Value a, Value b) {
  const Value result = engine.emit(kind, a, b);
  const int64_t most = std::max(a.constant()->element_count(), b.constant()->element_count());
  return is_tame(result) && result.constant()->element_count() <= most ? result : Value();
}

// A convolution or a matmul with constant float32 weights.
bool has_weights(const Node* node) {
  return node && !node->dynamic &&
         (node->as<Conv2d>() || node->as<Conv2dTranspose>() || node->as<Matmul>()) &&
         node->operands[1].constant() && node->operands[1].dtype() == DType::f32 &&
         node->operands[1].constant()->element_count() > 0;
}

// Whether a factor on this value would disappear into the op that makes it.
bool absorbs_factor(const RuleEngine& engine, Value value) {
  for (int depth = 0; depth < longest_search && !engine.is_shared(value); ++depth) {
    if (has_weights(value.node()) || step_of(value, Binary::multiply)) return true;
    if (!step_of(value, Binary::add) && !value.made_by<Reshape>() && !value.made_by<Transpose>())
      break;
    value = value.node()->operands[0];
  }
  return false;
}

// Whether the value is a product's rounded sum, or a multiple of one.
bool is_rounded_sum(Value value) {
  for (int depth = 0; depth < longest_search && value.node(); ++depth) {
    if (has_inexact_sums(*value.node())) return true;
    if (!step_of(value, Binary::multiply) && !value.made_by<Reshape>() &&
        !value.made_by<Transpose>())
      break;
    value = value.node()->operands[0];
  }
  return false;
}

Value as_step(RuleEngine& engine, const Node& node) {
  const auto* binary = node.as<Binary>();
  if (!binary || !is_float(node.result().dtype())) return {};
  const Value a = node.operands[0];
  const Value b = node.operands[1];
  if (!a.constant() == !b.constant()) return {};
  const auto number = [&](double value) { return engine.scalar(a.dtype(), value); };
  switch (binary->kind) {
    case Binary::add:
    case Binary::multiply:
      return a.constant() ? engine.emit(binary->kind, b, a) : Value();
    case Binary::subtract:
      if (b.constant()) return engine.emit(Binary::add, a, engine.emit(Unary{Unary::negate}, {b}));
      if (!absorbs_factor(engine, b)) return {};
      return engine.emit(Binary::add, engine.emit(Binary::multiply, b, number(-1)), a);
    case Binary::divide: {
      const Value reciprocal = is_tame(b) ? combine(engine, Binary::divide, number(1), b) : Value();
      return reciprocal ? engine.emit(Binary::multiply, a, reciprocal) : Value();
    }
    default:
      return {};
  }
}

Value merge_like_steps(RuleEngine& engine, const Node& node) {
  for (const Binary::Kind kind : {Binary::add, Binary::multiply}) {
    const Step outer = step_of(node.result(), kind);
    const Step inner = outer ? private_step(engine, outer.x, kind) : Step{};
    if (!inner || (kind == Binary::add && !is_rounded_sum(inner.x))) continue;
    const Value merged = combine(engine, kind, inner.constant, outer.constant);
    if (merged) return engine.emit(kind, inner.x, merged);
  }
  return {};
}

// (x + b) * a is x * a + b * a.
Value multiply_before_adding(RuleEngine& engine, const Node& node) {
  const Step scale = step_of(node.result(), Binary::multiply);
  const Step sum = scale ? private_step(engine, scale.x, Binary::add) : Step{};
  if (!sum || !absorbs_factor(engine, sum.x) || !is_rounded_sum(sum.x)) return {};
  const Value offset = combine(engine, Binary::multiply, sum.constant, scale.constant);
  if (!offset) return {};
  return engine.emit(Binary::add, engine.emit(Binary::multiply, sum.x, scale.constant), offset);
}

// As attention scales its queries after splitting them into heads.
Value scale_before_moving(RuleEngine& engine, const Node& node) {
  const Step scale = step_of(node.result(), Binary::multiply);
  if (!scale || scale.constant.rank() != 0 || !absorbs_factor(engine, scale.x)) return {};
  if (!scale.x.made_by<Reshape>() && !scale.x.made_by<Transpose>()) return {};
  const Node& move = *scale.x.node();
  return engine.emit(move.op, {engine.emit(Binary::multiply, move.operands[0], scale.constant)});
}

// The operand without a scalar factor that only reshapes and transposes separate it from.
Step peel_factor(RuleEngine& engine, Value value, int depth = 0) {
  if (const Step scale = private_step(engine, value, Binary::multiply)) {
    return scale.constant.rank() == 0 && scale.x.made_by<Slice>() ? scale : Step{};
  }
  if (depth == 3 || !(value.made_by<Reshape>() || value.made_by<Transpose>())) return {};
  const Step inner = peel_factor(engine, value.node()->operands[0], depth + 1);
  return inner ? Step{engine.emit(value.node()->op, {inner.x}), inner.constant} : Step{};
}

// Scaling a slice takes a kernel and a copy. In a matmul's epilogue it is free.
Value scale_after_matmul(RuleEngine& engine, const Node& node) {
  if (!node.as<Matmul>() || has_weights(&node)) return {};
  for (int side : {0, 1}) {
    const Step scale = peel_factor(engine, node.operands[side]);
    if (!scale) continue;
    Values operands = node.operands;
    operands[side] = scale.x;
    return engine.emit(Binary::multiply, engine.emit(node.op, operands), scale.constant);
  }
  return {};
}

Value drop_zero_bias(RuleEngine&, const Node& node) {
  const Step sum = step_of(node.result(), Binary::add);
  return sum && has_weights(sum.x.node()) && is_filled_with(sum.constant, 0) ? sum.x : Value();
}

// A product's weights as [groups, first, second, taps], where `first` and `second` are the input
// and the output channels of a group, in either order.
struct Weights {
  explicit Weights(const Node& node) : tensor(*node.operands[1].constant()) {
    const Ints& shape = tensor.shape();
    if (node.as<Matmul>()) {
      grouped = {1, tensor.element_count() / shape.back(), shape.back(), 1};
      return;
    }
    const auto* conv = node.as<Conv2d>();
    const int64_t groups = conv ? conv->groups : node.as<Conv2dTranspose>()->groups;
    grouped = {groups, shape[0] / groups, shape[1], shape[2] * shape[3]};
    if (conv) std::swap(input_axis, output_axis);
  }

  // `factors` has one element, or one for each channel on that side.
  Tensor scaled(int axis, const Tensor& factors) const {
    Ints shape(4, 1);
    if (factors.element_count() > 1) {
      shape[0] = grouped[0];
      shape[axis] = grouped[axis];
    }
    const Tensors operands{tensor.reshaped(grouped), factors.reshaped(shape)};
    return evaluate(Binary{Binary::multiply}, operands)[0].reshaped(tensor.shape());
  }

  Tensor tensor;
  Ints grouped;
  int input_axis = 1;
  int output_axis = 2;
};

bool is_channelwise(const Step& step) { return step && is_per_channel(*step.constant.constant()); }

Value scale_into_weights_before(RuleEngine& engine, const Node& node) {
  const Step scale = step_of(node.result(), Binary::multiply);
  if (!is_channelwise(scale) || engine.is_shared(scale.x) || !has_weights(scale.x.node()))
    return {};
  const Node& product = *scale.x.node();
  const Weights weights(product);
  const Tensor scaled = weights.scaled(weights.output_axis, *scale.constant.constant());
  return engine.emit_again(product, {product.operands[0], engine.constant(scaled)});
}

bool folds_input(const Node& node) {
  return has_weights(&node) && (!node.as<Matmul>() || node.operands[1].rank() == 2);
}

Value scale_into_weights_after(RuleEngine& engine, const Node& node) {
  if (!folds_input(node)) return {};
  const Step scale = private_step(engine, node.operands[0], Binary::multiply);
  if (!is_channelwise(scale)) return {};
  const Weights weights(node);
  const Tensor scaled = weights.scaled(weights.input_axis, *scale.constant.constant());
  return engine.emit(node.op, {scale.x, engine.constant(scaled)});
}

// The offset stays in front of the product: x * a + b is (x + b / a) * a.
Value scale_past_offset(RuleEngine& engine, const Node& node) {
  if (!folds_input(node)) return {};
  const Step sum = private_step(engine, node.operands[0], Binary::add);
  const Step scale = sum ? private_step(engine, sum.x, Binary::multiply) : Step{};
  if (!is_channelwise(scale)) return {};
  const Value offset = combine(engine, Binary::divide, sum.constant, scale.constant);
  if (!offset) return {};
  const Weights weights(node);
  const Tensor scaled = weights.scaled(weights.input_axis, *scale.constant.constant());
  return engine.emit(node.op, {engine.emit(Binary::add, scale.x, offset), engine.constant(scaled)});
}

}  // namespace

Function fold_affine(const Function& function) {
  static constexpr RuleEngine::Rule merging[]{as_step, merge_like_steps, multiply_before_adding,
                                              scale_before_moving};
  static constexpr RuleEngine::Rule folding[]{merge_like_steps,          multiply_before_adding,
                                              scale_before_moving,       scale_after_matmul,
                                              scale_into_weights_before, drop_zero_bias,
                                              scale_into_weights_after,  scale_past_offset};
  // Chains are merged first, so that each weight is scaled at most once from each side.
  return RuleEngine::run_where_inexact(RuleEngine::run_where_inexact(function, merging), folding);
}

}  // namespace tirc
