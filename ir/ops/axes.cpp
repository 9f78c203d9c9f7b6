#include "ir/ops/axes.h"

#include "ir/ops/gather.h"
#include "ir/ops/movement.h"
#include "ir/ops/pool.h"
#include "ir/ops/product.h"
#include "ir/ops/reduction.h"
#include "ir/ops/resize.h"
#include "ir/ops/search.h"

namespace tirc {

template <class T, class... Others>
static std::optional<AxisUse> axis_use_among(const Node& node) {
  AxisUse axes_of(const T&, const Node&);
  if (const T* op = node.as<T>()) return axes_of(*op, node);
  if constexpr (sizeof...(Others) > 0) return axis_use_among<Others...>(node);
  return std::nullopt;
}

std::optional<AxisUse> axis_use(const Node& node) {
  if (node.op.info().fusion == Fusion::elementwise)
    return AxisUse{{}, unchanged, node.operands.size()};
  return axis_use_among<AdaptivePool2d, ArgReduce, BroadcastTo, Concatenate, Conv2d,
                        Conv2dTranspose, DepthToSpace, LayerNorm, Matmul, Pad, Pool2d, Reduce,
                        Resize, Slice, Softmax, Take, Tile, Transpose>(node);
}

std::optional<Op> unchanged(const Op& op, const Reordering&) { return op; }

Dims Reordering::of(const Dims& dims, Dim for_new_axes) const {
  Dims result;
  for (const int64_t axis : order) result.push_back(axis < 0 ? for_new_axes : dims[axis]);
  return result;
}

namespace {

// Moves the fewest leading axes that have equal products out of `rest`.
std::optional<AxisGroup> take_group(AxisGroup& rest, const Dims& from, const Dims& to) {
  Dim from_count = 1;
  for (auto i = rest.from.begin(); i != rest.from.end();) {
    from_count = from_count * from[*i++];
    Dim to_count = 1;
    for (auto j = rest.to.begin(); j != rest.to.end();) {
      to_count = to_count * to[*j++];
      if (from_count != to_count) continue;
      const AxisGroup group{{rest.from.begin(), i}, {rest.to.begin(), j}};
      rest = {{i, rest.from.end()}, {j, rest.to.end()}};
      return group;
    }
  }
  return std::nullopt;
}

AxisGroup reversed(const AxisGroup& group) {
  return {{group.from.rbegin(), group.from.rend()}, {group.to.rbegin(), group.to.rend()}};
}

}  // namespace

Ints sized_axes(const Dims& shape) {
  Ints axes;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] != 1) axes.push_back(axis);
  }
  return axes;
}

std::vector<AxisGroup> group_axes(const Dims& from, const Dims& to) {
  AxisGroup rest{sized_axes(from), sized_axes(to)};
  std::vector<AxisGroup> groups;
  while (const auto group = take_group(rest, from, to)) groups.push_back(*group);
  // What is left is equal only by a guard. Its last axes may still pair up.
  const size_t middle = groups.size();
  rest = reversed(rest);
  while (const auto group = take_group(rest, from, to)) {
    groups.insert(groups.begin() + middle, reversed(*group));
  }
  if (!rest.from.empty() || !rest.to.empty())
    groups.insert(groups.begin() + middle, reversed(rest));
  return groups;
}

}  // namespace tirc
