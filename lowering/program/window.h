// The shapes of the kernels that slide a window over an image.
#pragma once

#include <array>

#include "lowering/program/panels.h"

namespace tirc::lowering {

// A convolution's geometry, with pairs as (height, width).
struct Window {
  Ints size;
  Ints strides;
  Ints dilations;
  Dims before;
  Dims after;
  Dims image_shape;
  Dims result_shape;

  int64_t span(int axis) const { return (size[axis] - 1) * dilations[axis] + 1; }
};

// A depthwise tile is some pixels of one row, in one vector of channels.
struct DepthwiseTiling {
  RegisterTile channels;    // That vector.
  std::vector<int> widths;  // In pixels, falling; the last fits every image.
  int64_t strip_rows = 1;   // Rows that a tile runs down before the next tile starts.
  bool looks_ahead = false;
};

// Winograd's F(results, taps) along one axis of a window. With one of each it changes nothing.
// With a stride of 2 there are three taps. The outer ones meet only even pixels, and make an
// F(results, 2). Each odd pixel is then a point as it stands, and all of those share the middle
// tap.
struct WinogradAxis {
  int64_t results = 1;
  int64_t taps = 1;
  int64_t pieces = 1;  // Of a longer window, which add up as more channels would.
  int64_t dilation = 1;
  int64_t stride = 1;

  int64_t side() const { return (results - 1) * stride + taps; }  // In pixels, and in points.
  int64_t interpolated() const { return stride == 1 ? side() : results + 1; }  // The first points.
  int64_t filter_points() const { return interpolated() + stride - 1; }
  // The interpolation points are 0, infinity, and each of these with both signs.
  std::vector<double> roots() const;
  // A dilated window's patches interleave.
  Dim patch_count(Dim size) const { return ceil_div(size, results * dilation) * dilation; }
  Dim first_result(Dim patch) const {
    return floor_div(patch, dilation) * (results * dilation) + floor_mod(patch, dilation);
  }
};

struct WinogradShape {
  Window window;
  std::array<WinogradAxis, 2> axes;
  int64_t ins = 0;     // Channels, of all groups.
  int64_t groups = 1;  // No panel straddles two.
  Blocking blocking;   // A row of the products is a patch.

  int64_t points() const { return axes[0].side() * axes[1].side(); }
  int64_t filter_points() const { return axes[0].filter_points() * axes[1].filter_points(); }
  int64_t pieces() const { return axes[0].pieces * axes[1].pieces; }
  int64_t row_elements() const { return pieces() * ins; }  // Of one patch, at one point.
  int64_t depth() const { return row_elements() / groups; }
  Dims patch_counts() const;  // Images, rows and columns.
  // In the scratch.
  int64_t patch_elements() const;
  int64_t input_plane_elements() const;
  int64_t product_plane_elements() const;
};

}  // namespace tirc::lowering
