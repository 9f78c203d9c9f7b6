// The planner's updates in place. An array that grows has room to spare, which doubles when it runs
// out, so that an element is copied about once however long the loop runs.
#include <algorithm>

#include "ir/ops/movement.h"
#include "ir/ops/scatter.h"
#include "lowering/plan/planner.h"

namespace tirc::lowering {
namespace {

// The room that a value takes. Without gaps, only its number of elements matters.
Dims extents_of(const Array& array, Value value) {
  return array.grows_inside ? value.shape() : Dims{value.type().element_count()};
}

View view_in(const Array& array, BufferId buffer, const Dims& capacity, Value value) {
  return View::dense(buffer, {value.dtype(), array.grows_inside ? capacity : value.shape()});
}

}  // namespace

void Planner::start_array(const Array& array, BufferId buffer) {
  Dims capacity = extents_of(array, array.result);
  for (size_t axis = 0; array.grows && axis < capacity.size(); ++axis) {
    const auto differs = [&](Value value) {
      return extents_of(array, value)[axis] != capacity[axis];
    };
    if (std::ranges::any_of(array.values, differs))
      capacity[axis] = capacity_symbol(capacity_count_++);
  }
  rooms_[&array] = {buffer, capacity};
}

View Planner::array_view(Value value) const {
  const Array& array = *arrays_.of(value);
  const Room& room = rooms_.at(&array);
  return view_in(array, room.buffer, room.capacity, value);
}

void Planner::set_capacity(const Array& array, Value contents, Assign& assign) const {
  const Dims& capacity = rooms_.at(&array).capacity;
  for (size_t axis = 0; axis < capacity.size(); ++axis) {
    if (depends_on_capacity(capacity[axis]))
      assign.symbols.emplace_back(capacity[axis], extents_of(array, contents)[axis]);
  }
}

void Planner::make_room(Value old, Value grown) {
  const Array& array = *arrays_.of(grown);
  const Room& room = rooms_.at(&array);
  Assign assign{.replaces = true};
  Dims larger = room.capacity;
  Dim overflows = 0;
  for (size_t axis = 0; axis < larger.size(); ++axis) {
    const Dim capacity = larger[axis], needed = extents_of(array, grown)[axis];
    if (!depends_on_capacity(capacity)) continue;
    overflows = overflows + if_negative(capacity - needed, 1, 0);
    larger[axis] = if_negative(capacity - needed, max(needed, 2 * capacity), capacity);
    assign.symbols.emplace_back(capacity, larger[axis]);
  }
  append(Branch{overflows, plan_block([&] {
                  const BufferId block = memory_.add(Buffer::heap, {old.dtype(), larger}).buffer;
                  compute(old, view_in(array, block, larger, old));
                  assign.variables.emplace_back(room.buffer, block);
                  append(std::move(assign));
                })});
}

void Planner::update_in_place(const Node& node) {
  const Value result = node.result();
  const View view = destinations_[result] = array_view(result);
  if (node.op.as<ScatterNd>() != nullptr) {
    call_extern(node);
  } else if (const auto* update = node.op.as<UpdateSlice>()) {
    View box = view.from(update->firsts);
    for (size_t axis = 0; axis < box.strides.size(); ++axis)
      box.strides[axis] = box.strides[axis] * update->steps[axis];
    compute(node.operands[1], box);
  } else if (std::optional<Pieces> pieces = pieces_of(node)) {
    make_room(node.operands[0], result);
    std::erase_if(*pieces, [&](const Piece& piece) { return piece.source == node.operands[0]; });
    copy_pieces(node, *pieces, view);
  }
  settle(result, view);
}

}  // namespace tirc::lowering
