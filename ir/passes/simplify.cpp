// Rules that remove or merge ops. None changes a result, but for the order of a pool's sum.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "ir/ops/creation.h"
#include "ir/ops/movement.h"
#include "ir/ops/pool.h"
#include "ir/ops/product.h"
#include "ir/ops/reduction.h"
#include "ir/ops/resize.h"
#include "ir/passes/passes.h"
#include "ir/passes/rules.h"

namespace tirc {
namespace {

bool steps_forward(const Slice& slice) {
  return std::all_of(slice.steps.begin(), slice.steps.end(),
                     [](Dim step) { return step.lower_bound() > 0; });
}

Value drop_identity(RuleEngine&, const Node& node) {
  if (node.operands.empty() || node.operands[0].type() != node.result().type()) return {};
  const bool is_identity = node.as<Cast>() || node.as<BroadcastTo>() || node.as<Pad>() ||
                           node.as<Tile>() || node.as<Resize>() || node.as<Reduce>() ||
                           node.as<DepthToSpace>() ||
                           (node.as<Slice>() && steps_forward(*node.as<Slice>()));
  return is_identity ? node.operands[0] : Value();
}

// Result axis i reads inner axis q[i], which reads axis p[q[i]] of x.
Value merge_transposes(RuleEngine& engine, const Node& node) {
  if (!node.as<Transpose>() || !node.operands[0].made_by<Transpose>()) return {};
  Ints axes = node.as<Transpose>()->axes;
  for (int64_t& axis : axes) axis = node.operands[0].made_by<Transpose>()->axes[axis];
  return engine.emit(Transpose{axes}, node.operands[0].node()->operands);
}

Value transpose_of_unit_axes(RuleEngine& engine, const Node& node) {
  if (!node.as<Transpose>()) return {};
  Ints axes = node.as<Transpose>()->axes;
  std::erase_if(axes, [&](int64_t axis) { return node.operands[0].dim(axis) == 1; });
  if (!std::is_sorted(axes.begin(), axes.end())) return {};
  return engine.emit(Reshape{node.result().shape()}, node.operands);
}

Value merge_slices(RuleEngine& engine, const Node& node) {
  const auto* outer = node.as<Slice>();
  const auto* inner = outer ? node.operands[0].made_by<Slice>() : nullptr;
  if (!inner) return {};
  const Value x = node.operands[0].node()->operands[0];
  const auto entry_of = [](const Slice& slice, int64_t axis) {
    const size_t i = std::find(slice.axes.begin(), slice.axes.end(), axis) - slice.axes.begin();
    return i < slice.axes.size() ? Dims{slice.starts[i], slice.ends[i], slice.steps[i]} : Dims{};
  };
  Slice merged;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    Dims entry = entry_of(*outer, axis);
    if (entry.empty()) {
      entry = entry_of(*inner, axis);
    } else if (!entry_of(*inner, axis).empty()) {
      const Slice::Range a = inner->ranges(x.shape())[axis];
      const Slice::Range b = outer->ranges(node.operands[0].shape())[axis];
      // With symbols, the clamps of the merged slice would hide that its size is the same.
      if (a.step != 1 || b.step != 1 || !to_ints(Dims{a.first, b.first, b.count, x.dim(axis)})) {
        return {};
      }
      entry = {a.first + b.first, a.first + b.first + b.count, 1};
    }
    if (entry.empty()) continue;
    merged.axes.push_back(axis);
    merged.starts.push_back(entry[0]);
    merged.ends.push_back(entry[1]);
    merged.steps.push_back(entry[2]);
  }
  return engine.emit(merged, {x});
}

// Drops empty pieces, and takes in the pieces of an inner concatenate that nothing else reads.
Value flatten_concatenate(RuleEngine& engine, const Node& node) {
  constexpr size_t most_pieces = 256;  // Keeps a long chain from taking quadratic time.
  if (!node.as<Concatenate>()) return {};
  if (node.operands.size() == 1) return node.operands[0];
  const int64_t rank = node.result().rank();
  const std::optional<int64_t> axis = node.as<Concatenate>()->known_axis(rank);
  if (!axis) return {};
  Values pieces;
  for (Value piece : node.operands) {
    const auto* inner = piece.made_by<Concatenate>();
    if (inner && inner->known_axis(rank) == axis && !engine.is_shared(piece) &&
        piece.node()->operands.size() < most_pieces) {
      pieces.insert(pieces.end(), piece.node()->operands.begin(), piece.node()->operands.end());
    } else if (piece.dim(*axis) != 0 || !node.guards.empty()) {
      pieces.push_back(piece);
    }
  }
  return pieces.empty() || pieces == node.operands ? Value() : engine.emit(node.op, pieces);
}

// x * 1, x / 1, x ** 1, and x + 0 for integers alone, as -0.0 + 0.0 is +0.0.
Value drop_neutral_operand(RuleEngine&, const Node& node) {
  const auto* binary = node.as<Binary>();
  if (!binary) return {};
  const Binary::Kind kind = binary->kind;
  const bool scales = kind == Binary::multiply || kind == Binary::divide || kind == Binary::power;
  const bool sums = kind == Binary::add || kind == Binary::subtract;
  const bool is_real = is_float(node.result().dtype());
  if (is_real ? !scales : kind == Binary::power || !(scales || sums)) return {};
  const auto is_kept = [&](Value x, Value other) {
    return x.type() == node.result().type() && is_filled_with(other, scales ? 1 : 0);
  };
  if (is_kept(node.operands[0], node.operands[1])) return node.operands[0];
  const bool commutes = kind == Binary::multiply || kind == Binary::add;
  return commutes && is_kept(node.operands[1], node.operands[0]) ? node.operands[1] : Value();
}

std::optional<double> real_scalar(Value value) {
  if (!value.constant() || value.rank() != 0 || !is_float(value.dtype())) return std::nullopt;
  return value.constant()->real_at(0);
}

Value divide_by_power_of_two(RuleEngine& engine, const Node& node) {
  if (!made_by_binary(node.result(), Binary::divide)) return {};
  const std::optional<double> divisor = real_scalar(node.operands[1]);
  int exponent = 0;
  if (!divisor || std::abs(std::frexp(*divisor, &exponent)) != 0.5 || std::abs(exponent) > 100) {
    return {};
  }
  const Value reciprocal = engine.scalar(node.result().dtype(), 1 / *divisor);
  return engine.emit(Binary::multiply, node.operands[0], reciprocal);
}

Value square_by_multiplying(RuleEngine& engine, const Node& node) {
  if (!made_by_binary(node.result(), Binary::power) || real_scalar(node.operands[1]) != 2)
    return {};
  return engine.emit(Binary::multiply, node.operands[0], node.operands[0]);
}

// What the value repeats, if it provably only repeats something.
Value unbroadcast(RuleEngine& engine, Value value) {
  if (value.made_by<Zeros>()) return engine.scalar(value.dtype(), 0);
  if (value.made_by<Ones>()) return engine.scalar(value.dtype(), 1);
  if (!value.made_by<Full>() && !value.made_by<BroadcastTo>()) return value;
  const Value source = value.node()->operands[0];
  for (int64_t axis = -source.rank(); axis < 0; ++axis) {
    const Dim size = source.dim(axis);
    const bool is_part = value.dim(axis).kind() == Dim::Kind::broadcast &&
                         broadcast(size, value.dim(axis)) == value.dim(axis);
    if (size != 1 && size != value.dim(axis) && !is_part) return value;
  }
  return source;
}

// An elementwise op broadcasts by itself. What is left to repeat is repeated after it.
Value broadcast_last(RuleEngine& engine, const Node& node) {
  if (!is_elementwise(node)) return {};
  Values operands = node.operands;
  for (Value& operand : operands) operand = unbroadcast(engine, operand);
  if (operands == node.operands || !are_plain_sizes(node.result().shape())) return {};
  return engine.emit(BroadcastTo{node.result().shape()}, {engine.emit(node.op, operands)});
}

// A scalar when all elements are the same, and else without leading unit axes.
Tensor smallest_form(const Tensor& tensor) {
  const int64_t element = size_bytes(tensor.dtype());
  if (std::memcmp(tensor.bytes(), tensor.bytes() + element, tensor.size_bytes() - element) == 0) {
    Tensor scalar(tensor.dtype(), {});
    std::memcpy(scalar.bytes(), tensor.bytes(), element);
    return scalar;
  }
  const Ints& shape = tensor.shape();
  const auto first = std::find_if(shape.begin(), shape.end(), [](int64_t n) { return n != 1; });
  return tensor.reshaped({first, shape.end()});
}

Value shrink_constant_operand(RuleEngine& engine, const Node& node) {
  if (!is_elementwise(node) || !node.guards.empty()) return {};
  const auto gives_shape = [&](Value operand) {
    return !operand.constant() && operand.shape() == node.result().shape();
  };
  if (std::none_of(node.operands.begin(), node.operands.end(), gives_shape)) return {};
  Values operands = node.operands;
  for (Value& operand : operands) {
    if (!operand.constant() || operand.constant()->element_count() == 0) continue;
    const Tensor smallest = smallest_form(*operand.constant());
    if (smallest.rank() < operand.rank()) operand = engine.constant(smallest);
  }
  return operands == node.operands ? Value() : engine.emit(node.op, operands);
}

Value pad_inside_conv(RuleEngine& engine, const Node& node) {
  const auto* pad = node.as<Conv2d>() ? node.operands[0].made_by<Pad>() : nullptr;
  if (!pad || pad->mode != Pad::constant) return {};
  const Node& padding = *node.operands[0].node();
  if (!is_filled_with(padding.operands[1], 0) || !padding.guards.empty()) return {};
  if (Dims{pad->before[0], pad->after[0], pad->before[3], pad->after[3]} != Dims(4, 0)) return {};
  Conv2d conv = *node.as<Conv2d>();
  for (int axis : {0, 1}) {
    conv.before[axis] = conv.before[axis] + pad->before[axis + 1];
    conv.after[axis] = conv.after[axis] + pad->after[axis + 1];
  }
  return engine.emit(conv, {padding.operands[0], node.operands[1]});
}

// Maxima stay pools: unlike a reduction, they skip NaN.
Value average_of_whole_image(RuleEngine& engine, const Node& node) {
  const auto* adaptive = node.as<AdaptivePool2d>();
  const auto* pool = node.as<Pool2d>();
  if (!adaptive && !pool) return {};
  if ((pool ? pool->kind : adaptive->kind) != PoolKind::average) return {};
  const Value image = node.operands[0];
  if (node.result().dim(1) != 1 || node.result().dim(2) != 1) return {};
  if (pool && (pool->before != Dims{0, 0} || image.dim(1).upper_bound() > pool->window[0] ||
               image.dim(2).upper_bound() > pool->window[1])) {
    return {};
  }
  return engine.emit(Reduce{Reduce::mean, {1, 2}}, {image});
}

Value adaptive_pool_of_equal_windows(RuleEngine& engine, const Node& node) {
  const auto* adaptive = node.as<AdaptivePool2d>();
  if (!adaptive) return {};
  Ints window;
  for (int axis : {1, 2}) {
    const Dim size = node.operands[0].dim(axis);
    const Dim share = floor_div(size, node.result().dim(axis));
    if (!share.is_constant() || share == 0 || share * node.result().dim(axis) != size) return {};
    window.push_back(share.value());
  }
  return engine.emit(Pool2d{adaptive->kind, window, window}, node.operands);
}

Value pool_of_one_element(RuleEngine& engine, const Node& node) {
  const auto* pool = node.as<Pool2d>();
  if (!pool || pool->window != Ints{1, 1} || pool->strides != Ints{1, 1}) return {};
  const Value image = node.operands[0];
  if (image.shape() != node.result().shape()) return {};
  if (pool->kind == PoolKind::average) return image;
  const double lowest = image.dtype() == DType::f32 ? std::numeric_limits<float>::lowest()
                                                    : std::numeric_limits<double>::lowest();
  return engine.emit(Binary::maximum, image, engine.scalar(image.dtype(), lowest));
}

constexpr RuleEngine::Rule rules[]{
    drop_identity,
    merge_reshapes,
    merge_transposes,
    transpose_of_unit_axes,
    merge_slices,
    flatten_concatenate,
    broadcast_last,
    shrink_constant_operand,
    drop_neutral_operand,
    divide_by_power_of_two,
    square_by_multiplying,
    join_epilogue_across_reshape,
    pad_inside_conv,
    average_of_whole_image,
    adaptive_pool_of_equal_windows,
    pool_of_one_element,
};

}  // namespace

Function simplify(const Function& function) { return RuleEngine::run(function, rules); }

}  // namespace tirc
