// Ops that bind symbols. Builder makes them and the interpreter runs them: their own `infer` and
// `evaluate` only check operands.
#pragma once

#include "ir/op.h"

namespace tirc {

// (integers), with no results. `values` has an entry for each element: a symbol of the node's
// `binds`, which takes that element, or what was known of it already.
struct ReadDims {
  static constexpr OpInfo info{"read_dims", Fusion::control};
  Dims values;
  Attrs attrs() { return {attr("values", values)}; }
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

// (condition: bool[]) with two regions, neither with parameters. Each symbol of `binds` is a whole
// dim of a result, and takes its value from the region that ran.
struct If {
  static constexpr OpInfo info{"if", Fusion::control};
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

// (condition: bool[], carried...) with one region, from the carried values to the next condition
// and their next values. The parameters have the results' types. Each symbol of `binds` is a whole
// dim of a carried value, and is bound anew on each turn.
struct While {
  static constexpr OpInfo info{"while", Fusion::control};
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

}  // namespace tirc
