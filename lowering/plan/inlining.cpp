#include "lowering/plan/inlining.h"

#include "ir/ops/movement.h"
#include "ir/ops/scatter.h"

namespace tirc::lowering {
namespace {

// Each piece starts at the sum of the sizes before it, so planning many takes quadratic time. The
// extern kernel joins those.
constexpr size_t most_pieces = 128;
constexpr size_t most_open_sizes = 16;

// The boxes of `shape` that lie around a hole, from `source` at the same positions.
Pieces around(const Piece& hole, Dims shape, Value source) {
  Pieces pieces;
  Dims origin(shape.size(), 0);
  const auto add = [&](size_t axis, Dim begin, Dim end) {
    origin[axis] = begin;
    shape[axis] = end - begin;
    pieces.push_back({origin, shape, source, source.rank() == 0 ? Dims{} : origin});
  };
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const Dim size = shape[axis];
    const Dim hole_end = hole.origin[axis] + hole.shape[axis];
    if (hole.origin[axis] != 0) add(axis, 0, hole.origin[axis]);
    if (hole_end != size) add(axis, hole_end, size);
    origin[axis] = hole.origin[axis];
    shape[axis] = hole.shape[axis];
  }
  return pieces;
}

Piece whole(Value source, Dims origin) {
  return {std::move(origin), source.shape(), source, Dims(source.rank(), 0), true};
}

std::optional<Pieces> pieces(const Concatenate& op, const Node& node) {
  const Value result = node.result();
  const std::optional<int64_t> axis = op.known_axis(result.rank());
  if (!axis || node.operands.size() > most_pieces ||
      symbols_in(result.dim(*axis)).size() > most_open_sizes)
    return std::nullopt;
  Pieces pieces;
  Dims origin(result.rank(), 0);
  for (size_t i = 0; i < node.operands.size() - (node.dynamic ? 1 : 0); ++i) {
    Piece& piece = pieces.emplace_back(whole(node.operands[i], origin));
    // Guards make the other sizes equal; the result's spelling of them lets loops merge.
    piece.shape = result.shape();
    piece.shape[*axis] = node.operands[i].dim(*axis);
    origin[*axis] = origin[*axis] + piece.shape[*axis];
  }
  return pieces;
}

std::optional<Pieces> pieces(const Pad& op, const Node& node) {
  if (op.mode != Pad::constant) return std::nullopt;
  const Piece inside = whole(node.operands[0], op.before);
  Pieces pieces = around(inside, node.result().shape(), node.operands[1]);
  pieces.push_back(inside);
  return pieces;
}

std::optional<Pieces> pieces(const UpdateSlice& op, const Node& node) {
  if (op.steps != Dims(op.steps.size(), 1)) return std::nullopt;
  const Piece update = whole(node.operands[1], op.firsts);
  // An empty update may stand anywhere, so the boxes around it could leave the result.
  if (update.source.type().element_count().lower_bound() < 1) return std::nullopt;
  Pieces pieces = around(update, node.result().shape(), node.operands[0]);
  pieces.push_back(update);
  return pieces;
}

}  // namespace

Dims Piece::source_index(const Dims& result_index) const {
  Dims index = source_origin;
  for (size_t axis = 0; axis < index.size(); ++axis)
    index[axis] = index[axis] + result_index[axis] - origin[axis];
  return index;
}

std::optional<Pieces> pieces_of(const Node& node) {
  if (const auto* op = node.op.as<Concatenate>()) return pieces(*op, node);
  if (const auto* op = node.op.as<Pad>()) return pieces(*op, node);
  if (const auto* op = node.op.as<UpdateSlice>()) return pieces(*op, node);
  return std::nullopt;
}

}  // namespace tirc::lowering
