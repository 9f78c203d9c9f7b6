#pragma once

#include "ir/op.h"

namespace tirc {

// What the elements up to and including each one come to. `max` and `min` also give the position of
// the last such extreme, as i64, and to them NaN is the most extreme.
struct Scan {
  enum Kind { product, log_sum_exp, max, min };
  static constexpr std::string_view kind_names[]{"product", "log_sum_exp", "max", "min"};
  static constexpr OpInfo info{"scan", Fusion::external};
  Kind kind = product;
  int64_t axis = 0;
  Attrs attrs() { return {enum_attr("kind", kind, kind_names), attr("axis", axis)}; }
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

}  // namespace tirc
