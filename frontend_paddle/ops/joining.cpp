#include <utility>

#include "frontend_paddle/ops/families.h"
#include "ir/ops/movement.h"

namespace tirc::paddle {
namespace {

Expr convert_concat(Call& op) {
  Exprs pieces = op.inputs();
  // Older programs join scalars, which were vectors to them.
  for (Expr& piece : pieces) piece = to_rank(piece, 1);
  const Expr axis = op.scalar("axis", DType::i64, 0);
  return pieces.size() == 1 ? pieces[0] : emit_dynamic(Concatenate{}, pieces, {axis});
}

Expr convert_stack(Call& op) {
  Exprs pieces = op.inputs();
  const int64_t rank = pieces[0].rank();
  return stack(pieces, op.axis("axis", rank + 1, 0));
}

// One section may be -1, for the rest.
Dims section_sizes(Call& op, Dim total) {
  Dims sizes = op.dims("sections");
  if (const int64_t count = op.integer("num", 0); count > 0) {
    if (std::cmp_not_equal(count, op.result_count(0)))
      throw invalid("it makes {} tensors, but names {}", count, op.result_count(0));
    sizes.assign(count, floor_div(total, count));
  }
  Dim rest = total;
  for (const Dim size : sizes) rest = rest - max(size, 0);
  for (Dim& size : sizes) size = if_negative(size, rest, size);
  return sizes;
}

void convert_split(Call& op) {
  const int64_t axis = op.axis("axis", op.input().rank(), 0);
  const Dims sizes = section_sizes(op, op.input().dim(axis));
  Dims shape = op.input().shape();
  shape[axis] = 0;
  for (const Dim size : sizes) shape[axis] = shape[axis] + size;
  const Expr x = reshape(op.input(), shape);  // Guards that the sections add up.
  Exprs pieces;
  Dim start = 0;
  for (const Dim size : sizes) {
    shape[axis] = size;
    pieces.push_back(reshape(slice(x, axis, start, start + size), shape));
    start = start + size;
  }
  op.bind(0, pieces);
}

void convert_unstack(Call& op) {
  const int64_t axis = op.axis("axis", op.input().rank(), 0);
  const auto count = static_cast<int64_t>(op.result_count(0));
  Dims shape = op.input().shape();
  shape[axis] = count;
  const Expr x = reshape(op.input(), shape);  // Guards the count.
  Exprs pieces;
  for (int64_t i = 0; i < count; ++i) pieces.push_back(element(x, axis, i));
  op.bind(0, pieces);
}

// The same columns of each matrix.
Exprs partial_columns(Call& op) {
  const int64_t start = op.integer("start_index", 0), length = op.integer("length", -1);
  Exprs pieces = op.inputs();
  for (Expr& piece : pieces) {
    const Dim first = start < 0 ? piece.dim(1) + start : start;
    piece = slice(piece, 1, first, length < 0 ? far_end : first + length);
  }
  return pieces;
}

Expr convert_partial_sum(Call& op) {
  return squeeze(reduce(Reduce::sum, stack(partial_columns(op), 0), {0}), {0});
}

}  // namespace

Converters joining_converters() {
  constexpr auto constant_axis = "The axis is constant.";
  return {
      {"concat", "concat", "X axis:AxisTensor|axis -> Out", convert_concat},
      {"partial_concat", "partial_concat", "X -> Out",
       [](Call& op) { return concatenate(partial_columns(op), 1); }},
      {"partial_sum", "partial_sum", "X -> Out", convert_partial_sum},
      {"split", "split", "X sections:SectionsTensorList|sections axis:AxisTensor|axis -> Out",
       convert_split, "", constant_axis},
      {"split_with_num", "", "X Axis -> Out", convert_split, "", constant_axis},
      {"stack", "stack", "X -> Y", convert_stack},
      {"unbind", "unbind", "X -> Out", convert_unstack},
      {"unstack", "unstack", "X -> Y", convert_unstack, "num"},
  };
}

}  // namespace tirc::paddle
