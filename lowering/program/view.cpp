#include "lowering/program/view.h"

#include "ir/ops/axes.h"
#include "lowering/target/target.h"

namespace tirc::lowering {

View View::dense(BufferId buffer, const TensorType& type) {
  const Dims& shape = type.shape;
  Dims strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis > 1; --axis)
    strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
  return {type.dtype, buffer, 0, strides};
}

Place View::at(const Dims& index) const {
  Dim position = offset;
  for (size_t axis = 0; axis < index.size(); ++axis) {
    const bool wraps = axis == 1 && ring_rows != 0;
    position = position + (wraps ? floor_mod(index[axis], ring_rows) : index[axis]) * strides[axis];
  }
  return {dtype, buffer, position};
}

bool View::is_dense(const Dims& shape) const {
  return same_elements({dtype, buffer, offset, dense(buffer, {dtype, shape}).strides}, shape);
}

bool View::same_elements(const View& other, const Dims& shape) const {
  for (const int64_t axis : sized_axes(shape)) {
    if (strides[axis] != other.strides[axis]) return false;
  }
  return buffer == other.buffer && offset == other.offset;
}

std::optional<View> View::reshaped(const Dims& from, const Dims& to) const {
  View result{dtype, buffer, offset, Dims(to.size(), 1)};
  for (const AxisGroup& group : group_axes(from, to)) {
    for (size_t i = 1; i < group.from.size(); ++i) {
      const int64_t axis = group.from[i];
      if (strides[group.from[i - 1]] != strides[axis] * from[axis]) return std::nullopt;
    }
    Dim stride = group.from.empty() ? 1 : strides[group.from.back()];
    for (auto axis = group.to.rbegin(); axis != group.to.rend(); ++axis) {
      result.strides[*axis] = stride;
      stride = stride * to[*axis];
    }
  }
  return result;
}

Dim spread_pitch(Dim elements, DType dtype) {
  const int64_t line = line_elements(dtype);
  return elements.is_constant() && elements.value() % (16 * line) == 0 ? elements + line : elements;
}

Dim size_bytes(const TensorType& type) {
  return type.element_count() * tirc::size_bytes(type.dtype);
}

// Written with quotients alone, so that they cancel again in the offset of a dense view.
Dims unravel(Dim number, std::span<const Dim> shape) {
  Dims index(shape.size(), 0);
  const Ints axes = sized_axes({shape.begin(), shape.end()});
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    const Dim quotient = *axis == axes.front() ? 0 : floor_div(number, shape[*axis]);
    index[*axis] = number - quotient * shape[*axis];
    number = quotient;
  }
  return index;
}

}  // namespace tirc::lowering
