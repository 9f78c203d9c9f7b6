// Kernels as the planner describes them: all that the emitters need, and nothing of the graph.
#pragma once

#include <array>
#include <variant>

#include "lowering/plan/blocking.h"
#include "lowering/plan/expr.h"
#include "lowering/plan/view.h"

namespace tirc::lowering {

struct Loop {
  Dim symbol;
  Dim begin;
  Dim end;
};

struct Store {
  Place place;
  Expr value;
};

// Loops around one store, outermost first. The last is the one that runs in vector lanes. A store
// may be repeated, since no kernel reads what it writes.
struct Nest {
  std::vector<Loop> loops;
  Store store;
};

using Nests = std::vector<Nest>;

// Everything but products. Each unit of work runs a part of each nest.
struct LoopKernel {
  struct Part {
    Dim units;                                // Later units skip this nest.
    std::vector<std::pair<Dim, Dim>> locals;  // Symbols and their values, which follow from `unit`.
    Nest nest;
  };
  Dim unit;
  std::vector<Part> parts;
};

// Floats that a later block will need for its counterpart of a row.
struct Lookahead {
  Place place;
  int64_t floats;
};

// For each batch: result[row, column] = Σ left[row, depth...] * right[depth..., column].
struct ProductKernel {
  Loop batch;
  Loop row;
  Loop column;
  std::vector<Loop> depth;
  // Run for the rows [first_row, end_row) of each block, to put them where `left` points.
  Nests staging;
  Dim first_row;
  Dim end_row;
  Place left;  // Linear in the row and the depth.
  std::vector<Lookahead> lookaheads;
  Place right;  // The batch's first panel.
  Blocking blocking;
  Place partial_sums;  // Of the slices so far: [panel][tile], within a block.
  Store store;

  Dim staged_rows() const { return min(row.end, blocking.block_rows()); }  // At most.
};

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

// One filter for each channel. A unit of work is a row of the result.
struct DepthwiseKernel {
  Window window;
  View image;
  Place filter;  // Panels of one vector.
  int lanes = 1;
  int64_t strip_rows = 1;  // Rows that a tile runs down before the next tile starts.
  bool looks_ahead = false;
  std::vector<int> tile_widths;  // Falling; the last fits every width.
  Dims position;                 // The symbols that `store` uses.
  Store store;
};

// Winograd's F(results, taps) along one axis of a window. With one of each it changes nothing.
struct WinogradAxis {
  int64_t results = 1;
  int64_t taps = 1;
  int64_t pieces = 1;  // Of a longer window, which add up as more channels would.
  int64_t dilation = 1;

  int64_t side() const { return results + taps - 1; }
  // The interpolation points are 0, infinity, and each of these with both signs.
  std::vector<double> roots() const;
  // A dilated window's patches interleave.
  Dim patch_count(Dim size) const { return ceil_div(size, results * dilation) * dilation; }
  Dim first_result(Dim patch) const {
    return floor_div(patch, dilation) * (results * dilation) + floor_mod(patch, dilation);
  }
};

// A convolution of stride 1: each patch of pixels is transformed, takes one product for each of its
// points, and is transformed back into a smaller patch of results.
struct WinogradKernel {
  Window window;
  std::array<WinogradAxis, 2> axes;
  int64_t ins = 0;            // Channels, of all groups.
  int64_t groups = 1;         // No panel straddles two.
  std::optional<View> image;  // To read a patch in place, when it lies within the image.
  Dims corner;                // Symbols for the patch's image, top row and left column.
  Nests staging;              // Copies that patch, padded, to the start of the scratch.
  Place filter;               // [panel][point][piece][in][columns].
  Blocking blocking;
  Dims position;  // The symbols that `store` uses.
  Store store;

  int64_t points() const { return axes[0].side() * axes[1].side(); }
  int64_t pieces() const { return axes[0].pieces * axes[1].pieces; }
  int64_t row_floats() const { return pieces() * ins; }  // Of one patch, at one point.
  int64_t depth() const { return row_floats() / groups; }
  Dims patch_counts() const;  // Images, rows and columns.
  // The scratch holds a patch, then a plane of inputs for each point, then one of products.
  int64_t patch_floats() const;
  int64_t input_plane_floats() const;
  int64_t product_plane_floats() const;
};

// Convolutions that feed each other through rings of rows in the scratch. A unit of work is a row
// of the last one's result.
struct ChainKernel {
  struct Link {
    std::variant<ProductKernel, DepthwiseKernel> body;
    Window window;
    Dim row_units;  // The body's units for each row of its result.
  };
  std::vector<Link> links;
  Dim rings;  // A symbol for `rings_offset`, which lies past the links' own use of the scratch.
  Dim rings_offset;
};

// As in TircLaunch.
struct Work {
  Dim units;
  Dim scratch_bytes;
  Dim costly_start;
};

struct Kernel {
  std::variant<LoopKernel, ProductKernel, DepthwiseKernel, WinogradKernel, ChainKernel> body;
  Work work;
};

}  // namespace tirc::lowering
