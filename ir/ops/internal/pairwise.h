#pragma once

#include "ir/op.h"

namespace tirc {

// (a, b), floats of one type: the functions of two elements that no formula over `binary` gives.
struct Pairwise {
  enum Kind {
    copy_sign,    // a's magnitude with b's sign bit.
    next_after,   // a's neighbour towards b.
    upper_gamma,  // The regularised Q(a, b). NaN unless a > 0 and b >= 0.
  };
  static constexpr std::string_view kind_names[]{"copy_sign", "next_after", "upper_gamma"};
  static constexpr OpInfo info{"pairwise", Fusion::external};
  Kind kind = copy_sign;
  Attrs attrs() { return {enum_attr("kind", kind, kind_names)}; }
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

}  // namespace tirc
