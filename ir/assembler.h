// What Builder, Rewriter and the parser share: nodes whose symbols the caller has chosen.
#pragma once

#include <deque>
#include <set>

#include "ir/builder.h"
#include "ir/tracker.h"

namespace tirc {

class Assembler {
 public:
  Assembler();
  static Assembler& of(Builder& builder) { return *builder.assembler_; }

  Origin origin;
  int64_t symbol_count = 0;

  Dim fresh_size();
  Dim fresh_integer();
  void reserve(Dim symbol);  // So that no fresh symbol gets its name.

  Value param(std::string name, TensorType type);
  Values call(const Op& op, Values operands, bool dynamic = false, Dims binds = {});
  // What is known of an integer tensor's elements, and fresh symbols, added to `binds`, for the
  // rest.
  Dims read(Value integers, Dims& binds);

  // A block that is not part of any node yet.
  Block region(const Types& params, const Builder::Body& body);
  // An `if` or a `while`, whose regions must fit `results`.
  Values control(const Op& op, Values operands, std::vector<Block> regions, const Types& results,
                 Dims binds);
  // An `if` with fresh symbols for the dims on which its regions differ.
  Values branch(Value condition, Block then, Block otherwise);

  int64_t block_id() const { return open_.back().id; }
  bool is_open(int64_t block_id) const;

  Function finish(Values results, std::vector<Output> outputs);

 private:
  struct Storage {
    std::deque<Node> nodes;
    std::deque<ValueData> values;
  };
  struct OpenBlock {
    Block block;
    int64_t id = 0;
  };

  ValueData& new_value(TensorType type, const Node* node);
  Values append(Node node, const Types& results);

  std::shared_ptr<Storage> storage_;
  std::vector<OpenBlock> open_;  // The function's body first.
  int64_t block_count_ = 1;
  std::set<std::string> param_names_;
  Tracker tracker_;
};

}  // namespace tirc
