// Ops that read at positions given by an i32 or i64 tensor. A negative index counts from the end,
// and one that is still out of range is a fault.
#pragma once

#include "ir/op.h"

namespace tirc {

// (x, indices). The indices' axes take the place of `axis`, as in numpy.take.
struct Take {
  static constexpr OpInfo info{"take", Fusion::injective};
  int64_t axis = 0;
  Attrs attrs() { return {attr("axis", axis)}; }
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

// (x, indices) of one rank. The result has the indices' shape; on the other axes, x is at least as
// large.
struct TakeAlongAxis {
  static constexpr OpInfo info{"take_along_axis", Fusion::injective};
  int64_t axis = 0;
  Attrs attrs() { return {attr("axis", axis)}; }
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

// (x, indices[..., k]) for a constant k. Each row of indices picks x[i0, ..., ik-1].
struct GatherNd {
  static constexpr OpInfo info{"gather_nd", Fusion::injective};
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

}  // namespace tirc
