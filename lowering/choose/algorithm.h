// Which kind of kernel serves each convolution and matmul. This is decided once, before planning.
#pragma once

#include <unordered_map>

#include "lowering/choose/estimate.h"
#include "lowering/choose/whole_numbers.h"
#include "lowering/program/window.h"
#include "lowering/target/permissions.h"
#include "lowering/target/target.h"

namespace tirc::lowering {

enum class Algorithm {
  loops,   // A plain loop nest, for what no tiled kernel takes.
  matrix,  // Register tiles, on the operands as matrices.
  depthwise,
  winograd,
};

// The tiles of a matrix or a depthwise kernel are not here: they depend on where the planner puts
// the operands, so it asks for them and keeps them in the kernel.
struct ProductChoice {
  Algorithm algorithm = Algorithm::loops;
  const DotStep* step = nullptr;
  std::optional<WinogradShape> winograd;
  std::optional<ProductGrids> grids;  // When an integer step takes a quantised model's own numbers.

  // Whether the kernel copies the left operand in blocks, and so can compute it on the way.
  bool can_stage() const {
    return algorithm == Algorithm::matrix || algorithm == Algorithm::winograd;
  }
};

class Choices {
 public:
  // `exact` marks, by id, the values that no inexact algorithm may compute.
  Choices(const Function& function, const Target& target, const Permissions& permissions,
          const Estimator& estimate, const std::vector<bool>& exact);

  const ProductChoice& of(const Node& product) const { return choices_.at(&product); }

 private:
  std::unordered_map<const Node*, ProductChoice> choices_;
};

Window window_of(const Node& convolution);
bool has_one_tap(const Node& convolution);  // And no padding; it may have strides.

}  // namespace tirc::lowering
