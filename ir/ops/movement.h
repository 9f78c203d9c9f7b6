// Ops that rearrange elements of any dtype. Axes count from 0 and are never negative, but for
// concatenate's.
#pragma once

#include "ir/op.h"

namespace tirc {

// One entry may be -1, for the size that is left over. A symbolic entry can mean -1, or 0 in the
// sense of `copy_zeros`, only if it depends on a '$' symbol: other negative sizes fail a guard.
struct Reshape {
  static constexpr OpInfo info{"reshape", Fusion::injective};
  Dims shape;
  bool copy_zeros = false;  // A 0 stands for the operand's size on that axis.
  Attrs attrs() { return {dynamic_attr("shape", shape), attr("copy_zeros", copy_zeros)}; }
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

// Result axis i is the operand's axis `axes[i]`.
struct Transpose {
  static constexpr OpInfo info{"transpose", Fusion::injective};
  Ints axes;
  Attrs attrs() { return {attr("axes", axes)}; }
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

// One way only: aligned at the last axis, each of the operand's sizes is 1 or the target's.
// An entry of -1 keeps the operand's size, under the same rule for symbols as reshape's.
struct BroadcastTo {
  static constexpr OpInfo info{"broadcast_to", Fusion::injective};
  Dims shape;
  Attrs attrs() { return {dynamic_attr("shape", shape)}; }
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

// Python's x[start:end:step] on each of `axes`: negative positions count from the end, and all are
// clamped. A constant position beyond ±Dim::max_size - 1 is past that end, whatever the size.
struct Slice {
  static constexpr OpInfo info{"slice", Fusion::injective};
  Ints axes;
  Dims starts;
  Dims ends;
  Dims steps;
  Attrs attrs() {
    return {attr("axes", axes), dynamic_attr("starts", starts), dynamic_attr("ends", ends),
            dynamic_attr("steps", steps)};
  }

  struct Range {
    Dim first;
    Dim count;
    Dim step;
  };
  std::vector<Range> ranges(const Dims& operand_shape) const;  // One for each operand axis.
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

// One or more pieces, equal in size on every other axis.
struct Concatenate {
  static constexpr OpInfo info{"concatenate", Fusion::external};
  Dim axis;  // Counts from the end when negative.
  Attrs attrs() { return {dynamic_attr("axis", axis)}; }
  std::optional<int64_t> known_axis(int64_t rank) const;  // From 0, when it is a constant.
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

struct Tile {
  static constexpr OpInfo info{"tile", Fusion::injective};
  Dims repeats;  // One for each axis.
  Attrs attrs() { return {dynamic_attr("repeats", repeats)}; }
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

// (x, scalar). The scalar is used by the constant mode alone. Amounts are never negative; `reflect`
// needs them below the size, and `edge` and `wrap` need a size above 0 where they pad.
struct Pad {
  enum Mode { constant, edge, reflect, wrap };
  static constexpr std::string_view mode_names[]{"constant", "edge", "reflect", "wrap"};
  static constexpr OpInfo info{"pad", Fusion::injective};
  Dims before;  // One for each axis.
  Dims after;
  Mode mode = constant;
  Attrs attrs() {
    return {dynamic_attr("before", before), dynamic_attr("after", after),
            enum_attr("mode", mode, mode_names)};
  }
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

// [n, h, w, rows * columns * c] to [n, h * rows, w * columns, c]: the channels of each pixel, in
// that order, become a block of pixels.
struct DepthToSpace {
  static constexpr OpInfo info{"depth_to_space", Fusion::injective};
  int64_t rows = 1;
  int64_t columns = 1;
  Attrs attrs() { return {attr("rows", rows), attr("columns", columns)}; }
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

}  // namespace tirc
