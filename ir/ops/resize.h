#pragma once

#include "ir/op.h"

namespace tirc {

// (x, scales: f32[axes]). Resamples each of `axes`, and copies x when no size changes.
//
// Result position i reads around the source position p, in f32. The step is 0 when the new size is
// 1; else (old - 1) / (new - 1) for `corners`; else 1 / scale where the scale is positive; else
// old / new. p is step * i, but step * (i + 0.5) - 0.5 for `half_pixel`.
// - nearest reads at trunc(p), or trunc(p + 0.5) for `corners`; it has no `half_pixel`.
// - linear first raises p to 0, and blends floor(p) and the next element.
// - cubic blends the four elements from floor(p) - 1 with Keys' kernel, a = -0.75.
// Every position read is clamped to the image.
struct Resize {
  enum Method { nearest, linear, cubic };
  enum Alignment { asymmetric, half_pixel, corners };
  static constexpr std::string_view method_names[]{"nearest", "linear", "cubic"};
  static constexpr std::string_view alignment_names[]{"asymmetric", "half_pixel", "corners"};
  static constexpr OpInfo info{"resize", Fusion::injective};
  Ints axes;
  Dims size;  // One for each of `axes`, at least 1.
  Method method = nearest;
  Alignment alignment = asymmetric;
  Attrs attrs() {
    return {attr("axes", axes), dynamic_attr("size", size),
            enum_attr("method", method, method_names),
            enum_attr("alignment", alignment, alignment_names)};
  }
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

}  // namespace tirc
