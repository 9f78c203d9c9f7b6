#include "lowering/plan/arrays.h"

#include <algorithm>

#include "ir/ops/axes.h"
#include "ir/ops/control.h"
#include "ir/ops/creation.h"
#include "ir/ops/movement.h"
#include "ir/ops/scatter.h"
#include "ir/walk.h"
#include "lowering/plan/inlining.h"

namespace tirc::lowering {
namespace {

// Follows a value back through the ops that could make it in place. Null values mean failure.
class Trace {
 public:
  Array array;
  Values snapshots;
  bool updates = false;
  bool needs_dense = false;

  // Whether the body makes its result `index` from its own parameter.
  bool through_loop(const Node& loop, size_t index) {
    const Block& body = loop.regions[0];
    array.values.push_back(body.params[index]);
    return through_block(body, body.results[index + 1]) == body.params[index];
  }

 private:
  // Gives the value from outside the block, or the parameter, that `value` comes from.
  Value through_block(const Block& block, Value value) {
    while (value) {
      const auto position = std::ranges::find(block.nodes, value.node());
      if (position == block.nodes.end()) break;
      array.values.push_back(value);
      value = source_of(value);
      if (value && !is_last_reader(block, position - block.nodes.begin(), value)) return {};
    }
    return value;
  }

  Value source_of(Value value) {
    const Node& node = *value.node();
    const size_t index = std::ranges::find(node.results, value) - node.results.begin();
    if (node.op.as<While>() != nullptr)
      return through_loop(node, index) ? node.operands[index + 1] : Value();
    if (node.op.as<If>() != nullptr) {
      const Value then = through_block(node.regions[0], node.regions[0].results[index]);
      return through_block(node.regions[1], node.regions[1].results[index]) == then ? then
                                                                                    : Value();
    }
    if (node.op.as<Reshape>() != nullptr || node.op.as<ScatterNd>() != nullptr) {
      needs_dense = true;
    } else if (appends(node)) {
      array.grows = true;
      array.grows_inside |= axis_use(node)->worked != Ints{0};
    } else if (node.op.as<UpdateSlice>() == nullptr) {
      return {};
    }
    updates |= node.op.as<Reshape>() == nullptr;
    return node.operands[0];
  }

  static bool appends(const Node& node) {
    const auto* pad = node.as<Pad>();
    const bool keeps_start = pad != nullptr ? pad->before == Dims(pad->before.size(), 0)
                                            : node.as<Concatenate>() != nullptr;
    return keeps_start && pieces_of(node).has_value();
  }

  static int64_t reads_of(const Node& node, Value value) {
    int64_t reads = 0;
    for_each_use(node, [&](Value used) { reads += used == value ? 1 : 0; });
    return node.op.as<ShapeOf>() != nullptr ? 0 : reads;
  }

  // Whether nothing reads `value` once the node at `position` has begun to overwrite it. Within a
  // branch, each region has been asked that already.
  bool is_last_reader(const Block& block, int64_t position, Value value) {
    for (int64_t i = 0; i < std::ssize(block.nodes); ++i) {
      const Node& node = *block.nodes[i];
      const int64_t reads = reads_of(node, value);
      if (i > position && reads > 0) return false;
      if (i == position && reads > 1 && node.op.as<If>() == nullptr) return false;
      if (i < position && reads > 0 && node.regions.empty())
        snapshots.insert(snapshots.end(), node.results.begin(), node.results.end());
    }
    return std::ranges::count(block.results, value) == 0;
  }
};

}  // namespace

// An outer loop comes first, and takes the inner ones that hand its array on.
Arrays::Arrays(const Function& function) {
  for_each_node(function.body, [&](const Node& node) {
    for (size_t i = 0; node.op.as<While>() != nullptr && i < node.results.size(); ++i) {
      if (of(node.results[i]) == nullptr) find_array(node, i);
    }
  });
}

void Arrays::find_array(const Node& loop, size_t index) {
  Trace trace{{loop.results[index], {loop.results[index]}}};
  if (!trace.through_loop(loop, index) || !trace.updates ||
      (trace.needs_dense && trace.array.grows_inside))
    return;
  const Array& array = arrays_.emplace_back(std::move(trace.array));
  for (const Value value : array.values) by_value_[value] = &array;
  snapshots_.insert(trace.snapshots.begin(), trace.snapshots.end());
}

const Array* Arrays::of(Value value) const {
  const auto found = by_value_.find(value);
  return found != by_value_.end() ? found->second : nullptr;
}

}  // namespace tirc::lowering
