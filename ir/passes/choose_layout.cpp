// Puts off each transpose for as long as the ops that follow can work in any order of axes. Those
// around convolutions then meet and cancel, and the rest end up at the edges of the graph.
#include <algorithm>

#include "ir/ops/control.h"
#include "ir/ops/movement.h"
#include "ir/passes/layout.h"
#include "ir/passes/passes.h"
#include "ir/walk.h"

namespace tirc {
namespace {

using Layouts = std::vector<Layout>;

// How the op treats its axes, if it can take them in another order.
std::optional<AxisUse> reorderable(const Node& node) {
  const std::optional<AxisUse> use = axis_use(node);
  return use && use->reordered ? use : std::nullopt;
}

// The operands that must be stored in the same order as the result.
std::span<const Value> aligned_operands(const Node& node, const AxisUse& use) {
  return std::span(node.operands).first(use.aligned_operands);
}

// The op for operands that are stored in `order`, if there is one.
std::optional<Op> op_in_order(const AxisUse& use, const Op& op, const Dims& shape,
                              const Order& order) {
  Reordering to{order, use.worked, shape};
  for (int64_t& axis : to.worked) axis = position_in(order, axis);
  // Along the last axis, an op on whole lines is fast enough to pay for a transpose.
  const bool stays_last =
      use.only_last || (use.whole_lines && use.worked[0] == std::ssize(shape) - 1);
  if (stays_last && to.worked[0] != std::ssize(order) - 1) return std::nullopt;
  return use.reordered(op, to);
}

// For each value, the order in which a later transpose would store it, where there is one.
std::vector<Order> find_wanted_orders(const Function& function) {
  std::vector<Order> wanted(function.value_count);
  for (const Node* node : nodes_last_first(function)) {
    if (const auto* transpose = node->as<Transpose>()) {
      Order order = wanted[node->result().id()];
      for (int64_t& axis : order) axis = transpose->axes[axis];
      wanted[node->operands[0].id()] = order.empty() ? transpose->axes : order;
    }
    const std::optional<AxisUse> use = reorderable(*node);
    if (!use || use->only_last) continue;
    for (Value operand : aligned_operands(*node, *use)) {
      const Order& order = wanted[node->result().id()];
      if (!order.empty() && operand.rank() == std::ssize(order)) wanted[operand.id()] = order;
    }
  }
  return wanted;
}

struct Arrangement {
  Value stored;
  Ints positions;
  bool operator==(const Arrangement&) const = default;
};

struct HashArrangement {
  size_t operator()(const Arrangement& arrangement) const { return arrangement.stored.id(); }
};

class LayoutChooser {
 public:
  explicit LayoutChooser(const Function& function)
      : wanted_(find_wanted_orders(function)), layouts_(function.value_count) {}

  std::optional<Values> rewrite(Rewriter& rewriter, const Node& old) {
    if (old.as<If>()) return branched(rewriter, old);
    const std::optional<Layout> layout = old.as<Transpose>() ? transposed(rewriter, old)
                                         : old.as<Reshape>() ? reshaped(rewriter, old)
                                                             : aligned(rewriter, old);
    if (!layout) return std::nullopt;
    layouts_[old.result().id()] = layout;
    return Values(1);
  }

  Value resolve(Rewriter& rewriter, Value old) {
    return stored_as(rewriter, *layouts_[old.id()], first_integers(old.rank()));
  }

 private:
  Layout layout_of(Rewriter& rewriter, Value old) const {
    return layouts_[old.id()] ? *layouts_[old.id()] : Layout::plain(rewriter.mapped(old));
  }

  Order wanted_order(Value old) const {
    return wanted_[old.id()].empty() ? first_integers(old.rank()) : wanted_[old.id()];
  }

  Value stored_as(Rewriter& rewriter, const Layout& layout, const Order& order) {
    Arrangement key{layout.stored};
    for (int64_t axis : order) key.positions.push_back(layout.position(axis));
    return made_.get(rewriter, key, [&] { return rearrange(rewriter.builder(), layout, order); });
  }

