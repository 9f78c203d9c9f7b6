// What an op does along each axis, for the layout pass and the planner. An op that keeps its first
// operand's axes states this beside its definition, as
//
//   AxisUse axes_of(const Softmax& op, const Node& node);
//
// and is named in the list in axes.cpp.
#pragma once

#include "ir/function.h"

namespace tirc {

// Operands that are stored with their axes in another order.
struct Reordering {
  Ints order;   // For each stored axis the op's own, or a negative number for a new one of size 1.
  Ints worked;  // Where the op's worked axes are now.
  Dims shape;   // The result's, in the op's own order.

  Dims of(const Dims& dims, Dim for_new_axes) const;
};

struct AxisUse {
  // The axes along which the op moves or combines elements. Along any other, slice i of the result
  // follows from slice i of the aligned operands alone.
  Ints worked;
  // Makes the same op for reordered operands, if there is one. Null when there never is.
  std::optional<Op> (*reordered)(const Op& op, const Reordering& to) = nullptr;
  size_t aligned_operands = 1;  // So many of the first have the result's axes, as broadcast.
  bool whole_lines = false;     // Each element needs its whole line along the one worked axis.
  bool only_last = false;       // The op can work along no axis but the last.
};

std::optional<AxisUse> axis_use(const Node& node);

// Two common values of `reordered`.
std::optional<Op> unchanged(const Op& op, const Reordering& to);
template <class T>
std::optional<Op> with_new_axis(const Op& op, const Reordering& to) {
  T result = *op.as<T>();
  result.axis = to.worked[0];
  return result;
}

// Axes of a reshape's operand and of its result that hold the same elements. None has size 1.
struct AxisGroup {
  Ints from;
  Ints to;
};
std::vector<AxisGroup> group_axes(const Dims& from, const Dims& to);
Ints sized_axes(const Dims& shape);  // Those whose size is not 1.

}  // namespace tirc
