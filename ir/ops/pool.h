// Pooling of [n, height, width, channels] floats. Pairs are (height, width). A maximum starts from
// the lowest finite value and skips NaN.
#pragma once

#include "ir/op.h"

namespace tirc {

enum class PoolKind { max, average };
inline constexpr std::string_view pool_kind_names[]{"max", "average"};

// On each axis the result has (size + before + after - window + (ceil_mode ? stride - 1 : 0)) /
// stride + 1 elements, at least 1, with C's truncating division. Window i starts at
// i * stride - before. An average divides by the number of its elements inside the image or, with
// `count_padding`, by the number below size + before (not + after).
struct Pool2d {
  static constexpr OpInfo info{"pool2d", Fusion::reduction};
  PoolKind kind = PoolKind::max;
  Ints window{1, 1};
  Ints strides{1, 1};
  Dims before{0, 0};
  Dims after{0, 0};
  bool ceil_mode = false;
  bool count_padding = false;
  Attrs attrs() {
    return {enum_attr("kind", kind, pool_kind_names),
            attr("window", window),
            attr("strides", strides),
            attr("before", before),
            attr("after", after),
            attr("ceil_mode", ceil_mode),
            attr("count_padding", count_padding)};
  }
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

// Window i of n over a size s is [floor(i * s / n), ceil((i + 1) * s / n)).
struct AdaptivePool2d {
  static constexpr OpInfo info{"adaptive_pool2d", Fusion::reduction};
  PoolKind kind = PoolKind::max;
  Dims size;
  Attrs attrs() { return {enum_attr("kind", kind, pool_kind_names), attr("size", size)}; }
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

}  // namespace tirc
