#pragma once

#include "driver/cli/commands.h"
#include "runtime/signature.h"
#include "tirc/compiler.h"

namespace tirc::cli {

InputShapes parse_shape_flags(const Options& options);

// A tensor for each input, of its dtype where a conversion is safe: read from the files that the
// options name, or else seeded random data of the sizes that they give.
Tensors gather_inputs(const Options& options, const std::vector<runtime::TensorSpec>& specs);

}  // namespace tirc::cli
