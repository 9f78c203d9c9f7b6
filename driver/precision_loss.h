// What narrower products cost in accuracy, and which of them cost most.
#pragma once

#include "tirc/compiler.h"

namespace tirc::driver {

// For floats, the L2 norm of the difference over that of `wanted`. For other dtypes, the share of
// elements that differ. It is 1 when the shapes differ.
double relative_error(const Tensor& got, const Tensor& wanted);

struct LayerLoss {
  Origin origin;
  double error;  // Of the worst output, when this product alone runs on integers.
};

// For each product that the options let run on integers on this machine, the worst first.
// `function` has its edges already.
std::vector<LayerLoss> layer_losses(const Function& function, Tensors inputs,
                                    CompileOptions options, int threads);

}  // namespace tirc::driver
