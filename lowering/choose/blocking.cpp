#include "lowering/choose/blocking.h"

#include <algorithm>

namespace tirc::lowering {

// A turn of the depth loop is four steps, and the block's tiles share the fetching.
int prefetch_lines(const RegisterTile& tile, int64_t rows) {
  const int64_t turn_lines =
      tile.panel_offset(4 * tile.step->depth) / line_elements(tile.step->right);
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
  const RegisterTile tile = tile_along_depth(target, step, size, shape.contiguous_run, most_rows)
                                .value_or(choose_tile(target, step, size, most_rows));
  Blocking blocking{{tile, shape.columns, shape.trimmed}};

  const Caches& caches = target.caches;
  const int64_t right_bytes = size.depth * size.columns * size_bytes(step.right);
  const int64_t tile_bytes = tile.rows * size.depth * size_bytes(step.left);
  // When the panels stay in the second-level cache, the rows stay in the first. Otherwise each
  // panel comes from afar, and has to serve many rows.
  blocking.block_tiles =
      right_bytes <= caches.second_level_bytes / 2
          ? std::clamp<int64_t>(caches.first_level_bytes / 2 / tile_bytes, 2, 32)
          : std::max<int64_t>(caches.second_level_bytes / 2 / tile_bytes, 128 / tile.rows);
  if (right_bytes > caches.first_level_bytes)
    blocking.prefetch_lines = prefetch_lines(tile, std::min(size.rows, blocking.block_rows()));
  // Threads share the smaller matrix and divide the larger.
  blocking.split_panels = if_negative(2 * shape.batches * shape.rows - shape.columns, 1, 0);
  if (shape.sliceable && shape.depth.upper_bound() > longest_sum)
    blocking.slice_depth = longest_sum / 4;
  return blocking;
}

}  // namespace tirc::lowering
