#pragma once

#include "ir/op.h"

namespace tirc {

// (x, holds: bool of any shape) to x. It is a fault, which states the claim, unless all hold.
struct Expect {
  enum Claim { probabilities, sorted_segments, fitting_lengths, finite_range };
  static constexpr std::string_view claim_names[]{"probabilities", "sorted_segments",
                                                  "fitting_lengths", "finite_range"};
  static constexpr OpInfo info{"expect", Fusion::external};
  Claim claim = probabilities;
  Attrs attrs() { return {enum_attr("claim", claim, claim_names)}; }
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

}  // namespace tirc
