#pragma once

#include <functional>

#include "ir/builder.h"

namespace tirc {

// Rebuilds a function in one forward sweep, regions included. Symbols keep their names, and one
// whose value becomes known is replaced in everything that follows.
class Rewriter {
 public:
  // Gets an old node, with the builder's origin set to its own. Returns the new values for its
  // results, or nothing to have it copied. A null Value stands for a result that `resolve` makes.
  using Rule = std::function<std::optional<Values>(Rewriter& rewriter, const Node& old)>;
  // Makes the new value for an old one that the rule left null, each time one is needed.
  using Resolve = std::function<Value(Rewriter& rewriter, Value old)>;

  static Function run(const Function& function, const Rule& rule, const Resolve& resolve = {});

  Builder& builder();
  Value mapped(Value old);
  Values mapped(const Values& old);
  Dim mapped(Dim old);
  Dims mapped(const Dims& old);
  Op mapped(const Op& old);
  Values copy(const Node& old);
  // The op of a twin or a `read_dims`, given what is known of its operands now. `binds` gets the
  // symbols that are still unknown.
  Op refined(const Node& old, Dims& binds);
  void replace(Dim old_symbol, Dim value);
  // Rewrites a region's nodes into the current block, as when a branch is decided, and returns the
  // values for `old`'s results.
  Values inline_region(const Node& old, const Block& region);
  // Identifies the block being built: values made in a region are not visible after it.
  int64_t block_id() const;
  bool is_open(int64_t block_id) const;

 private:
  struct State;
  explicit Rewriter(State& state) : state_(state) {}
  State& state_;
};

}  // namespace tirc
