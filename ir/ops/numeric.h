// Extern ops of numerical computing.
#pragma once

#include "ir/op.h"

namespace tirc {

// Running sums, added in order in the operand's dtype.
struct Cumsum {
  static constexpr OpInfo info{"cumsum", Fusion::external};
  int64_t axis = 0;
  bool exclusive = false;  // A sum leaves out its own element.
  bool reverse = false;    // Sums run from the end.
  Attrs attrs() {
    return {attr("axis", axis), attr("exclusive", exclusive), attr("reverse", reverse)};
  }
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

// ([..., n, n]) of floats, by elimination with row pivoting. A zero pivot is a fault.
struct Inverse {
  static constexpr OpInfo info{"inverse", Fusion::external};
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

// (real, imaginary) to (real, imaginary): Σ x[j] * exp(-2πi * j * k / n) along the last axis, of
// any size, unscaled. Swapping the parts before and after gives the opposite sign.
struct Fft {
  static constexpr OpInfo info{"fft", Fusion::external};
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

// (seed: i64[]). Uniform in [0, 1), or standard normal, in f32 or f64. Element i is a function of
// the seed and i alone, so a run repeats exactly: give each use, and each loop turn, its own seed.
struct Random {
  enum Distribution { uniform, normal };
  static constexpr std::string_view distribution_names[]{"uniform", "normal"};
  static constexpr OpInfo info{"random", Fusion::external, true};
  Distribution distribution = uniform;
  Dims shape;
  DType dtype = DType::f32;
  Attrs attrs() {
    return {enum_attr("distribution", distribution, distribution_names),
            dynamic_attr("shape", shape), attr("dtype", dtype)};
  }
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

}  // namespace tirc
