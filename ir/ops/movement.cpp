// Reshape and broadcast_to are in reshape.cpp, and slice is in slice.cpp.
#include "ir/ops/movement.h"

#include <algorithm>

#include "ir/dim_node.h"
#include "ir/ops/axes.h"
#include "ir/ops/checks.h"
#include "ir/ops/loops.h"

namespace tirc {
namespace {

int64_t padded_source(Pad::Mode mode, int64_t position, int64_t size) {
  if (mode == Pad::edge) return std::clamp<int64_t>(position, 0, size - 1);
  if (mode == Pad::wrap) return (position % size + size) % size;
  return position < size ? std::abs(position) : 2 * (size - 1) - position;
}

}  // namespace

Types Transpose::infer(Inference& in) const {
  in.expect_operands(1);
  expect_count(axes.size(), in[0].shape.size(), "axes");
  expect_distinct_axes(axes, in[0]);
  Dims shape;
  for (const int64_t axis : axes) shape.push_back(in[0].shape[axis]);
  return {{in[0].dtype, shape}};
}

void Transpose::evaluate(const Tensors& in, Tensors& out) const {
  out[0] = transposed(in[0], axes);
}

std::optional<int64_t> Concatenate::known_axis(int64_t rank) const {
  if (!axis.is_constant()) return std::nullopt;
  return axis.value() < 0 ? axis.value() + rank : axis.value();
}

Types Concatenate::infer(Inference& in) const {
  TensorType result = in[0];
  const int64_t rank = result.rank();
  expect_min_rank(result, 1, "a piece");
  in.require(min(axis + rank, rank - 1 - axis), "the axis must be from {} to {}, but is {}",
             {-rank, rank - 1, axis});
  const Dim joined = rank == 1 ? 0 : if_negative(axis, axis + rank, axis);
  for (size_t i = 1; i < in.operands().size(); ++i) {
    expect_dtype(in[i].dtype, result.dtype, "every piece, like the first,");
    expect_rank(in[i], rank, "every piece, like the first,");
    for (int64_t d = 0; d < rank; ++d) {
      Dim& common = result.shape[d];
      const Dim size = in[i].shape[d];
      if (size == common || joined == d) continue;
      const std::string what = fmt::format("the pieces' sizes on axis {}", d);
      if (joined.is_constant()) {
        common = in.equal(common, size, what);
      } else {
        in.equal(common, if_equal(joined, d, common, size), what);
      }
    }
  }
  for (int64_t d = 0; d < rank; ++d) {
    if (joined.is_constant() && joined != d) continue;
    Dims sizes;
    for (const TensorType& piece : in.operands()) sizes.push_back(piece.shape[d]);
    result.shape[d] = if_equal(joined, d, sum(sizes), result.shape[d]);
  }
  return {result};
}

void Concatenate::evaluate(const Tensors& in, Tensors& out) const {
  const int64_t joined = *known_axis(out[0].rank());
  View target(out[0]);
  for (const Tensor& piece : in) {
    copy_elements(piece.shape(), piece, target);
    target.offset += piece.shape()[joined] * target.strides[joined];
  }
}

Types Tile::infer(Inference& in) const {
  in.expect_operands(1);
  expect_count(repeats.size(), in[0].shape.size(), "repeats");
  require_at_least(in, repeats, 0, "a number of repeats");
  TensorType result = in[0];
  for (size_t axis = 0; axis < repeats.size(); ++axis) {
    result.shape[axis] = result.shape[axis] * repeats[axis];
  }
  return {result};
}

void Tile::evaluate(const Tensors& in, Tensors& out) const {
  const Ints dense = dense_strides(in[0].shape());
  Ints shape;
  Ints strides;
  for (size_t axis = 0; axis < repeats.size(); ++axis) {
    shape.insert(shape.end(), {repeats[axis].value(), in[0].shape()[axis]});
    strides.insert(strides.end(), {0, dense[axis]});
  }
  copy_elements(shape, {in[0], strides}, {out[0], dense_strides(shape)});
}

Types Pad::infer(Inference& in) const {
  in.expect_operands(2);
  TensorType result = in[0];
  require_type(in, in[1], {result.dtype, {}}, "the value to pad with");
  for (const Dims* amounts : {&before, &after}) {
    expect_count(amounts->size(), result.shape.size(), "amounts of padding");
    require_at_least(in, *amounts, 0, "the padding");
  }
  for (int64_t axis = 0; axis < result.rank(); ++axis) {
    const Dim size = result.shape[axis];
    const Dim most = max(before[axis], after[axis]);
    if (mode == reflect) {
      in.require(max(size - 1, 0) - most,
                 "reflected padding on axis {} must be below the size {}, but is {}",
                 {axis, size, most});
    } else if (mode != constant) {
      in.require(if_equal(most, 0, 0, size - 1), "axis {} has no element to pad with", {axis});
    }
    result.shape[axis] = before[axis] + size + after[axis];
  }
  return {result};
}

void Pad::evaluate(const Tensors& in, Tensors& out) const {
  Tensor x = in[0];
  if (mode == constant) {
    copy_elements(out[0].shape(), {in[1], Ints(x.rank(), 0)}, out[0]);
    return copy_elements(x.shape(), x, View::strided(out[0], constants(before), Ints(x.rank(), 1)));
  }
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const int64_t size = x.shape()[axis];
    if (out[0].shape()[axis] == size) continue;
    Ints positions;
    for (int64_t i = -before[axis].value(); i < size + after[axis].value(); ++i) {
      positions.push_back(padded_source(mode, i, size));
    }
    x = taken(x, axis, positions);
  }
  out[0] = x;
}

