#include "lowering/program/view.h"

#include "lowering/target/target.h"

namespace tirc::lowering {
namespace {

Ints axes_above_one(const Dims& shape) {
  Ints axes;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1) axes.push_back(static_cast<int64_t>(axis));
  }
  return axes;
}

// How many of each list's first axes make up the same count: all of them, if no fewer do.
std::pair<size_t, size_t> first_group(const Dims& from, const Ints& from_axes, const Dims& to,
                                      const Ints& to_axes) {
  Dim from_count = 1;
  for (size_t i = 1; i < from_axes.size(); ++i) {
    from_count = from_count * from[from_axes[i - 1]];
    Dim to_count = 1;
    for (size_t j = 1; j < to_axes.size(); ++j) {
      to_count = to_count * to[to_axes[j - 1]];
      if (from_count == to_count) return {i, j};
    }
  }
  return {from_axes.size(), to_axes.size()};
}

Ints take_first(Ints& axes, size_t count) {
  const auto end = axes.begin() + static_cast<ptrdiff_t>(count);
  Ints taken(axes.begin(), end);
  axes.erase(axes.begin(), end);
  return taken;
}

}  // namespace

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
  for (const int64_t axis : axes_above_one(shape)) {
    if (strides[axis] != other.strides[axis]) return false;
  }
  return buffer == other.buffer && offset == other.offset;
}

std::optional<View> View::reshaped(const Dims& from, const Dims& to) const {
  View result{dtype, buffer, offset, Dims(to.size(), 1)};
  for (const AxisGroup& group : reshape_groups(from, to)) {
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

std::vector<AxisGroup> reshape_groups(const Dims& from, const Dims& to) {
  Ints from_axes = axes_above_one(from);
  Ints to_axes = axes_above_one(to);
  std::vector<AxisGroup> groups;
  while (!from_axes.empty() || !to_axes.empty()) {
    const auto [from_count, to_count] = first_group(from, from_axes, to, to_axes);
    groups.push_back({take_first(from_axes, from_count), take_first(to_axes, to_count)});
  }
  return groups;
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
  const Ints axes = axes_above_one({shape.begin(), shape.end()});
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    const Dim quotient = *axis == axes.front() ? 0 : floor_div(number, shape[*axis]);
    index[*axis] = number - quotient * shape[*axis];
    number = quotient;
  }
  return index;
}

}  // namespace tirc::lowering
