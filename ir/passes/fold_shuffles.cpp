// A convolution or a matmul does not care in which order its input channels come, if its weights
// follow. So where they were concatenated, sliced and shuffled, it reads them from where they were
// made, and the shuffles are left without users.
#include <algorithm>

#include "ir/interpreter.h"
#include "ir/ops/gather.h"
#include "ir/ops/movement.h"
#include "ir/ops/product.h"
#include "ir/passes/passes.h"
#include "ir/passes/support.h"
#include "ir/walk.h"

namespace tirc {
namespace {

constexpr int64_t max_channels = 1 << 14;
constexpr size_t max_runs = 32;

struct Channel {
  Value source;
  int64_t index;
  bool operator==(const Channel&) const = default;
};

// What a value holds at each position of its first `outer_rank` axes. Those are all but the last
// axis of each source.
struct Channels {
  int64_t outer_rank = 0;
  std::vector<Channel> list;
  bool is_shuffled = false;
};

struct Run {
  Channel first;
  int64_t count;
};

// The positions of the channels, by source and then by index.
Ints source_order(const std::vector<Channel>& list) {
  std::unordered_map<Value, size_t> ranks;
  for (const Channel& channel : list) ranks.emplace(channel.source, ranks.size());
  Ints order = first_integers(std::ssize(list));
  const auto key = [&](int64_t i) { return std::pair{ranks.at(list[i].source), list[i].index}; };
  std::stable_sort(order.begin(), order.end(),
                   [&](int64_t a, int64_t b) { return key(a) < key(b); });
  return order;
}

std::vector<Run> runs_of(const std::vector<Channel>& list, const Ints& order) {
  std::vector<Run> runs;
  for (int64_t i : order) {
    if (!runs.empty() &&
        list[i] == Channel{runs.back().first.source, runs.back().first.index + runs.back().count}) {
      ++runs.back().count;
    } else {
      runs.push_back({list[i], 1});
    }
  }
  return runs;
}

Value gather(Builder& builder, const std::vector<Run>& runs) {
  Values pieces;
  for (const auto& [first, count] : runs) {
    const Value source = first.source;
    const Slice slice{{source.rank() - 1}, {first.index}, {first.index + count}, {1}};
    pieces.push_back(source.dim(-1) == count ? source : builder.call(slice, {source}));
  }
  return pieces.size() == 1 ? pieces[0] : builder.call(Concatenate{pieces[0].rank() - 1}, pieces);
}

Value permuted(Builder& builder, const Tensor& tensor, int64_t axis, const Ints& order) {
  return builder.constant(evaluate(Take{axis}, {tensor, int_tensor(order)})[0]);
}

// The same op on one outer position, when it treats all of them alike.
std::optional<Op> inner_op(const Node& node, int64_t outer_rank, const Ints& inner_shape) {
  const auto is_inner = [&](int64_t axis) { return axis >= outer_rank; };
  if (node.as<Reshape>()) {
    const Dims& from = node.operands[0].shape();
    const bool keeps_outer =
        std::equal(from.begin(), from.begin() + outer_rank, node.result().shape().begin());
    return keeps_outer && node.guards.empty() ? std::optional<Op>(Reshape{to_dims(inner_shape)})
                                              : std::nullopt;
  }
  bool is_uniform = false;
  if (const auto* op = node.as<Transpose>()) {
    is_uniform =
        Ints(op->axes.begin(), op->axes.begin() + outer_rank) == first_integers(outer_rank);
  } else if (const auto* op = node.as<Slice>()) {
    is_uniform = std::all_of(op->axes.begin(), op->axes.end(), is_inner);
  } else if (const auto* op = node.as<Concatenate>()) {
    is_uniform = is_inner(op->known_axis(node.result().rank()).value_or(-1));
  } else if (const auto* op = node.as<Take>()) {
    is_uniform = is_inner(op->axis) && node.operands[1].constant();
  }
  return is_uniform && has_constant_attrs(node.op) ? std::optional(node.op) : std::nullopt;
}

// The value's shape with its outer sizes as 1, when the rest is constant and not large.
std::optional<Ints> inner_shape(Value value, int64_t outer_rank) {
  if (outer_rank < 0 || value.rank() <= outer_rank) return std::nullopt;
  Dims shape = value.shape();
  std::fill_n(shape.begin(), outer_rank, 1);
  const std::optional<Ints> ints = to_ints(shape);
  return ints && product(shape) != 0 && product(shape).value() <= max_channels ? ints
                                                                               : std::nullopt;
}

class ShuffleFolder {
 public:
  std::optional<Values> operator()(Rewriter& rewriter, const Node& old) {
    Values results = rewriter.copy(old);
    if (results.size() != 1 || old.dynamic || old.operands.empty()) return results;
    const Node& node = *results[0].node();
    Builder& builder = rewriter.builder();
    const Value better =
        is_elementwise(node) ? pass_order_on(builder, node) : read_sources(builder, node);
    if (better) return Values{better};
    follow(node);
    return results;
  }

 private:
  const Channels* find(Value value) const {
    const auto found = channels_.find(value);
    return found == channels_.end() ? nullptr : &found->second;
  }

