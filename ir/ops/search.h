// Extern ops that order or find elements, of any dtype but f16 and bf16. Positions are i64. Where
// the data decides a size, the result has room for the most there can be, its unused part is zero,
// and the last result is the count, an i64[].
#pragma once

#include "ir/op.h"

namespace tirc {

// The position of the first largest or smallest element. Keeps the axis, with size 1. NaN is
// passed over, and 0 is the answer when nothing beats the lowest (or highest) finite value.
struct ArgReduce {
  enum Kind { max, min };
  static constexpr std::string_view kind_names[]{"max", "min"};
  static constexpr OpInfo info{"arg_reduce", Fusion::external};
  Kind kind = max;
  int64_t axis = 0;
  Attrs attrs() { return {enum_attr("kind", kind, kind_names), attr("axis", axis)}; }
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

// Gives (values, positions): the first k of a stable sort, in which NaN is above every number.
// With k the axis's size, it is the whole sort.
struct TopK {
  static constexpr OpInfo info{"top_k", Fusion::external};
  Dim k;
  int64_t axis = 0;
  bool descending = true;
  Attrs attrs() {
    return {dynamic_attr("k", k), attr("axis", axis), attr("descending", descending)};
  }
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

// (mask: bool). Gives (coordinates[elements, rank], count) of the true elements, in order.
struct Nonzero {
  static constexpr OpInfo info{"nonzero", Fusion::external};
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

// (x[n, width]). Groups equal rows, and gives (each group's first row [n], each row's group [n],
// each group's size [n], count). Groups rise in top_k's order, column by column, or else are in
// order of appearance. NaNs are equal.
struct Unique {
  static constexpr OpInfo info{"unique", Fusion::external};
  bool sorted = true;
  Attrs attrs() { return {attr("sorted", sorted)}; }
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

}  // namespace tirc
