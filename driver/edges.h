// The options `pixels` and `top`, which put a model's first and last steps into it as ordinary IR.
#pragma once

#include "runtime/signature.h"
#include "tirc/compiler.h"

namespace tirc::driver {

// Throws Error if the function has no such input or output as the options need.
Function with_edges(const Function& function, const CompileOptions& options);

// The inputs that `with_edges` leaves.
std::vector<runtime::TensorSpec> with_edges(std::vector<runtime::TensorSpec> inputs,
                                            const CompileOptions& options);

// The shape of the pixels may be given in their own order, which ends with the channel count, or in
// the model's. These put it in one of the two.
InputShapes in_model_order(InputShapes shapes, const CompileOptions& options);
InputShapes in_pixel_order(InputShapes shapes, const CompileOptions& options);

// Nothing unless one of the four is given, and then all but `swap_channels` must be.
std::optional<Pixels> pixels_of(const std::optional<std::string>& input, std::vector<double> mean,
                                std::vector<double> deviation, bool swap_channels);

// The edges' part of `flags_of`.
std::string edge_flags(const CompileOptions& options);

}  // namespace tirc::driver
