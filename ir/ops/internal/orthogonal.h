// Decompositions by reflections and rotations, for batches of f32 or f64 matrices on the last two
// axes. For a[..., m, n], k is min(m, n). But for `qr`, an element that is not finite is a fault.
//
// A vector whose sign or phase is free has its element of the largest magnitude real and positive.
// Which vectors span a repeated value's space, or complete a basis, is not defined.
#pragma once

#include "ir/op.h"

namespace tirc {

// (a) to (Q[..., m, k], R[..., k, n]), with LAPACK's signs. With `complete`, m takes k's place.
struct Qr {
  static constexpr OpInfo info{"qr", Fusion::external};
  bool complete = false;
  Attrs attrs() { return {attr("complete", complete)}; }
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

// (a) to (the falling singular values [..., k], U[..., m, k], V[..., n, k]), or with a `complete`
// U and V, which are square. V settles the signs, or U when m < n.
struct Svd {
  enum Vectors { none, thin, complete };
  static constexpr std::string_view vectors_names[]{"none", "thin", "complete"};
  static constexpr OpInfo info{"svd", Fusion::external};
  Vectors vectors = none;
  Attrs attrs() { return {enum_attr("vectors", vectors, vectors_names)}; }
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

// (a[..., n, n]) to (the rising eigenvalues [..., n], their unit vectors as columns). It reads a's
// lower triangle.
struct SymmetricEigen {
  static constexpr OpInfo info{"symmetric_eigen", Fusion::external};
  bool vectors = false;
  Attrs attrs() { return {attr("vectors", vectors)}; }
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

// (a[..., n, n]) to the real and imaginary parts of the eigenvalues, then of their unit vectors as
// columns. The order is that in which Francis's iteration leaves them on the diagonal, which
// rounding can change. Of a conjugate pair, the positive imaginary part comes first.
struct GeneralEigen {
  static constexpr OpInfo info{"general_eigen", Fusion::external};
  bool vectors = false;
  Attrs attrs() { return {attr("vectors", vectors)}; }
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

}  // namespace tirc
