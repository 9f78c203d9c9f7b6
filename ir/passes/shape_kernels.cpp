// Rewrites that save no arithmetic, but give lowering forms that it can fuse or vectorise.
#include <algorithm>

#include "ir/ops/movement.h"
#include "ir/ops/product.h"
#include "ir/ops/reduction.h"
#include "ir/ops/resize.h"
#include "ir/passes/passes.h"
#include "ir/passes/rules.h"

namespace tirc {
namespace {

constexpr int longest_chain = 8;
constexpr int narrowest_row = 12;
constexpr int widest_merged_group = 16;

// Whether the shapes are equal unless a run broadcasts the batch, the height or the width.
bool is_likely_equal(const Dims& from, const Dims& to) {
  if (from == to || from.size() != 4 || to.size() != 4 || from[3] != to[3]) return false;
  return std::equal(from.begin(), from.end(), to.begin(),
                    [](Dim a, Dim b) { return a == b || !a.is_constant(); });
}

// The value in `shape`, if it is a 1x1 convolution and its epilogue, with no other users.
Value widened(RuleEngine& engine, Value value, const Dims& shape, int depth) {
  if (!value.node() || engine.is_shared(value) || depth > longest_chain) return {};
  const Node& node = *value.node();
  Values operands = node.operands;
  if (is_pointwise_conv(node)) {
    const BroadcastTo broadcast{{shape[0], shape[1], shape[2], operands[0].dim(3)}};
    return engine.emit_again(node, {engine.emit(broadcast, {operands[0]}), operands[1]});
  }
  const auto is_full = [&](Value operand) { return operand.shape() == value.shape(); };
  if (!is_elementwise(node) || std::count_if(operands.begin(), operands.end(), is_full) != 1)
    return {};
  Value& main = *std::find_if(operands.begin(), operands.end(), is_full);
  main = widened(engine, main, shape, depth + 1);
  return main ? engine.emit(node.op, operands) : Value();
}

// An epilogue must have its convolution's shape. Reading an image as broadcast costs nothing.
Value broadcast_before_pointwise_conv(RuleEngine& engine, const Node& node) {
  const Dims& shape = node.result().shape();
  if (!is_elementwise(node) || !are_plain_sizes(shape)) return {};
  Values operands = node.operands;
  const auto is_epilogue = [&](Value v) { return v.shape() == shape && follows_product(v); };
  if (std::any_of(operands.begin(), operands.end(), is_epilogue)) return {};
  for (Value& operand : operands) {
    if (!is_likely_equal(operand.shape(), shape)) continue;
    const Value wide = widened(engine, operand, shape, 0);
    if (!wide || wide.shape() != shape) continue;
    operand = wide;
    return engine.emit(node.op, operands);
  }
  return {};
}

// A linear or cubic resize that provably enlarges two axes, and does the same one axis at a time.
// That needs care, as a resize that changes no size ignores its scales.
bool is_separable_enlargement(const Node& node) {
  const auto* resize = node.as<Resize>();
  if (!resize || resize->method == Resize::nearest || resize->axes.size() != 2) return false;
  const Tensor* scales = node.operands[1].constant();
  for (int i = 0; scales && i < 2; ++i) {
    const Dim size = node.operands[0].dim(resize->axes[i]);
    const double scale = scales->real_at(i);
    const bool is_consistent =
        scale <= 0 || scale == 1 || provably_less_equal(2 * size, resize->size[i]);
    if (!is_consistent || !provably_less_equal(size, resize->size[i])) return false;
  }
  return scales != nullptr;
}

Value transpose_before_enlarging(RuleEngine& engine, const Node& node) {
  const auto* transpose = node.as<Transpose>();
  const Node* source = transpose ? node.operands[0].node() : nullptr;
  if (!source || !is_separable_enlargement(*source) || engine.is_shared(node.operands[0]))
    return {};
  Resize resize = *source->as<Resize>();
  const Ints& axes = transpose->axes;
  for (int64_t& axis : resize.axes) axis = std::find(axes.begin(), axes.end(), axis) - axes.begin();
  if (resize.axes[1] != std::ssize(axes) - 1) return {};
  return engine.emit(resize, {engine.emit(*transpose, {source->operands[0]}), source->operands[1]});
}

// Along the last axis, each element is gathered alone. The other axis then blends whole rows.
Value enlarge_last_axis_first(RuleEngine& engine, const Node& node) {
  if (!is_separable_enlargement(node)) return {};
  const Resize& resize = *node.as<Resize>();
  Value result = node.operands[0];
  if (resize.axes[1] != result.rank() - 1) return {};
  for (int i : {1, 0}) {
    if (resize.size[i] == result.dim(resize.axes[i])) continue;
    const Value scale = engine.emit(Slice{{0}, {i}, {i + 1}, {1}}, {node.operands[1]});
    result =
        engine.emit(Resize{{resize.axes[i]}, {resize.size[i]}, resize.method, resize.alignment},
                    {result, scale});
  }
  return result;
}

// Each row is then read in one run, by the thread that has just written it.
Value reduce_rows_first(RuleEngine& engine, const Node& node) {
  const auto* reduce = node.as<Reduce>();
  if (!reduce || reduce->axes != Ints{1, 2}) return {};
  const Value image = node.operands[0];
  if (image.rank() != 4 || !is_float(image.dtype()) || image.dim(1) == 1 || image.dim(3) == 1 ||
      image.dim(2).upper_bound() < narrowest_row)
    return {};
  return engine.emit(Reduce{reduce->kind, {1}}, {engine.emit(Reduce{reduce->kind, {2}}, {image})});
}

// Neighbouring groups of few channels become one, with a block-diagonal filter that fills vectors.
Value merge_narrow_groups(RuleEngine& engine, const Node& node) {
  const auto* conv = node.as<Conv2d>();
  const Tensor* filter = conv ? node.operands[1].constant() : nullptr;
  if (!filter || filter->dtype() != DType::f32 || filter->element_count() == 0) return {};
  Ints shape = filter->shape();
  const int64_t outs = shape[0] / conv->groups;
  int64_t merged = widest_merged_group / outs;
  while (merged > 1 && conv->groups % merged != 0) --merged;
  if (merged <= 1 || (outs == 1 && shape[1] == 1)) return {};

  const int64_t floats = filter->element_count() / shape[0];
  shape[1] *= merged;
  Tensor wide(DType::f32, shape);
  std::fill_n(wide.data<float>(), wide.element_count(), 0.0F);
  for (int64_t out = 0; out < shape[0]; ++out) {
    std::copy_n(filter->data<float>() + out * floats, floats,
                wide.data<float>() + (out * merged + out / outs % merged) * floats);
  }
  Conv2d fewer = *conv;
  fewer.groups /= merged;
  return engine.emit(fewer, {node.operands[0], engine.constant(wide)});
}

// Only a matmul packs a right operand that the run computes, as SOLOv2's mask filters are.
Value multiply_by_computed_filter(RuleEngine& engine, const Node& node) {
  if (!is_pointwise_conv(node) || node.as<Conv2d>()->groups != 1 || node.operands[1].constant())
    return {};
  const Value image = node.operands[0], filter = node.operands[1];
  const Value matrix = engine.emit(Reshape{{filter.dim(0), filter.dim(1)}}, {filter});
  return engine.emit(Matmul{}, {image, engine.emit(Transpose{{1, 0}}, {matrix})});
}

}  // namespace

Function shape_kernels_exactly(const Function& function) {
  static constexpr RuleEngine::Rule rules[]{
      multiply_by_computed_filter, broadcast_before_pointwise_conv, transpose_before_enlarging};
  return RuleEngine::run(function, rules);
}

Function shape_kernels(const Function& function) {
  static constexpr RuleEngine::Rule filling_with_zeros[]{merge_narrow_groups};
  static constexpr RuleEngine::Rule rounding[]{reduce_rows_first, enlarge_last_axis_first};
  const Function shaped = shape_kernels_exactly(RuleEngine::run(function, filling_with_zeros));
  return RuleEngine::run_where_inexact(shaped, rounding);
}

}  // namespace tirc
