#include "lowering/choose/blocking.h"

#include <algorithm>

namespace tirc::lowering {
namespace {

// With fewer tiles of rows, a panel is read too seldom for its place in a cache to matter.
constexpr int64_t least_tiles_to_slice = 4;
constexpr int64_t least_block_rows = 128;  // For panels that come from afar.
// With so many columns for each step of the depth, storing the result is the harder part. Each of
// its rows is on a page of its own, and a core keeps only so many addresses of pages at hand.
constexpr int64_t wide_result = 8;
constexpr int64_t most_rows_written = 64;

// A panel and a block of rows should stay in the second-level cache. Short slices would cost more
// in partial sums than they save.
int64_t choose_slice_depth(const Caches& caches, const RegisterTile& tile,
                           const ProductShape& shape, const ProductSize& size) {
  if (!shape.sliceable) return 0;
  const int64_t most =
      caches.second_level_bytes / 2 / least_block_rows / size_bytes(tile.step->left);
  if (shape.depth.is_constant() && size.depth > 2 * most &&
      size.rows >= least_tiles_to_slice * tile.rows) {
    const int64_t line = line_elements(tile.step->left);
    return ceil_quotient(size.depth, line * ceil_quotient(size.depth, most)) * line;
  }
  return shape.depth.upper_bound() > longest_sum ? longest_sum / 4 : 0;
}

// When the panels stay in the second-level cache, the rows stay in the first. Otherwise each panel
// comes from afar, and has to serve many rows.
int64_t choose_block_tiles(const Caches& caches, const RegisterTile& tile, int64_t depth,
                           bool panels_stay) {
  const int64_t tile_bytes = tile.rows * depth * size_bytes(tile.step->left);
  return panels_stay ? std::clamp<int64_t>(caches.first_level_bytes / 2 / tile_bytes, 2, 32)
                     : std::max<int64_t>(caches.second_level_bytes / 2 / tile_bytes,
                                         least_block_rows / tile.rows);
}

}  // namespace

// The block's tiles share the fetching.
int prefetch_lines(const RegisterTile& tile, int64_t rows) {
  const int64_t turn_lines = tile.panel_offset(tile.turn_depth()) / line_elements(tile.step->right);
  return static_cast<int>(
      std::clamp<int64_t>(ceil_quotient(turn_lines, ceil_quotient(rows, tile.rows)), 1, 4));
}

Blocking choose_blocking(const Target& target, const DotStep& step, const ProductShape& shape,
                         const Estimator& estimate) {
  ProductSize size{estimate(shape.rows), estimate(shape.depth), estimate(shape.columns)};
  int most_rows = shape.most_rows;
  if (shape.rows.is_constant()) {
    most_rows = static_cast<int>(std::min<int64_t>(most_rows, size.rows));
  } else if (size.rows < most_rows) {
    size.rows = 4;  // A batch of one runs row by row, and a larger one should find a tile.
  }
  const RegisterTile tile = choose_tile(target, step, size, most_rows, shape.contiguous_run);

  const Caches& caches = target.caches;
  const int64_t right_bytes = size.depth * size.columns * size_bytes(step.right);
  const bool panels_stay = right_bytes <= caches.second_level_bytes / 2;
  Blocking blocking{{tile, shape.columns, shape.trimmed}};
  blocking.slice_depth = choose_slice_depth(caches, tile, shape, size);
  const int64_t depth =
      blocking.slice_depth != 0 ? std::min(blocking.slice_depth, size.depth) : size.depth;
  blocking.block_tiles = choose_block_tiles(caches, tile, depth, panels_stay);
  if (!panels_stay && size.columns > wide_result * size.depth)
    blocking.block_tiles = std::min(blocking.block_tiles, most_rows_written / tile.rows);
  const int64_t block_rows = std::min(size.rows, blocking.block_rows());
  if (blocking.slice_depth != 0) {
    const int64_t sum_bytes = block_rows * tile.columns() * size_bytes(step.sum);
    blocking.block_panels = std::clamp<int64_t>(caches.second_level_bytes / 4 / sum_bytes, 1,
                                                ceil_quotient(size.columns, tile.columns()));
  }
  if (right_bytes > caches.first_level_bytes)
    blocking.prefetch_lines = prefetch_lines(tile, block_rows);
  // Threads share the smaller matrix and divide the larger.
  blocking.split_panels = if_negative(2 * shape.batches * shape.rows - shape.columns, 1, 0);
  return blocking;
}

}  // namespace tirc::lowering