  // Appends the value's channels to `table`, and returns their positions there.
  std::optional<Tensor> enter(Value value, Channels& table) const {
    const std::optional<Ints> shape = inner_shape(value, table.outer_rank);
    if (!shape) return std::nullopt;
    const int64_t first = std::ssize(table.list);
    if (const Channels* known = find(value); known && known->outer_rank == table.outer_rank) {
      table.list.insert(table.list.end(), known->list.begin(), known->list.end());
      table.is_shuffled = table.is_shuffled || known->is_shuffled;
    } else if (value.rank() == table.outer_rank + 1) {
      for (int64_t i = 0; i < shape->back(); ++i) table.list.push_back({value, i});
    } else {
      return std::nullopt;
    }
    Ints positions = first_integers(std::ssize(table.list) - first);
    for (int64_t& position : positions) position += first;
    return int_tensor(positions).reshaped(*shape);
  }

  // Runs the op on the positions of its operands' channels.
  void follow(const Node& node) {
    const Channels* known = find(node.operands[0]);
    Channels table{known ? known->outer_rank : node.operands[0].rank() - 1};
    const std::optional<Ints> shape = inner_shape(node.result(), table.outer_rank);
    const std::optional<Op> op = shape ? inner_op(node, table.outer_rank, *shape) : std::nullopt;
    if (!op) return;
    Tensors inputs;
    for (Value operand : node.operands) {
      const bool is_indices = node.as<Take>() && !inputs.empty();
      const std::optional<Tensor> input = is_indices ? *operand.constant() : enter(operand, table);
      if (!input) return;
      inputs.push_back(*input);
    }
    const std::optional<Tensors> moved = try_fold(*op, inputs);
    if (!moved) return;
    Channels result{
        table.outer_rank, {}, table.is_shuffled || node.as<Transpose>() || node.as<Take>()};
    for (int64_t i = 0; i < (*moved)[0].element_count(); ++i) {
      result.list.push_back(table.list[(*moved)[0].data<int64_t>()[i]]);
    }
    channels_.emplace(node.result(), std::move(result));
  }

  // The weights' axis that goes with the input channels, if there is just one.
  static std::optional<int64_t> channel_axis(const Node& node) {
    const auto* conv = node.as<Conv2d>();
    if ((!conv && !node.as<Matmul>()) || !node.operands[1].constant()) return std::nullopt;
    const Value weights = node.operands[1];
    if (!conv) return weights.rank() - 2;
    if (conv->groups == 1) return 1;
    return weights.dim(0) == conv->groups && weights.dim(1) == 1 ? std::optional(0) : std::nullopt;
  }

  Value read_sources(Builder& builder, const Node& node) {
    const std::optional<int64_t> axis = channel_axis(node);
    const Channels* known = axis ? find(node.operands[0]) : nullptr;
    if (!known || known->outer_rank != node.operands[0].rank() - 1) return {};
    const Ints order = source_order(known->list);
    const std::vector<Run> runs = runs_of(known->list, order);
    if (runs.size() > max_runs || (!known->is_shuffled && runs.size() > 1)) return {};
    const Value weights = std::is_sorted(order.begin(), order.end())
                              ? node.operands[1]
                              : permuted(builder, *node.operands[1].constant(), *axis, order);
    const Value result = builder.call(node.op, {gather(builder, runs), weights});
    return node.as<Conv2d>() && axis == 0 ? restored(builder, result, order) : result;
  }

  // Undoes `order` for the users that cannot follow it. The others look through this.
  Value restored(Builder& builder, Value value, const Ints& order) {
    if (std::is_sorted(order.begin(), order.end())) return value;
    Ints inverse(order.size());
    for (size_t i = 0; i < order.size(); ++i) inverse[order[i]] = static_cast<int64_t>(i);
    const Value result =
        builder.call(Take{value.rank() - 1}, {value, builder.constant(int_tensor(inverse))});
    follow(*result.node());
    orders_.emplace(result, order);
    return result;
  }

  // Keeps the epilogue of a depthwise convolution in that convolution's order.
  Value pass_order_on(Builder& builder, const Node& node) {
    const Ints* order = nullptr;
    for (Value operand : node.operands) {
      if (operand.constant() && is_per_channel(*operand.constant())) continue;
      const auto found = orders_.find(operand);
      if (found == orders_.end() || (order && *order != found->second)) return {};
      order = &found->second;
    }
    if (!order) return {};
    Values operands = node.operands;
    for (Value& operand : operands) {
      if (!operand.constant() || !is_per_channel(*operand.constant())) {
        operand = operand.node()->operands[0];
      } else if (operand.constant()->element_count() > 1) {
        operand = permuted(builder, *operand.constant(), operand.rank() - 1, *order);
      }
    }
    return restored(builder, builder.call(node.op, operands), *order);
  }

  std::unordered_map<Value, Channels> channels_;
  std::unordered_map<Value, Ints> orders_;  // Of the values that `restored` made.
};

}  // namespace

Function fold_shuffles(const Function& function) {
  ShuffleFolder folder;
  return remove_dead_code(Rewriter::run(function, std::ref(folder)));
}

}  // namespace tirc
