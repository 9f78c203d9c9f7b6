#pragma once

#include <map>
#include <unordered_set>

#include "lowering/plan/groups.h"
#include "lowering/plan/memory.h"

namespace tirc::lowering {

// One kernel in the making. It spells out the elements of values, following operands until it
// meets memory, and notes what that touches.
class Draft {
 public:
  using Source = std::function<Expr(const Dims& index)>;

  Draft(Memory& memory, const Groups& groups) : memory_(memory), groups_(groups) {}

  Expr element(Value value, const Dims& index);
  // The element that broadcasts to `index` of `shape`, aligned at the last axis.
  Expr broadcast_element(Value value, const Dims& index, const Dims& shape);
  // From now on, the elements of `value` come from `source`.
  void override(Value value, Source source);
  void forget_overrides();
  // From now on, a multiplication and the addition that takes it round once, unless one is exact.
  void allow_contraction() { contracts_ = true; }
  bool is_exact(Value value) const { return groups_.is_exact(value); }
  // Calls `visit` for each box of `root` that has a formula of its own: one for each piece of its
  // group's assembly, or else once.
  void for_each_box(Value root,
                    const std::function<void(const Dims& origin, const Dims& shape)>& visit);

  Dim new_index(Dim extent) { return local_index(symbol_count_++, extent); }
  Dim new_symbol() { return local_symbol(symbol_count_++); }
  Loop new_loop(Dim extent) { return {new_index(extent), 0, extent}; }

  const View* read(Value value);  // Null when it has no memory.
  void note_read(BufferId buffer, Dim bytes);
  void note_node(const Node& node);

  Label& label() { return label_; }
  const std::vector<BufferId>& reads() const { return reads_; }
  Scratch& scratch() { return scratch_; }

 private:
  struct Known {
    Dims index;
    Expr element;
  };

  Memory& memory_;
  const Groups& groups_;
  std::unordered_map<Value, Source> overrides_;
  std::unordered_map<Value, std::vector<Known>> known_;
  std::unordered_set<Value> read_;
  Label label_;
  std::vector<BufferId> reads_;
  Scratch scratch_;
  int symbol_count_ = 0;
  bool contracts_ = false;
};

Dims broadcast_index(const Dims& index, const Dims& shape, const Dims& operand_shape);

// The formulas, by op class. Each gives the result's element at `index`.
Expr injective_element(Draft& draft, const Node& node, const Dims& index);
Expr resize_element(Draft& draft, const Node& node, const Dims& index);
Expr folded_element(Draft& draft, const Node& node, const Dims& index);

}  // namespace tirc::lowering
