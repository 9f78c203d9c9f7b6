#pragma once

#include "ir/op.h"

namespace tirc {

// (bins: i32 or i64[n]) to i64[size]: how often each bin is named. With a second operand, floats
// [n], each bin's sum of those, added in order. A bin outside 0 to size - 1 is a fault.
struct Tally {
  static constexpr OpInfo info{"tally", Fusion::external};
  Dim size;
  Attrs attrs() { return {attr("size", size)}; }
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

}  // namespace tirc
