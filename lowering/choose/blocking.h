// Cuts a matrix product into blocks that fit the caches.
#pragma once

#include "lowering/choose/estimate.h"
#include "lowering/choose/tiles.h"

namespace tirc::lowering {

// A product's sizes, and what its operands' places allow.
struct ProductShape {
  Dim batches;
  Dim rows;  // Of one batch.
  Dim depth;
  Dim columns;
  bool trimmed;                // See Panels.
  int most_rows;               // Of a tile.
  int64_t contiguous_run = 1;  // Of the left operand's elements, along the depth.
  bool sliceable = true;       // The depth is one loop, which can stop and go on.
};

Blocking choose_blocking(const Target& target, const DotStep& step, const ProductShape& shape,
                         const Estimator& estimate);
int prefetch_lines(const RegisterTile& tile, int64_t rows);  // For the rows of one block.

}  // namespace tirc::lowering
