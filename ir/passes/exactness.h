// Where a change in a float's last bit could grow into a wrong answer. The passes and lowering both
// ask here before they make a rewrite that rounds differently.
#pragma once

#include "ir/function.h"

namespace tirc {

// By value id: the floats that must be computed as written, but for the order of a sum. They are
// - those that go on to a rounding (floor, a cast to an integer, ...) with no product on the way,
//   as in a quantised model, and
// - those that go on to any step function (a comparison, an argmax, ...) and may be whole numbers,
//   or otherwise free of rounding errors, so that they can lie exactly on the step.
std::vector<bool> find_exact_values(const Function& function);

// Whether the node is a convolution or a matmul whose constant weights are no round numbers, as
// trained ones never are. Its sums are then rounded, in an order that differs between libraries.
bool has_inexact_sums(const Node& node);

}  // namespace tirc
