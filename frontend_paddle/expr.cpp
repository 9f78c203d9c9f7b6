#include "frontend_paddle/expr.h"

#include <algorithm>
#include <numeric>

#include "ir/ops/creation.h"
#include "ir/ops/gather.h"
#include "ir/ops/movement.h"
#include "ir/ops/product.h"

namespace tirc::paddle {
namespace {

Values values_of(const Exprs& exprs) { return {exprs.begin(), exprs.end()}; }

Expr first_of(const Exprs& operands) {
  if (operands.empty()) throw invalid("expected at least one tensor");
  return operands[0];
}

}  // namespace

Expr Term::beside(Expr other) const { return tensor ? tensor : scalar_like(other, number); }

Expr emit(const Op& op, const Exprs& operands) { return emit_many(op, operands).at(0); }

Exprs emit_many(const Op& op, const Exprs& operands) {
  Builder& builder = first_of(operands).builder();
  Exprs results;
  for (const Value result : builder.call_many(op, values_of(operands)))
    results.emplace_back(builder, result);
  return results;
}

Expr emit_dynamic(const Op& op, const Exprs& operands, const Exprs& attributes) {
  Builder& builder = first_of(attributes).builder();
  return {builder, builder.call_dynamic(op, values_of(operands), values_of(attributes))};
}

Expr scalar_like(Expr x, double value) { return x.sibling(x.builder().scalar(x.dtype(), value)); }

Expr integers(Expr any, const Dims& values) { return any.sibling(any.builder().integers(values)); }

Expr dim_value(Expr any, Dim value, DType dtype) {
  return cast(any.sibling(any.builder().integer(value)), dtype);
}

Expr iota(Expr any, Dim count) {
  return emit(Arange{count}, {dim_value(any, 0), dim_value(any, 1)});
}

Expr shape_of(Expr x) { return emit(ShapeOf{}, {x}); }

Expr full(Expr scalar, const Dims& shape) {
  return shape.empty() ? scalar : emit(Full{shape}, {scalar});
}

Expr unary(Unary::Kind kind, Expr x) { return emit(Unary{kind}, {x}); }

Expr binary(Binary::Kind kind, Term a, Term b) {
  return emit(Binary{kind}, {a.beside(b.tensor), b.beside(a.tensor)});
}

Expr select(Expr condition, Term then, Term otherwise) {
  return emit(Select{}, {condition, then.beside(otherwise.tensor), otherwise.beside(then.tensor)});
}

Expr cast(Expr x, DType dtype) { return x.dtype() == dtype ? x : emit(Cast{dtype}, {x}); }

Expr reshape(Expr x, const Dims& shape) {
  return x.shape() == shape ? x : emit(Reshape{shape}, {x});
}

Expr flatten(Expr x) { return reshape(x, {x.element_count()}); }

Expr unsqueeze(Expr x, int64_t axis) {
  Dims shape = x.shape();
  shape.insert(shape.begin() + normalize_axis(axis, x.rank() + 1), 1);
  return reshape(x, shape);
}

Expr squeeze(Expr x, const Ints& axes) {
  Dims shape;
  for (int64_t axis = 0; axis < x.rank(); ++axis)
    if (!contains(axes, axis)) shape.push_back(x.dim(axis));
  return reshape(x, shape);
}

Expr to_rank(Expr x, int64_t rank) {
  return rank <= x.rank() ? x : reshape(x, joined(Dims(rank - x.rank(), 1), x.shape()));
}

Expr along_axis(Expr x, int64_t axis, int64_t rank) {
  Dims shape(rank - normalize_axis(axis, rank), 1);
  shape[0] = x.element_count();
  return reshape(x, shape);
}

Expr transpose(Expr x, const Ints& axes) {
  return axes == axis_range(0, x.rank()) ? x : emit(Transpose{axes}, {x});
}

Expr move_axis(Expr x, int64_t from, int64_t to) {
  Ints axes = axis_range(0, x.rank());
  from = normalize_axis(from, x.rank());
  axes.erase(axes.begin() + from);
  axes.insert(axes.begin() + normalize_axis(to, x.rank()), from);
  return transpose(x, axes);
}

Expr broadcast_to(Expr x, const Dims& shape) {
  return x.shape() == shape ? x : emit(BroadcastTo{shape}, {x});
}

Exprs broadcast_together(Exprs tensors) {
  Dims shape;
  Inference rule({});  // Its guards are those of the broadcasts below.
  for (const Expr& tensor : tensors) shape = rule.broadcast(shape, tensor.shape());
  for (Expr& tensor : tensors) tensor = broadcast_to(tensor, shape);
  return tensors;
}

Expr slice(Expr x, int64_t axis, Dim start, Dim end, Dim step) {
  if (start == 0 && end == x.dim(axis) && step == 1) return x;
  return emit(Slice{{axis}, {start}, {end}, {step}}, {x});
}

Expr element(Expr x, int64_t axis, Dim position) {
  return squeeze(slice(x, axis, position, position + 1), {axis});
}

Expr concatenate(const Exprs& pieces, int64_t axis) {
  return pieces.size() == 1 ? pieces[0] : emit(Concatenate{axis}, pieces);
}

Expr stack(const Exprs& pieces, int64_t axis) {
  Exprs raised;
  for (const Expr& piece : pieces) raised.push_back(unsqueeze(piece, axis));
  return concatenate(raised, axis);
}

Expr pad(Expr x, const Dims& before, const Dims& after, Term value) {
  const Dims none(x.rank(), 0);
  if (before == none && after == none) return x;
  return emit(Pad{before, after}, {x, value.beside(x)});
}

Expr take(Expr x, Expr indices, int64_t axis) { return emit(Take{axis}, {x, indices}); }

Expr without_wrapping(Expr indices, Dim size) {
  return select(indices < 0, indices - dim_value(indices, size, indices.dtype()), indices);
}

Expr leading_rows(Expr x, Expr count) {
  return emit_dynamic(Slice{{0}}, {x}, {integers(x, {0}), flatten(count), integers(x, {1})});
}

Expr reduce(Reduce::Kind kind, Expr x, Ints axes) {
  std::sort(axes.begin(), axes.end());
  axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
  return axes.empty() ? x : emit(Reduce{kind, axes}, {x});
}

Expr matmul(Expr a, Expr b) { return emit(Matmul{}, {a, b}); }

int64_t normalize_axis(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank)
    throw invalid("axis {} is out of range for rank {}", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

Ints normalize_axes(Ints axes, int64_t rank) {
  for (int64_t& axis : axes) axis = normalize_axis(axis, rank);
  return axes;
}

Ints axis_range(int64_t first, int64_t end) {
  Ints axes(std::max<int64_t>(end - first, 0));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Dims dims_between(const Dims& shape, int64_t first, int64_t end) {
  if (first < 0 || first > end || end > std::ssize(shape))
    throw invalid("the shape {} has no axes from {} to {}", to_string(shape), first, end);
  return {shape.begin() + first, shape.begin() + end};
}

Dim size_between(Expr x, int64_t first, int64_t end) {
  return product(dims_between(x.shape(), first, end));
}

Dims joined(Dims a, const Dims& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

bool contains(const Ints& values, int64_t value) {
  return std::find(values.begin(), values.end(), value) != values.end();
}

void expect_rank(Expr x, int64_t rank, std::string_view what) {
  if (x.rank() != rank)
    throw invalid("expected {} of rank {}, got {}", what, rank, to_string(x.type()));
}

}  // namespace tirc::paddle