  // Both regions yield each result in the order that the first one has it in.
  Values branched(Rewriter& rewriter, const Node& old) {
    std::vector<Order> orders;
    const auto build = [&](const Block& region) {
      Values results = rewriter.inline_region(old, region);
      for (size_t i = 0; i < results.size(); ++i) {
        const Layout layout = layout_of(rewriter, region.results[i]);
        if (i == orders.size()) orders.push_back(full_order(layout, results[i].rank()));
        results[i] = stored_as(rewriter, layout, orders[i]);
      }
      return results;
    };
    const Values results = rewriter.builder().branch(
        rewriter.mapped(old.operands[0]), [&] { return build(old.regions[0]); },
        [&] { return build(old.regions[1]); });
    for (size_t i = 0; i < results.size(); ++i) {
      const Value result = old.results[i];
      const Layout& layout = layouts_[result.id()].emplace(Layout{results[i], orders[i]});
      for (int64_t axis = 0; axis < result.rank(); ++axis) {
        if (is_bound_by(old.binds, result.dim(axis)))
          rewriter.replace(result.dim(axis), layout.size(axis));
      }
    }
    return Values(results.size());
  }

  static Order full_order(const Layout& layout, int64_t rank) {
    Order order = first_integers(rank);
    if (layout.is_stored_as(order)) return order;
    order = layout.order;
    std::erase(order, no_axis);
    for (int64_t axis = 0; axis < rank; ++axis) include_axis(order, axis);
    return order;
  }

  Layout transposed(Rewriter& rewriter, const Node& old) const {
    Layout layout = layout_of(rewriter, old.operands[0]);
    for (int64_t& axis : layout.order) axis = position_in(old.as<Transpose>()->axes, axis);
    return layout;
  }

  std::optional<Layout> reshaped(Rewriter& rewriter, const Node& old) {
    Layout layout = layout_of(rewriter, old.operands[0]);
    const Dims from = rewriter.mapped(old.operands[0].shape());
    const Dims to = rewriter.mapped(old.result().shape());
    if (from == to) return layout;
    std::vector<AxisGroup> groups = group_axes(from, to);
    const auto is_unsafe = [&](const AxisGroup& group) {
      const auto is_lost = [&](int64_t axis) { return layout.position(axis) == no_axis; };
      return group.from.empty() || std::any_of(group.from.begin(), group.from.end(), is_lost);
    };
    if (std::any_of(groups.begin(), groups.end(), is_unsafe)) return std::nullopt;
    const auto is_kept = [&](const AxisGroup& group) {
      return group.from.size() == 1 && group.to.size() == 1 &&
             from[group.from[0]] == to[group.to[0]];
    };
    if (std::all_of(groups.begin(), groups.end(), is_kept)) return renamed(layout, groups);
    if (!are_plain_sizes(to) || product(from) == 0) return std::nullopt;

    sort_groups(groups, [&](const AxisGroup& group) { return layout.position(group.from[0]); });
    if (!layout.is_stored_as(joined(groups, &AxisGroup::from))) {
      // Elements have to move, so they may as well move to where they are wanted next.
      const Order wanted = wanted_order(old.result());
      sort_groups(groups, [&](const AxisGroup& group) {
        return group.to.empty() ? no_axis : position_in(wanted, group.to[0]);
      });
    }
    return regrouped(rewriter, layout, groups, to);
  }

  static void sort_groups(std::vector<AxisGroup>& groups,
                          const std::function<int64_t(const AxisGroup&)>& key) {
    std::stable_sort(groups.begin(), groups.end(),
                     [&](const AxisGroup& a, const AxisGroup& b) { return key(a) < key(b); });
  }

  static Order joined(const std::vector<AxisGroup>& groups, Ints AxisGroup::* side) {
    Order order;
    for (const AxisGroup& group : groups) {
      order.insert(order.end(), (group.*side).begin(), (group.*side).end());
    }
    return order;
  }

  // For a reshape that only adds and removes unit axes.
  static Layout renamed(const Layout& layout, const std::vector<AxisGroup>& groups) {
    Layout result{layout.stored, Order(layout.order.size(), no_axis)};
    for (const AxisGroup& group : groups)
      result.order[layout.position(group.from[0])] = group.to[0];
    return result;
  }

