// Swaps ops that commute, so that the costlier one works on the smaller tensor.
#include <algorithm>

#include "ir/ops/movement.h"
#include "ir/ops/pool.h"
#include "ir/ops/product.h"
#include "ir/ops/reduction.h"
#include "ir/ops/resize.h"
#include "ir/passes/exactness.h"
#include "ir/passes/passes.h"
#include "ir/passes/rules.h"

namespace tirc {
namespace {

// Whether `small` is the same along each of these axes of a tensor of that rank.
bool is_constant_along(Value small, const Ints& axes, int64_t rank) {
  return small.rank() <= rank && std::all_of(axes.begin(), axes.end(), [&](int64_t axis) {
           return axis < rank - small.rank() || small.dim(axis - rank) == 1;
         });
}

bool is_smaller(Value small, Value large) {
  for (int64_t axis = 0; axis < large.rank(); ++axis) {
    if (large.dim(axis) != 1 && is_constant_along(small, {axis}, large.rank())) return true;
  }
  return false;
}

// x + x * gate is x * (gate + 1).
Value add_one_to_gate(RuleEngine& engine, const Node& node) {
  if (!made_by_binary(node.result(), Binary::add) || !is_float(node.result().dtype())) return {};
  for (int side : {0, 1}) {
    const Value x = node.operands[side];
    const Node* gated = made_by_binary(node.operands[1 - side], Binary::multiply);
    if (!gated || engine.is_shared(gated->result())) continue;
    if (gated->operands[0] != x && gated->operands[1] != x) continue;
    const Value gate = gated->operands[gated->operands[0] == x ? 1 : 0];
    if (!is_smaller(gate, x)) continue;
    return engine.emit(Binary::multiply, x,
                       engine.emit(Binary::add, gate, engine.scalar(x.dtype(), 1)));
  }
  return {};
}

// A resize that provably enlarges an image's height and width alone.
bool is_upsample(const Node& node) {
  const auto* resize = node.as<Resize>();
  if (!resize || node.result().rank() != 4 || resize->axes != Ints{1, 2}) return false;
  return provably_less_equal(node.operands[0].dim(1), node.result().dim(1)) &&
         provably_less_equal(node.operands[0].dim(2), node.result().dim(2));
}

Value pointwise_conv_before_upsample(RuleEngine& engine, const Node& node) {
  if (!is_pointwise_conv(node)) return {};
  const Value image = node.operands[0];
  if (!image.node() || !is_upsample(*image.node()) || engine.is_shared(image)) return {};
  // Blending is work too, which more channels would multiply.
  const bool blends = image.made_by<Resize>()->method != Resize::nearest;
  if (blends && !provably_less_equal(node.result().dim(3), image.dim(3))) return {};
  const Node& resize = *image.node();
  const Value small = engine.emit(node.op, {resize.operands[0], node.operands[1]});
  return engine.emit(resize.op, {small, resize.operands[1]});
}

// Where a feature pyramid joins an upsampled map to another, each gets its part of the filter.
Value split_conv_of_upsampled_piece(RuleEngine& engine, const Node& node) {
  constexpr int64_t fewest_channels = 32;  // Fewer save less than adding the parts costs.
  if (!is_pointwise_conv(node) || node.as<Conv2d>()->groups != 1 || !node.operands[1].constant())
    return {};
  const Value image = node.operands[0];
  const auto* concatenate = image.made_by<Concatenate>();
  if (!concatenate || concatenate->known_axis(4) != 3 || engine.is_shared(image)) return {};
  Values rest = image.node()->operands;
  const auto is_large_upsample = [&](Value piece) {
    return piece.node() && is_upsample(*piece.node()) && !engine.is_shared(piece) &&
           piece.made_by<Resize>()->method == Resize::nearest &&
           piece.dim(3).lower_bound() >= fewest_channels;
  };
  const auto found = std::find_if(rest.begin(), rest.end(), is_large_upsample);
  if (found == rest.end() || rest.size() < 2) return {};
  const Value piece = *found;
  Dim first = 0;
  for (auto earlier = rest.begin(); earlier != found; ++earlier) first = first + earlier->dim(3);
  const Dim end = first + piece.dim(3);
  if (!to_ints(Dims{first, end, image.dim(3)})) return {};
  rest.erase(found);

  const auto columns = [&](Dim from, Dim to) {
    return engine.emit(Slice{{1}, {from}, {to}, {1}}, {node.operands[1]});
  };
  const Value part = engine.emit(node.op, {piece, columns(first, end)});
  const Value filter = engine.emit(Concatenate{1}, {columns(0, first), columns(end, image.dim(3))});
  const Value others = rest.size() == 1 ? rest[0] : engine.emit(*concatenate, rest);
  return engine.emit(Binary::add, engine.emit(node.op, {others, filter}), part);
}

Value epilogue_before_upsample(RuleEngine& engine, const Node& node) {
  const Node* resize = main_producer<Resize>(node);
  if (!resize || !is_upsample(*resize) || resize->as<Resize>()->method != Resize::nearest)
    return {};
  if (node.result().dtype() != resize->result().dtype()) return {};
  return hoist_over(engine, node, *resize, [](const Tensor& row) { return row; });
}

// The axes over which the node takes averages whose weights sum to one, if it leaves fewer
// elements.
Ints averaged_axes(const Node& node) {
  if (const auto* reduce = node.as<Reduce>()) {
    return reduce->kind == Reduce::mean && is_float(node.result().dtype()) ? reduce->axes : Ints{};
  }
  const auto* pool = node.as<Pool2d>();
  const bool averages = pool && pool->kind == PoolKind::average && pool->strides != Ints{1, 1} &&
                        pool->before == Dims{0, 0} && pool->after == Dims{0, 0};
  return averages ? Ints{1, 2} : Ints{};
}

// A convolution that has other users stays, but the average no longer waits for it: a gate made
// from that average can then be part of the convolution's epilogue.
bool averages_first(const RuleEngine& engine, const Node& average, Value value, bool is_shared) {
  if (!value.node() || !is_pointwise_conv(*value.node())) return false;
  if (averaged_axes(average) != Ints{1, 2}) return false;
  if (!is_shared && !engine.is_shared(value)) return true;
  return average.as<Reduce>() &&
         provably_less_equal(value.node()->operands[0].dim(3), value.dim(3));
}

Value average_before_pointwise_conv(RuleEngine& engine, const Node& node) {
  if (node.operands.empty() || !averages_first(engine, node, node.operands[0], false)) return {};
  const Node& conv = *node.operands[0].node();
  return engine.emit_again(conv, {engine.emit(node.op, {conv.operands[0]}), conv.operands[1]});
}

Value average_before_affine(RuleEngine& engine, const Node& node) {
  const Ints axes = averaged_axes(node);
  if (axes.empty()) return {};
  const Value large = node.operands[0];
  if (!made_by_binary(large, Binary::add) && !made_by_binary(large, Binary::multiply)) return {};
  const Node& step = *large.node();
  for (int side : {0, 1}) {
    const Value x = step.operands[side];
    const Value small = step.operands[1 - side];
    if (x.shape() != large.shape() || !is_constant_along(small, axes, x.rank())) continue;
    // A large mean that the addition takes away would drown the rest in the average of x.
    if (made_by_binary(large, Binary::add) && !(x.node() && has_inexact_sums(*x.node()))) continue;
    const bool is_shared = engine.is_shared(large);
    if (is_shared && !averages_first(engine, node, x, is_shared)) continue;
    return engine.emit(step.op, {engine.emit(node.op, {x}), small});
  }
  return {};
}

constexpr RuleEngine::Rule rules[]{
    add_one_to_gate,          pointwise_conv_before_upsample, split_conv_of_upsampled_piece,
    epilogue_before_upsample, average_before_pointwise_conv,  average_before_affine,
};

}  // namespace

Function shrink_tensors(const Function& function) {
  return RuleEngine::run_where_inexact(function, rules);
}

}  // namespace tirc
