#pragma once

#include <optional>

#include "lowering/program/expr.h"

namespace tirc::lowering {

// Where a tensor's elements are. Its shape is its value's.
struct View {
  DType dtype = DType::f32;
  BufferId buffer = scratch_buffer;
  Dim offset;
  Dims strides;
  int64_t ring_rows = 0;  // When set, axis 1 wraps around after so many.

  static View dense(BufferId buffer, const TensorType& type);

  Place at(const Dims& index) const;
  View from(const Dims& origin) const { return {dtype, buffer, at(origin).offset, strides}; }
  bool is_dense(const Dims& shape) const;
  bool same_elements(const View& other, const Dims& shape) const;
  std::optional<View> reshaped(const Dims& from, const Dims& to) const;  // If no copy is needed.
};

// A pitch for rows of so many elements that keeps them out of each other's cache sets.
Dim spread_pitch(Dim elements, DType dtype);

Dim size_bytes(const TensorType& type);

// The position of the element with this row-major number.
Dims unravel(Dim number, std::span<const Dim> shape);

}  // namespace tirc::lowering
