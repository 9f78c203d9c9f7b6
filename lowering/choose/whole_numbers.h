// Finds the whole numbers that a quantised model holds in floats.
#pragma once

#include <optional>
#include <vector>

#include "ir/function.h"
#include "lowering/program/grid.h"

namespace tirc::lowering {

struct ProductGrids {
  Grid left;                        // It includes zero, which pads.
  std::vector<float> column_steps;  // Each weight is a signed byte times its column's step.
};

// For a matmul or a convolution with one matrix of finite constant weights.
std::optional<ProductGrids> grids_of(const Node& product);

}  // namespace tirc::lowering
