// Follows the elements of small tensors while a function is built.
#pragma once

#include <unordered_map>

#include "ir/function.h"

namespace tirc {

inline constexpr int64_t max_tracked_elements = 64;

class Tracker {
 public:
  // One element: value / divisor * factor. Only a float has a divisor or a factor, never both.
  struct Number {
    Dim value;
    int64_t divisor = 1;
    float factor = 1;
    bool is_whole() const { return divisor == 1 && factor == 1; }
  };
  using Element = std::optional<Number>;
  using Elements = std::vector<Element>;

  // Fills in the `contents` and the `constant` of a new node's results.
  void track(const Node& node, std::span<ValueData* const> results);

 private:
  Elements elements_of(Value value) const;
  Elements follow(const Node& node, const Values& operands) const;
  void record(ValueData& value, Elements elements);

  std::unordered_map<Value, Elements> floats_;  // Those of integers are their `contents`.
};

}  // namespace tirc
