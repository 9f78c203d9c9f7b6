// Decides which values get memory, which kernel computes the others, and where values should lie.
//
// A *group* is a value, its root, with the values that reach it only through elementwise ops of
// the same shape. A value without memory is computed inside each kernel that reads it.
#pragma once

#include <unordered_map>

#include "ir/function.h"
#include "lowering/choose/algorithm.h"
#include "lowering/plan/arrays.h"

namespace tirc::lowering {

bool only_moves(const Node& node);

class Groups {
 public:
  Groups(const Function& function, const Choices& choices, const Arrays& arrays,
         const std::vector<bool>& exact);

  bool is_stored(Value value) const { return facts_[value.id()].stored; }
  // The product or reduction whose kernel computes this root's group as its epilogue.
  const Node* anchor(Value root) const { return facts_[root.id()].anchor; }
  // The op with pieces in this root's group that has no memory: the kernel loops over each piece.
  const Node* assembly(Value root) const { return facts_[root.id()].assembly; }
  // The user inside whose result this value had best be written.
  const Node* host(Value value) const { return facts_[value.id()].host; }

  // Null when there are several, or the value is its block's result.
  const Node* sole_user(Value value) const { return facts_[value.id()].user; }
  // The sole user, if this value may wait to be computed inside that user's kernel.
  const Node* next_link(Value value) const {
    return arrays_.is_snapshot(value) ? nullptr : sole_user(value);
  }
  // Whether it must be computed as written, but for the order of a sum: see ir/passes/exactness.h.
  bool is_exact(Value value) const { return exact_[value.id()]; }
  Value root_of_anchor(const Node& anchor) const;

 private:
  // By rising demand.
  enum class Use { none, same_index, once, repeated, stored };

  struct Facts {
    Use use = Use::none;
    const Node* user = nullptr;  // Null when there are several.
    Value root;
    int depth = 0;       // How many ops follow before a store.
    int index_maps = 0;  // How many of those are not linear in their index.
    int stage = -1;
    bool stored = false;
    bool placed = false;  // A block's result, or a value with a host.
    const Node* anchor = nullptr;
    const Node* assembly = nullptr;
    const Node* host = nullptr;
  };

  Facts& facts(Value value) { return facts_[value.id()]; }
  void number_stages(const Block& block);
  void analyse(const Block& block);
  void group(const Node& node);
  void note_use(Value value, const Node* user, Use use);
  Use use_of(const Node& node, size_t operand) const;
  bool reads_each_element_once(const Node& node, size_t operand) const;
  void choose_anchor(const Node& node);
  void choose_assembly(const Node& node);
  bool is_staged(Value root, const Node& assembly);
  void choose_hosts(const Node& node);

  const Choices& choices_;
  const Arrays& arrays_;
  const std::vector<bool>& exact_;
  std::vector<Facts> facts_;
  std::vector<int> block_of_stage_;
};

}  // namespace tirc::lowering
