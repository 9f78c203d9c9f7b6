// The cost model of a register tile.
#pragma once

#include "lowering/program/panels.h"
#include "lowering/target/target.h"

namespace tirc::lowering {

// Typical sizes of a product.
struct ProductSize {
  int64_t rows;
  int64_t depth;
  int64_t columns;
};

double cycles_of(const Target& target, const RegisterTile& tile, const ProductSize& size);
// With the first fetch of so many weights, which overlaps with the arithmetic, but not wholly.
double cycles_with_weights(const Target& target, const DotStep& step, double arithmetic,
                           int64_t weights);
// The left operand's elements come in contiguous runs of `run`, along the depth.
RegisterTile choose_tile(const Target& target, const DotStep& step, const ProductSize& size,
                         int most_rows, int64_t run = 1);
// The most rows for a tile whose rows lie this far apart.
int most_tile_rows(Dim row_stride);

inline int64_t ceil_quotient(int64_t a, int64_t b) { return (a + b - 1) / b; }

}  // namespace tirc::lowering
