#pragma once

#include "lowering/choose/estimate.h"
#include "lowering/plan/draft.h"
#include "lowering/plan/inlining.h"
#include "lowering/plan/products/chains.h"
#include "lowering/plan/products/softmax_chains.h"
#include "lowering/plan/samples.h"
#include "lowering/target/permissions.h"
#include "lowering/target/target.h"

namespace tirc::lowering {

// The program borrows the function's nodes.
Program plan(const Function& function, const Target& target, const Permissions& permissions,
             WeightPool& weights);

// Walks a function once, and appends the steps that compute each stored value.
class Planner {
 public:
  Planner(const Function& function, const Target& target, const Permissions& permissions,
          WeightPool& weights);
  Program run();

  const Target& target() const { return target_; }
  const Estimator& estimator() const { return estimate_; }
  const Choices& choices() const { return choices_; }
  const Groups& groups() const { return groups_; }
  Memory& memory() { return memory_; }
  Draft new_draft() { return {memory_, groups_}; }

  View new_temporary(const TensorType& type);
  View destination(Value value);
  View dense(Value value);  // Copies it if need be.
  // Appends a kernel that fills a tensor of `type` at `view`.
  Launch& launch(Draft& draft, Kernel kernel, std::string name, const View& view,
                 const TensorType& type);

 private:
  // planner.cpp: values.
  void plan_node(const Node& node);
  std::optional<View> derived_view(const Node& node);
  void settle(Value value, const View& view);
  bool separates_samples(const Label& label, const View& written);
  TensorType padded_type(Value value) const;
  void compute(Value value, const View& view);
  void launch_loops(Draft& draft, Nests nests, bool whole_lines, const View& view,
                    const TensorType& type);
  void assemble(const Node& node, const Pieces& pieces, const View& view);
  void copy_pieces(const Node& node, const Pieces& pieces, const View& view);
  void call_extern(const Node& node, const std::vector<bool>& in_place = {});

  // updates.cpp: arrays.
  struct Room {
    BufferId buffer;
    Dims capacity;
  };
  void start_array(const Array& array, BufferId buffer);
  View array_view(Value value) const;
  void set_capacity(const Array& array, Value contents, Assign& assign) const;
  void make_room(Value old, Value grown);
  void update_in_place(const Node& node);

  // control.cpp: blocks, stages and symbols.
  Steps plan_block(const std::function<void()>& plan_steps);
  void plan_nodes(const Block& block, std::span<const Value> results,
                  const std::vector<View>& views);
  void plan_control(const Node& node);
  void plan_if(const Node& node, Dim condition);
  void plan_while(const Node& node, Dim condition);
  Assign hand_over(const Node& node, std::span<const Value> values, const Block& block);
  void read_symbols(const Node& node, Value integers, const Dims& entries);
  void read_attributes(const Node& node);
  void read_symbol(Dim symbol, Value value, const Dims& index);
  void start_stage();
  void add_checks(const Node& node);
  template <class Action>
  void append(Action action) {
    steps_.push_back({std::move(action)});
  }

  const Function& function_;
  Target target_;
  Estimator estimate_;
  std::vector<bool> exact_;  // By value id.
  Choices choices_;
  Arrays arrays_;
  Groups groups_;
  Samples samples_;
  Memory memory_;
  std::unordered_map<Value, View> destinations_;
  std::unordered_map<Value, Chain> chains_;                 // By their last root.
  std::unordered_map<Value, SoftmaxChain> softmax_chains_;  // By their `result`.
  std::unordered_set<Value> streamed_;                      // The values inside them.
  std::unordered_map<const Array*, Room> rooms_;
  Steps steps_;  // Of the block being planned.
  size_t stage_ = 0;
  int condition_count_ = 0;
  int capacity_count_ = 0;
};

}  // namespace tirc::lowering
