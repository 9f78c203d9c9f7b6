#pragma once

#include "ir/op.h"

namespace tirc {

// (x) to x. Stands in front of a source op whose result's rank depends on a size, and guards that
// the rank is the compiled one: `test` is negative when it is not.
struct AssumeRank {
  static constexpr OpInfo info{"assume_rank", Fusion::external};
  Dim test;
  // The bytes of the flags that compile the other rank, as "--shape x={}x3x?", in which each "{}"
  // takes the next of `sizes`. Empty when no input's size decides the rank.
  Ints flags;
  Dims sizes;
  Attrs attrs() { return {attr("test", test), attr("flags", flags), attr("sizes", sizes)}; }
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

}  // namespace tirc
