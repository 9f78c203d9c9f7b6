#pragma once

#include "ir/op.h"

namespace tirc {

// Keeps each reduced axis, with size 1. Over no elements: 0, 1, NaN (0 for integers), the lowest
// and the highest value (infinities for floats). max and min give NaN if any element is, and on
// bool are "any" and "all". The mean of integers truncates.
struct Reduce {
  enum Kind { sum, product, mean, max, min };
  static constexpr std::string_view kind_names[]{"sum", "product", "mean", "max", "min"};
  static constexpr OpInfo info{"reduce", Fusion::reduction};
  Kind kind = sum;
  Ints axes;  // Rising.
  Attrs attrs() { return {enum_attr("kind", kind, kind_names), attr("axes", axes)}; }
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

// exp(max(x - m, -64)) over its sum, where m is the maximum along the axis.
struct Softmax {
  static constexpr OpInfo info{"softmax", Fusion::reduction};
  int64_t axis = 0;
  Attrs attrs() { return {attr("axis", axis)}; }
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

// (x - mean) / sqrt(variance + epsilon) along the last axis. Scale and bias are separate ops.
struct LayerNorm {
  static constexpr OpInfo info{"layer_norm", Fusion::reduction};
  double epsilon = 1e-5;
  Attrs attrs() { return {attr("epsilon", epsilon)}; }
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

}  // namespace tirc
