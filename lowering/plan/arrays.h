// Finds the values that a loop can update in place. An *array* is a value that a `while` carries,
// together with the values that lead from it to the next turn's: appends, scatters and slice
// updates, and the branches, loops and reshapes that hand it on. They all share one block, so a
// turn costs only what it writes.
#pragma once

#include <list>
#include <unordered_map>
#include <unordered_set>

#include "ir/function.h"

namespace tirc::lowering {

struct Array {
  Value result;  // Of the outermost loop.
  Values values;
  bool grows = false;
  bool grows_inside = false;  // Along another axis than the first, which leaves gaps between rows.
};

class Arrays {
 public:
  explicit Arrays(const Function& function);

  const Array* of(Value value) const;  // Null for a value that is in none.
  // Whether it is made from an array's value that is then overwritten, and so must be computed
  // where it stands, into memory of its own.
  bool is_snapshot(Value value) const { return snapshots_.contains(value); }

 private:
  void find_array(const Node& loop, size_t index);

  std::list<Array> arrays_;
  std::unordered_map<Value, const Array*> by_value_;
  std::unordered_set<Value> snapshots_;
};

}  // namespace tirc::lowering
