// Whether a float32 product should run on an integer dot step, and on which.
#pragma once

#include "lowering/choose/algorithm.h"
#include "lowering/choose/winograd.h"

namespace tirc::lowering {

// Nothing, unless a step with weights no narrower than `narrowest` beats float32: directly, or by
// `winograd`. An exact product only ever takes the whole numbers that it already has.
std::optional<ProductChoice> choose_integers(const Node& product, const Target& target,
                                             DType narrowest, const Estimator& estimate,
                                             bool is_exact,
                                             const std::optional<WinogradChoice>& winograd);

}  // namespace tirc::lowering
