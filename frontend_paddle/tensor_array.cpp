#include "frontend_paddle/tensor_array.h"

#include <algorithm>

#include "frontend_paddle/ops/search.h"
#include "ir/ops/scatter.h"

namespace tirc::paddle {
namespace {

Expr elements_of(const Datum& array) {
  if (!array.value) throw invalid("the tensor array is empty");
  return array.value;
}

Dims element_shape(const Datum& array) {
  return dims_between(elements_of(array).shape(), 1, array.value.rank());
}

Expr grown(Expr x, const Dims& shape) {
  Dims after;
  for (int64_t axis = 0; axis < x.rank(); ++axis) after.push_back(shape[axis] - x.dim(axis));
  return reshape(pad(x, Dims(x.rank(), 0), after), shape);
}

// `rows`, grown to hold `row` at `index`.
Expr with_row(Expr rows, Dim index, Expr row) {
  const Expr raised = unsqueeze(row, 0);
  Dims shape{max(rows.dim(0), index + 1)};
  for (int64_t axis = 1; axis < rows.rank(); ++axis)
    shape.push_back(max(rows.dim(axis), raised.dim(axis)));
  Dims firsts(rows.rank(), 0);
  firsts[0] = index;
  return emit(UpdateSlice{firsts, Dims(rows.rank(), 1)}, {grown(rows, shape), raised});
}

// Cuts the padding from `x`, whose axes from `offset` on are an element's, to the sizes of one.
Expr trimmed(Expr x, int64_t offset, const Ints& axes, Expr sizes) {
  for (const int64_t axis : axes)
    x = slice(x, axis + offset, 0, x.builder().read_dims(element(sizes, 0, axis)).at(0));
  return x;
}

// The elements, which must agree in size on each of their ragged `axes`.
Expr agreeing(const Datum& array, const Ints& axes) {
  Expr all = elements_of(array);
  if (axes.empty()) return all;
  const auto extreme = [&](Reduce::Kind kind) {
    return trimmed(all, 1, axes, squeeze(reduce(kind, array.sizes, {0}), {0}));
  };
  return reshape(extreme(Reduce::max), extreme(Reduce::min).shape());  // Guards that they do.
}

}  // namespace

Dim array_length(const Datum& array) { return array.value ? array.value.dim(0) : 0; }

Datum with_ragged_axes(Datum array, const Ints& axes) {
  for (const int64_t axis : axes)
    if (!contains(array.ragged_axes, axis)) array.ragged_axes.push_back(axis);
  std::sort(array.ragged_axes.begin(), array.ragged_axes.end());
  if (!array.sizes && !array.ragged_axes.empty()) {
    const Expr sizes = integers(array.value, element_shape(array));
    array.sizes = broadcast_to(sizes, {array_length(array), sizes.dim(0)});
  }
  return array;
}

Expr array_read(const Datum& array, Expr index) {
  const Expr padded = take(elements_of(array), index, 0);
  return array.sizes ? trimmed(padded, 0, array.ragged_axes, take(array.sizes, index, 0)) : padded;
}

Datum array_write(Datum array, Dim index, Expr element) {
  if (!array.value) array.value = full(scalar_like(element, 0), joined({0}, element.shape()));
  if (element.dtype() != array.value.dtype() || element.rank() + 1 != array.value.rank())
    throw unsupported("a tensor array whose elements differ in dtype or rank");
  Ints differing;
  for (int64_t axis = 0; axis < element.rank(); ++axis)
    if (element.dim(axis) != array.value.dim(axis + 1)) differing.push_back(axis);
  array = with_ragged_axes(array, differing);
  array.value = with_row(array.value, index, element);
  if (array.sizes) array.sizes = with_row(array.sizes, index, shape_of(element));
  return array;
}

Datum array_slice(Datum array, Dim start, Dim end) {
  if (array.value) array.value = slice(array.value, 0, start, end);
  if (array.sizes) array.sizes = slice(array.sizes, 0, start, end);
  return array;
}

Expr array_stack(const Datum& array, int64_t axis) {
  return move_axis(agreeing(array, array.ragged_axes), 0, axis);
}

Expr array_sizes(const Datum& array, int64_t axis) {
  axis = normalize_axis(axis, elements_of(array).rank() - 1);
  if (array.sizes) return element(array.sizes, 1, axis);
  return full(dim_value(array.value, array.value.dim(axis + 1)), {array_length(array)});
}

Expr array_concatenate(const Datum& array, int64_t axis) {
  axis = normalize_axis(axis, elements_of(array).rank() - 1);
  Ints others = array.ragged_axes;
  const bool is_ragged = std::erase(others, axis) > 0;
  const Expr pieces = move_axis(agreeing(array, others), 0, axis);
  Dims shape = pieces.shape();
  shape[axis + 1] = shape[axis] * shape[axis + 1];
  shape.erase(shape.begin() + axis);
  const Expr padded = reshape(pieces, shape);
  if (!is_ragged) return padded;
  const Expr is_real = iota(padded, pieces.dim(axis + 1)) < unsqueeze(array_sizes(array, axis), 1);
  return take(padded, flatten(nonzero(flatten(is_real))), axis);
}

}  // namespace tirc::paddle
