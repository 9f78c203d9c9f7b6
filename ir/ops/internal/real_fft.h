// Fourier transforms of real lines, along the last axis and unscaled. A half spectrum is the first
// n / 2 + 1 elements of `fft`'s result, for a line of n > 0.
#pragma once

#include "ir/op.h"

namespace tirc {

// (x) to the (real, imaginary) parts of its half spectrum.
struct RealFft {
  static constexpr OpInfo info{"real_fft", Fusion::external};
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

// (real, imaginary) of a half spectrum, to `size` times the line that has it. The imaginary parts
// that such a spectrum cannot have, at 0 and at size / 2, are not read.
struct InverseRealFft {
  static constexpr OpInfo info{"inverse_real_fft", Fusion::external};
  Dim size;
  Attrs attrs() { return {attr("size", size)}; }
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

}  // namespace tirc
