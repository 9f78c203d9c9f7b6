// Each pass returns a function that computes the same, without dead code.
#pragma once

#include "ir/function.h"

namespace tirc {

Function dynamic_to_static(const Function& function);
Function fold_constants(const Function& function);
Function merge_duplicates(const Function& function);
Function remove_dead_code(const Function& function);
Function simplify(const Function& function);
Function choose_layout(const Function& function);
Function fold_affine(const Function& function);
Function hoist_invariants(const Function& function);
Function lower_transposed_conv(const Function& function);
Function fold_shuffles(const Function& function);
Function shape_kernels(const Function& function);
Function shrink_tensors(const Function& function);

// The parts of those passes that change nothing but the order of a sum.
Function lower_transposed_conv_exactly(const Function& function);
Function shape_kernels_exactly(const Function& function);

}  // namespace tirc