Types DepthToSpace::infer(Inference& in) const {
  in.expect_operands(1);
  expect_rank(in[0], 4, "the image");
  expect_positive_pair({rows, columns}, "the block's sizes");
  const Dims& x = in[0].shape;
  const int64_t block = rows * columns;
  in.require(-floor_mod(x[3], block), "the channels must be a multiple of {}, but are {}",
             {block, x[3]});
  return {{in[0].dtype, {x[0], x[1] * rows, x[2] * columns, floor_div(x[3], block)}}};
}

void DepthToSpace::evaluate(const Tensors& in, Tensors& out) const {
  const Ints& x = in[0].shape();
  const Tensor blocks = in[0].reshaped({x[0], x[1], x[2], rows, columns, out[0].shape()[3]});
  out[0] = transposed(blocks, {0, 1, 3, 2, 4, 5}).reshaped(out[0].shape());
}

AxisUse axes_of(const Transpose& op, const Node&) {
  AxisUse use;
  for (int64_t axis = 0; axis < std::ssize(op.axes); ++axis) {
    if (op.axes[axis] != axis) use.worked.push_back(axis);
  }
  return use;
}

AxisUse axes_of(const Concatenate& op, const Node& node) {
  AxisUse use{.aligned_operands = node.operands.size()};
  const std::optional<int64_t> known = op.known_axis(node.result().rank());
  for (int64_t axis = 0; axis < node.result().rank(); ++axis) {
    if (axis == known.value_or(axis)) use.worked.push_back(axis);
  }
  if (known) {
    use.reordered = [](const Op&, const Reordering& to) -> std::optional<Op> {
      return Concatenate{to.worked[0]};
    };
  }
  return use;
}

AxisUse axes_of(const Tile& op, const Node&) {
  return {sized_axes(op.repeats), [](const Op& tile, const Reordering& to) -> std::optional<Op> {
            return Tile{to.of(tile.as<Tile>()->repeats, 1)};
          }};
}

AxisUse axes_of(const Pad& op, const Node&) {
  AxisUse use{{}, [](const Op& any, const Reordering& to) -> std::optional<Op> {
                const Pad& pad = *any.as<Pad>();
                return Pad{to.of(pad.before, 0), to.of(pad.after, 0), pad.mode};
              }};
  for (int64_t axis = 0; axis < std::ssize(op.before); ++axis) {
    if (op.before[axis] != 0 || op.after[axis] != 0) use.worked.push_back(axis);
  }
  return use;
}

AxisUse axes_of(const DepthToSpace&, const Node&) { return {{1, 2, 3}}; }

}  // namespace tirc
