// How a matrix product is cut for registers, caches and threads.
#pragma once

#include "ir/tensor.h"
#include "lowering/target.h"

namespace tirc::lowering {

inline constexpr int64_t float_bytes = sizeof(float);
inline constexpr int64_t line_floats = 16;  // In a cache line.

// The block of the result that stays in registers.
struct RegisterTile {
  int rows = 1;
  int vectors = 1;
  int lanes = 1;
  // For a few columns only: the lanes run along the depth, and each vector is one column.
  bool along_depth = false;

  int64_t columns() const { return int64_t{vectors} * (along_depth ? 1 : lanes); }
};

// The right-hand matrix is packed in *panels* of a tile's width, each [depth][columns].
struct Panels {
  RegisterTile tile;
  Dim columns;
  // The last panel has only the vectors that it needs, and its last vector moves back to end at
  // the last column. Otherwise it is as wide as the others, and its spare lanes hold anything.
  bool trimmed = false;

  Dim count() const { return ceil_div(columns, tile.columns()); }
  RegisterTile last_tile() const;
  int64_t first_column(int64_t panel, int vector) const;  // When trimmed.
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

// Typical sizes of a product.
struct ProductSize {
  int64_t rows;
  int64_t depth;
  int64_t columns;
};

int lanes_of(const Target& target);  // Floats in a vector.
double cycles_of(const RegisterTile& tile, const ProductSize& size);
RegisterTile choose_tile(const Target& target, const ProductSize& size, int most_rows);
// For a depth that comes in contiguous runs of `run` floats, when such a tile is the faster.
std::optional<RegisterTile> tile_along_depth(const Target& target, const ProductSize& size,
                                             int64_t run, int most_rows);
int prefetch_lines(const RegisterTile& tile, int64_t rows);  // For the rows of one block.
// In one float32 sum of more terms than this, the late ones would drown in the total.
inline constexpr int64_t longest_sum = 4096;
Blocking choose_blocking(const Panels& panels, const ProductSize& size, Dim all_rows);
void slice_depth(Blocking& blocking, Dim depth);

// Packs trimmed panels of the matrices whose element (k, column) of batch b is at
// source[b * batch_stride + depth_offsets[k] + column * column_stride]. Returns [batches, floats].
struct MatrixSource {
  const float* data;
  Ints depth_offsets;
  int64_t column_stride;
  int64_t batches = 1;
  int64_t batch_stride = 0;
};
Tensor pack(const MatrixSource& source, const Panels& panels);

Ints multiples(int64_t count, int64_t step);

}  // namespace tirc::lowering
