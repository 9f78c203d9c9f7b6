// Kernels as the planner describes them: all that the emitters need, and nothing of the graph.
#pragma once

#include <variant>

#include "lowering/program/expr.h"
#include "lowering/program/grid.h"
#include "lowering/program/scratch.h"
#include "lowering/program/view.h"
#include "lowering/program/window.h"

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

// Elements that a later block will need for its counterpart of a row.
struct Lookahead {
  Place place;
  int64_t elements;
};

// Turns one row of floats into the whole numbers that an integer dot step takes. Each float is then
// about (number - zero) * scale. A row that holds NaN or infinity gets NaN for its scale.
struct Quantiser {
  Dim row;  // The symbol that these places, and the kernel's staging, use.
  int64_t depth;
  Place floats;
  Place numbers;
  Place scale;
  std::optional<Place> zero;  // Only bytes have one.
  std::optional<Grid> grid;   // Otherwise each row's own values decide.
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
  std::optional<Quantiser> quantiser;  // With one, the staging runs before it for each row.
  Place left;                          // Linear in the row and the depth.
  std::vector<Lookahead> lookaheads;
  Place right;  // The batch's first panel.
  Blocking blocking;
  Place partial_sums;  // Of the slices so far: [panel][tile], within a block.
  Store store;

  // At most.
  Dim staged_rows() const {
    return min(has_locals(row.end) ? row.end.upper_bound() : row.end, blocking.block_rows());
  }
};

// One filter for each channel. A unit of work is a row of the result.
struct DepthwiseKernel {
  Window window;
  View image;
  Place filter;  // Panels of one vector.
  DepthwiseTiling tiling;
  Dims position;  // The symbols that `store` uses.
  Store store;
};

// A convolution in which each patch of pixels is transformed, takes one product for each of its
// points, and is transformed back into a smaller patch of results.
struct WinogradKernel : WinogradShape {
  std::optional<View> image;  // To read a patch in place, when it lies within the image.
  Dims corner;                // Symbols for the patch's image, top row and left column.
  Nests staging;              // Otherwise these copy it, padded, to `patch`.
  Place patch;
  Place inputs;    // The transformed patches of a block: a plane for each point.
  Place products;  // Their products with one panel: a plane for each point.
  Place filter;    // [panel][filter point][piece][in][columns].
  Dims position;   // The symbols that `store` uses.
  Store store;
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
  // A wider result is made in strips of at most so many columns, each from top to bottom. The
  // columns that two strips both need are computed twice.
  int64_t strip_width = Dim::max_size;
  // The rings lie past the links' own regions of the scratch, which are known only once the links
  // have been planned. So the links use a symbol for that offset.
  Dim rings;
  Dim rings_offset;
};

// Some rows of one batch of a matmul, as symbols that a kernel around it binds.
struct RowBlock {
  size_t batch_axes;  // The result's other leading axes count as rows.
  Dim batch;
  Dim first;
  Dim count;
};

// A matmul, a softmax along its rows, and whatever takes those weights. Each does one block of rows
// before the next starts, so only that block's scores exist. A unit of work is a tile of rows.
struct SoftmaxKernel {
  // The largest weights of each row, in falling order.
  struct Selection {
    Loop row;
    Loop rank;
    Place weights;  // The row's first. It has room up to a whole cache line.
    Place values;
    Place positions;
  };
  Dim batches;
  Dim rows;
  int64_t block_tiles;
  RowBlock block;
  ProductKernel scores;
  Nest softmax;
  std::variant<ProductKernel, Selection> user;
};

// As in TircLaunch.
struct Work {
  Dim units;
  Dim costly_start;
};

struct Kernel {
  std::variant<LoopKernel, ProductKernel, DepthwiseKernel, WinogradKernel, ChainKernel,
               SoftmaxKernel>
      body;
  Work work;
  Scratch scratch;
};

}  // namespace tirc::lowering