  Layout regrouped(Rewriter& rewriter, const Layout& layout, const std::vector<AxisGroup>& groups,
                   const Dims& shape) {
    Order source = joined(groups, &AxisGroup::from);
    for (size_t i = 0; i < layout.order.size(); ++i) {
      if (layout.stored.dim(i) == 1) source.insert(source.begin() + i, no_axis);
    }
    Order order = joined(groups, &AxisGroup::to);
    if (std::is_sorted(order.begin(), order.end())) {
      order = first_integers(std::ssize(shape));
    } else {
      include_axis(order, 0);  // A batch of one keeps its axis.
    }
    const Op reshape = Reshape{Reordering{order}.of(shape, 1)};
    return {rewriter.builder().call(reshape, {stored_as(rewriter, layout, source)}), order};
  }

  // The largest operand that is not a constant. Of equals, one that is stored as it will be wanted.
  static const Layout& main_layout(const Layouts& layouts, const Order& wanted) {
    const auto rank = [&](const Layout& layout) {
      const Dims& shape = layout.stored.shape();
      return std::tuple{!layout.stored.constant(),
                        std::ssize(shape) - std::count(shape.begin(), shape.end(), 1),
                        layout.is_stored_as(wanted), std::ssize(shape)};
    };
    return *std::max_element(layouts.begin(), layouts.end(),
                             [&](const Layout& a, const Layout& b) { return rank(a) < rank(b); });
  }

  std::optional<Layout> aligned(Rewriter& rewriter, const Node& old) {
    const std::optional<AxisUse> use = reorderable(old);
    if (!use) return std::nullopt;
    const std::span<const Value> sources = aligned_operands(old, *use);
    const auto has_layout = [&](Value value) { return layouts_[value.id()].has_value(); };
    if (std::none_of(sources.begin(), sources.end(), has_layout)) return std::nullopt;
    const Dims shape = rewriter.mapped(old.result().shape());
    Layouts layouts;
    for (Value source : sources) {
      for (int64_t& axis : layouts.emplace_back(layout_of(rewriter, source)).order) {
        if (axis != no_axis) axis += std::ssize(shape) - source.rank();
      }
    }
    const Order wanted = wanted_order(old.result());
    const Layout& main = main_layout(layouts, wanted);
    Order order = main.order;
    for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
      const auto has_size = [&](const Layout& layout) { return layout.size(axis) != 1; };
      if (shape[axis] != 1 || std::any_of(layouts.begin(), layouts.end(), has_size)) {
        include_axis(order, axis);
      }
    }
    for (int64_t axis : use->worked) include_axis(order, axis);
    // New axes can go anywhere, so they go where they will be wanted.
    if (order != main.order && main.is_stored_as(wanted)) order = wanted;
    const std::optional<Op> op = op_in_order(*use, rewriter.mapped(old.op), shape, order);
    if (!op) return std::nullopt;

    Values operands;
    for (const Layout& layout : layouts) {
      const bool broadcasts = is_elementwise(old) && &layout != &main;
      operands.push_back(stored_as(rewriter, layout, broadcasts ? trimmed(layout, order) : order));
    }
    for (size_t i = sources.size(); i < old.operands.size(); ++i) {
      operands.push_back(rewriter.mapped(old.operands[i]));
    }
    return Layout{rewriter.builder().call(*op, operands), order};
  }

  // Broadcasting supplies leading unit axes, so an operand of a lower rank need not get them.
  static Order trimmed(const Layout& layout, Order order) {
    while (order.size() > layout.order.size() && layout.size(order[0]) == 1)
      order.erase(order.begin());
    return order;
  }

  std::vector<Order> wanted_;
  std::vector<std::optional<Layout>> layouts_;
  ScopedCache<Arrangement, Value, HashArrangement> made_;
};

}  // namespace

Function choose_layout(const Function& function) {
  LayoutChooser chooser(function);
  return remove_dead_code(Rewriter::run(function,
                                        std::bind_front(&LayoutChooser::rewrite, &chooser),
                                        std::bind_front(&LayoutChooser::resolve, &chooser)));
}

}  // namespace tirc
