// A value of the old function as a rearrangement of one that the new function has.
#pragma once

#include "ir/ops/axes.h"
#include "ir/passes/support.h"

namespace tirc {

// For each axis of a stored tensor, the logical axis that it holds.
using Order = Ints;
inline constexpr int64_t no_axis = -1;  // An axis of size 1 that the other side lacks.

// The logical axes that `order` lacks have size 1.
struct Layout {
  Value stored;
  Order order;

  static Layout plain(Value value) { return {value, first_integers(value.rank())}; }
  int64_t position(int64_t logical_axis) const;  // Or `no_axis`.
  Dim size(int64_t logical_axis) const;
  // Whether storing it in another order would move no element.
  bool is_stored_as(const Order& other) const;
};

int64_t position_in(const Order& order, int64_t logical_axis);
// Adds the axis, if it is missing, behind the nearest logical axis before it.
void include_axis(Order& order, int64_t logical_axis);

// Its elements, stored in another order. That has all axes whose size is not 1.
Value rearrange(Builder& builder, const Layout& layout, const Order& order);

}  // namespace tirc
