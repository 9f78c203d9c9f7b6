// The elements of ops that move or make data.
#include "ir/ops/axes.h"
#include "ir/ops/creation.h"
#include "ir/ops/gather.h"
#include "ir/ops/movement.h"
#include "ir/ops/resize.h"
#include "lowering/plan/draft.h"

namespace tirc::lowering {
namespace {

Expr pick(const Dims& values, Dim position) {
  if (values.empty()) return expr::index(0);
  Dim value = values.back();
  for (auto i = static_cast<int64_t>(values.size()) - 2; i >= 0; --i)
    value = if_negative(position - i - 1, values[i], value);
  return expr::index(value);
}

Expr is_less(Dim a, Dim b) { return expr::binary(Binary::less, expr::index(a), expr::index(b)); }

Expr linspace(Draft& draft, const Node& node, Dim count, Dim i) {
  const auto real = [](Dim dim) { return expr::cast(DType::f64, expr::index(dim)); };
  const Expr start = draft.element(node.operands[0], {});
  const Expr stop = draft.element(node.operands[1], {});
  const Expr step = expr::cast(DType::f64, stop - start) / real(count - 1);
  const Expr value =
      expr::select(is_less(i, floor_div(count, 2)), expr::cast(DType::f64, start) + step * real(i),
                   expr::cast(DType::f64, stop) - step * real(count - 1 - i));
  return expr::select(is_less(count, 2), start, expr::cast(start->dtype, value));
}

Expr created_element(Draft& draft, const Node& node, const Dims& index) {
  const Op& op = node.op;
  const DType dtype = node.result().dtype();
  if (op.as<ShapeOf>() != nullptr) return pick(node.operands[0].shape(), index[0]);
  if (const auto* dims = op.as<FromDims>()) return pick(dims->values, index[0]);
  if (op.as<Zeros>() != nullptr) return expr::number(dtype, 0);
  if (op.as<Ones>() != nullptr) return expr::number(dtype, 1);
  if (op.as<Full>() != nullptr) return draft.element(node.operands[0], {});
  if (op.as<Eye>() != nullptr) {
    return expr::cast(dtype,
                      expr::binary(Binary::equal, expr::index(index[0]), expr::index(index[1])));
  }
  if (op.as<Arange>() != nullptr) {
    return draft.element(node.operands[0], {}) +
           expr::cast(dtype, expr::index(index[0])) * draft.element(node.operands[1], {});
  }
  if (const auto* spaced = op.as<Linspace>()) return linspace(draft, node, spaced->count, index[0]);
  return nullptr;
}

Dims reshape_index(const Dims& index, const Dims& from, const Dims& to) {
  Dims source(from.size(), 0);
  for (const AxisGroup& group : group_axes(from, to)) {
    Dim number = 0;
    for (const int64_t axis : group.to) number = number * to[axis] + index[axis];
    Dims sizes;
    for (const int64_t axis : group.from) sizes.push_back(from[axis]);
    const Dims digits = unravel(number, sizes);
    for (size_t i = 0; i < digits.size(); ++i) source[group.from[i]] = digits[i];
  }
  return source;
}

Dim padded_position(Pad::Mode mode, Dim position, Dim size) {
  if (mode == Pad::wrap) return floor_mod(position, size);
  if (mode == Pad::edge) return min(max(position, 0), size - 1);
  const Dim reflected = max(position, -position);
  return min(reflected, 2 * (size - 1) - reflected);
}

// The position in the first operand that a result position copies.
std::optional<Dims> moved_index(const Node& node, const Dims& index) {
  const Op& op = node.op;
  const Dims& from = node.operands[0].shape();
  const Dims& to = node.result().shape();
  if (op.as<Reshape>() != nullptr) return reshape_index(index, from, to);
  if (op.as<BroadcastTo>() != nullptr) return broadcast_index(index, to, from);
  if (const auto* blocks = op.as<DepthToSpace>()) {
    const Dim row = floor_mod(index[1], blocks->rows);
    const Dim column = floor_mod(index[2], blocks->columns);
    return Dims{index[0], floor_div(index[1], blocks->rows), floor_div(index[2], blocks->columns),
                (row * blocks->columns + column) * to[3] + index[3]};
  }
  Dims source = index;
  if (const auto* transpose = op.as<Transpose>()) {
    for (size_t axis = 0; axis < to.size(); ++axis) source[transpose->axes[axis]] = index[axis];
  } else if (const auto* slice = op.as<Slice>()) {
    const std::vector<Slice::Range> ranges = slice->ranges(from);
    for (size_t axis = 0; axis < to.size(); ++axis)
      source[axis] = ranges[axis].first + index[axis] * ranges[axis].step;
  } else if (op.as<Tile>() != nullptr) {
    for (size_t axis = 0; axis < to.size(); ++axis) {
      if (from[axis] != to[axis]) source[axis] = floor_mod(index[axis], from[axis]);
    }
  } else if (const auto* pad = op.as<Pad>()) {
    for (size_t axis = 0; axis < to.size(); ++axis) {
      if (from[axis] != to[axis])
        source[axis] = padded_position(pad->mode, index[axis] - pad->before[axis], from[axis]);
    }
  } else {
    return std::nullopt;
  }
  return source;
}

// The element of `x` at `index`, whose entries from `first_axis` on are read from `positions`.
Expr gathered(Draft& draft, Value x, Dims index, int64_t first_axis,
              const std::vector<Expr>& positions) {
  const auto count = static_cast<int64_t>(positions.size());
  for (int64_t axis = first_axis; axis < first_axis + count; ++axis)
    index[axis] = draft.new_index(x.dim(axis));
  Expr result = draft.element(x, index);
  for (int64_t axis = first_axis; axis < first_axis + count; ++axis)
    result =
        expr::bind(index[axis], expr::checked(positions[axis - first_axis], x.dim(axis)), result);
  return result;
}

Expr gathered_element(Draft& draft, const Node& node, const Dims& index) {
  const Value x = node.operands[0];
  const Value indices = node.operands.back();
  if (const auto* take = node.op.as<Take>()) {
    const auto first = index.begin() + take->axis;
    Dims source(index.begin(), first);
    source.emplace_back();
    source.insert(source.end(), first + indices.rank(), index.end());
    return gathered(draft, x, source, take->axis,
                    {draft.element(indices, {first, first + indices.rank()})});
  }
  if (const auto* take = node.op.as<TakeAlongAxis>())
    return gathered(draft, x, index, take->axis, {draft.element(indices, index)});
  if (node.op.as<GatherNd>() == nullptr)
    throw std::logic_error("no lowering for " + std::string(node.op.name()));
  const auto rest = index.begin() + indices.rank() - 1;
  std::vector<Expr> positions;
  for (int64_t k = 0; k < indices.dim(-1).value(); ++k) {
    Dims row(index.begin(), rest);
    row.emplace_back(k);
    positions.push_back(draft.element(indices, row));
  }
  Dims source(positions.size());
  source.insert(source.end(), rest, index.end());
  return gathered(draft, x, source, 0, positions);
}

}  // namespace

Expr injective_element(Draft& draft, const Node& node, const Dims& index) {
  if (Expr created = created_element(draft, node, index)) return created;
  if (node.op.as<Resize>() != nullptr) return resize_element(draft, node, index);
  if (const auto source = moved_index(node, index)) return draft.element(node.operands[0], *source);
  return gathered_element(draft, node, index);
}

}  // namespace tirc::lowering
