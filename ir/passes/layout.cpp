#include "ir/passes/layout.h"

#include <algorithm>

#include "ir/ops/movement.h"

namespace tirc {
namespace {

// Where the axes of `order` that have a size are stored.
Ints sized_positions(const Layout& layout, const Order& order) {
  Ints positions;
  for (int64_t axis : order) {
    if (layout.size(axis) != 1) positions.push_back(layout.position(axis));
  }
  return positions;
}

}  // namespace

int64_t position_in(const Order& order, int64_t logical_axis) {
  const auto found = std::find(order.begin(), order.end(), logical_axis);
  return logical_axis == no_axis || found == order.end() ? no_axis : found - order.begin();
}

int64_t Layout::position(int64_t logical_axis) const { return position_in(order, logical_axis); }

Dim Layout::size(int64_t logical_axis) const {
  const int64_t axis = position(logical_axis);
  return axis == no_axis ? 1 : stored.dim(axis);
}

bool Layout::is_stored_as(const Order& other) const {
  const Ints positions = sized_positions(*this, other);
  return std::is_sorted(positions.begin(), positions.end());
}

void include_axis(Order& order, int64_t logical_axis) {
  if (position_in(order, logical_axis) != no_axis) return;
  int64_t before = logical_axis - 1;
  while (before >= 0 && position_in(order, before) == no_axis) --before;
  order.insert(order.begin() + (position_in(order, before) + 1), logical_axis);
}

Value rearrange(Builder& builder, const Layout& layout, const Order& order) {
  Dims shape;
  for (int64_t axis : order) shape.push_back(layout.size(axis));
  Value value = layout.stored;
  if (!layout.is_stored_as(order)) {
    // Unit axes go where the result has them, which spares the reshape when the ranks agree.
    const Ints sized = sized_positions(layout, order);
    Ints units = first_integers(value.rank());
    std::erase_if(units, [&](int64_t axis) { return value.dim(axis) != 1; });
    Ints axes;
    auto unit = units.begin();
    auto next = sized.begin();
    for (Dim size : shape) {
      if (size != 1 || unit != units.end()) axes.push_back(size != 1 ? *next++ : *unit++);
    }
    axes.insert(axes.begin(), unit, units.end());
    value = builder.call(Transpose{axes}, {value});
  }
  return value.shape() == shape ? value : builder.call(Reshape{shape}, {value});
}

}  // namespace tirc
