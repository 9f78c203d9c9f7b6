#pragma once

#include "ir/op.h"

namespace tirc {

// (bounds[rows, n], values[rows, m]) of one dtype, to i64[rows, m]: the first of its row's rising
// bounds that is not below each value or, with `right`, that is above it; n if there is none.
// Bounds that do not rise give what bisection gives.
struct SearchSorted {
  static constexpr OpInfo info{"search_sorted", Fusion::external};
  bool right = false;
  Attrs attrs() { return {attr("right", right)}; }
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

}  // namespace tirc
