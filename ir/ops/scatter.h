// Extern ops that give a copy of x with a part replaced.
#pragma once

#include "ir/op.h"

namespace tirc {

// (x, indices[..., k], updates[..., x's axes from k on]) for a constant k: gather_nd's converse,
// with its rules for indices. Updates apply in order, as the Binary of that name on (old, update).
// Only `assign` takes bool, f16 and bf16.
struct ScatterNd {
  enum Combine { assign, add, multiply, minimum, maximum };
  static constexpr std::string_view combine_names[]{"assign", "add", "multiply", "minimum",
                                                    "maximum"};
  static constexpr OpInfo info{"scatter_nd", Fusion::external};
  Combine combine = assign;
  Attrs attrs() { return {enum_attr("combine", combine, combine_names)}; }
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

// (x, update) of one rank. On each axis, the update's position i goes to first + i * step, which
// must be in range. Slice::ranges turns Python's positions into these.
struct UpdateSlice {
  static constexpr OpInfo info{"update_slice", Fusion::external};
  Dims firsts;  // One for each axis.
  Dims steps;
  Attrs attrs() { return {attr("firsts", firsts), attr("steps", steps)}; }
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

}  // namespace tirc
