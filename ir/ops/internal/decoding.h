// Extern ops on decoded tokens.
#pragma once

#include "ir/op.h"

namespace tirc {

// (parents: i64[steps, batch, beams]). Gives, for each beam of the last step, the beam that it
// descends from at every step. A parent that is followed and is no beam is a fault.
struct TraceBeams {
  static constexpr OpInfo info{"trace_beams", Fusion::external};
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

// (a: i64[batch, m], b: i64[batch, n], a's lengths: i64[batch], b's) to i64[batch]: the fewest
// insertions, deletions and replacements that turn a into b. A length out of range is a fault.
struct EditDistance {
  static constexpr OpInfo info{"edit_distance", Fusion::external};
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

}  // namespace tirc
