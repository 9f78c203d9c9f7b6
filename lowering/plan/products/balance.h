// Prepares constant weights for paired tiles: see Pairing, in program/kernel.h.
#pragma once

#include "lowering/program/panels.h"

namespace tirc::lowering {

// weight[k, column] = factors[k] * weights[k, column] * scale[column]
struct BalancedWeights {
  Tensor weights;       // Laid out as the source's.
  Tensor factors;       // [depth].
  Tensor column_terms;  // [2, columns]: each column's sum of b0 b1, and its scale.
};

// Nothing for a matrix in which few weights matter. A result could then be far smaller than the
// others of its row, and drown in their rounding errors.
std::optional<BalancedWeights> balance(const MatrixSource& source, int64_t columns);

}  // namespace tirc::lowering
