// Linear systems and their factors, for batches of f32 or f64 matrices on the last two axes. Two
// operands have the same batch.
#pragma once

#include "ir/op.h"

namespace tirc {

// (a[..., m, n]) to (L below the diagonal and U from it on, swaps: i64[..., min(m, n)]). Step i
// swaps row i with row swaps[i], the first that has the column's largest magnitude.
struct Lu {
  static constexpr OpInfo info{"lu", Fusion::external};
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

// (swaps: i64[..., k]) to i64[..., size]: the rows' order after `lu`'s swaps. A row out of range is
// a fault.
struct RowOrder {
  static constexpr OpInfo info{"row_order", Fusion::external};
  Dim size;
  Attrs attrs() { return {attr("size", size)}; }
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

// (a[..., n, n], b[..., n, k]) to the x for which a x = b. For a general `a`, a pivot that is zero
// or NaN is a fault. Of a triangular one only that triangle is read, and a zero is divided by.
struct Solve {
  enum Form { general, lower, upper };
  static constexpr std::string_view form_names[]{"general", "lower", "upper"};
  static constexpr OpInfo info{"solve", Fusion::external};
  Form form = general;
  Attrs attrs() { return {enum_attr("form", form, form_names)}; }
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

// (a[..., n, n]) to the lower triangular L for which L Lᵀ = a. It reads a's lower triangle. A pivot
// that is zero or negative is a fault.
struct Cholesky {
  static constexpr OpInfo info{"cholesky", Fusion::external};
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

}  // namespace tirc
