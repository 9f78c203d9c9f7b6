// What the detection ops share. The last axis of a box is (x0, y0, x1, y1), and of a pair (x, y).
#pragma once

#include "frontend_paddle/call.h"

namespace tirc::paddle {

Expr low_pair(Expr boxes);
Expr high_pair(Expr boxes);
Expr as_boxes(Expr x);  // x, checked to end in an axis of 4.

// With an `edge` of 1, a box includes its far pixels.
struct Centred {
  static Centred of(Expr boxes, double edge);
  // Moved by the low pair of `deltas` times the size, and grown by exp of its high pair.
  Centred shifted(Expr deltas, std::optional<double> most_growth = {}) const;
  Expr corners(double edge) const;

  Expr centre;
  Expr size;
};

Expr image_sizes(Expr info);                        // From rows of (height, width, ...) to pairs.
Expr clipped(Expr boxes, Expr far_corner);          // To lie between the origin and that pair.
Expr grid_cells(Expr like, Dim height, Dim width);  // [height, width, 2], in like's dtype.
Expr pair_of(Expr like, Dim x, Dim y);
Expr reals_like(Expr like, const Ints& shape, const std::vector<double>& values);

// Paddle's kernels take their thresholds as float32, whatever the file stores.
double read_float(Call& op, Call::Name name, double fallback);

}  // namespace tirc::paddle
