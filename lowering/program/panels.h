// How a matrix product is cut for registers, caches and threads, and where that puts the elements
// of its right operand. The cost models in choose/ fill these in.
#pragma once

#include <optional>

#include "ir/tensor.h"
#include "lowering/target/dot_step.h"

namespace tirc::lowering {

// For columns that would leave many lanes idle: each gets several neighbouring lanes, which share
// out its depth and are added up at the end. 24 columns by 2 fill three registers of 16.
struct Fold {
  int ways;     // Lanes for each column.
  int columns;  // All of the product's.
  int lanes;    // Of a register.

  int registers() const { return (columns * ways + lanes - 1) / lanes; }  // For each row.
};

// The block of the result that stays in registers: some rows by some vectors of columns.
struct RegisterTile {
  const DotStep* step = nullptr;
  int rows = 1;
  int vectors = 1;
  int lanes = 1;
  std::optional<Fold> fold;

  int64_t columns() const { return int64_t{vectors} * lanes; }
  int row_registers() const { return fold ? fold->registers() : vectors; }
  int register_lanes() const { return fold ? fold->lanes : lanes; }
  int ways() const { return fold ? fold->ways : 1; }
  int64_t depth_at_once() const { return int64_t{step->depth} * ways(); }
  int64_t turn_depth() const { return 4 * depth_at_once(); }  // Of the unrolled loop.

  // A tile reads its *panel* of the right operand from start to end. So a panel has the tile's
  // columns, laid out as [depth / depth_at_once][column][depth_at_once].
  Dim panel_offset(Dim k, Dim column) const;
  // The same for column 0 and a multiple of depth_at_once, in any kind of number.
  template <class Number>
  Number panel_offset(Number k) const {
    return k * (row_registers() * register_lanes() / ways());
  }
};

// A right operand, packed as one panel after another.
struct Panels {
  RegisterTile tile;
  Dim columns;
  // The last panel has only the vectors that it needs, and its last vector moves back to end at
  // the last column. Otherwise it is as wide as the others, and its spare lanes hold anything.
  bool trimmed = false;

  Dim count() const { return ceil_div(columns, tile.columns()); }
  RegisterTile last_tile() const;
  int64_t first_column(int64_t panel, int vector) const;  // When trimmed.
  template <class Number>
  Number start(Number panel, Number depth) const {
    return panel * tile.panel_offset(depth);
  }
};

struct Blocking {
  Panels panels;
  int64_t block_tiles = 1;  // Row tiles that meet one panel before the next.
  int prefetch_lines = 0;   // Of the next panel, to fetch in each turn of the depth loop.
  Dim split_panels;         // 1 when the units of work are panels, and 0 when they are row tiles.
  // When set, the depth is summed in slices of this length, each from zero. The tiles of a block of
  // rows and `block_panels` panels all finish one slice before the next.
  int64_t slice_depth = 0;
  int64_t block_panels = 1;

  const RegisterTile& tile() const { return panels.tile; }
  int64_t block_rows() const { return block_tiles * tile().rows; }
  Dim units(Dim batches, Dim rows) const;
};

// In one float32 sum of more terms than this, the late ones would drown in the total.
inline constexpr int64_t longest_sum = 4096;

// Matrices whose element (k, column) of batch b is the tensor's element number
// b * batch_stride + depth_offsets[k] + column * column_stride.
struct MatrixSource {
  const Tensor& tensor;  // Of the dot step's right dtype.
  Ints depth_offsets;    // Whole steps.
  int64_t column_stride;
  int64_t batches = 1;
  int64_t batch_stride = 0;
};
// Packs them in trimmed panels. Returns [batches, elements].
Tensor pack(const MatrixSource& source, const Panels& panels);

Ints multiples(int64_t count, int64_t step);

}  // namespace tirc::lowering
