// Convolutions and the matrix product. Images are [n, height, width, channels]. A bias is a
// separate add. Pairs are (height, width).
#pragma once

#include "ir/op.h"

namespace tirc {

// (image, filter[out, in / groups, height, width]). On each axis the result has
// (size + before + after - dilation * (window - 1) - 1) / stride + 1 elements, at least 1, with C's
// truncating division: a window may overhang the padding, and reads zeros there too.
struct Conv2d {
  static constexpr OpInfo info{"conv2d", Fusion::product};
  Ints strides{1, 1};
  Ints dilations{1, 1};
  Dims before{0, 0};  // Zeros.
  Dims after{0, 0};
  int64_t groups = 1;
  Attrs attrs() {
    return {attr("strides", strides), attr("dilations", dilations), attr("before", before),
            attr("after", after), attr("groups", groups)};
  }
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

// (image, filter[in, out / groups, height, width]). Input position i and tap k add to the result at
// i * stride + k * dilation - before, where that lies within `size`.
struct Conv2dTranspose {
  static constexpr OpInfo info{"conv2d_transpose", Fusion::product};
  Ints strides{1, 1};
  Ints dilations{1, 1};
  Dims before{0, 0};
  Dims size;
  int64_t groups = 1;
  Attrs attrs() {
    return {attr("strides", strides), attr("dilations", dilations), attr("before", before),
            dynamic_attr("size", size), attr("groups", groups)};
  }
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

// ([..., m, k], [..., k, n]) of rank 2 or more. The leading axes broadcast.
struct Matmul {
  static constexpr OpInfo info{"matmul", Fusion::product};
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

}  // namespace tirc
