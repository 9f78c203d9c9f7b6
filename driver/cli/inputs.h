#pragma once

#include <set>

#include "driver/cli/commands.h"
#include "driver/cli/npy.h"
#include "runtime/signature.h"
#include "tirc/compiler.h"

namespace tirc::cli {

InputShapes parse_shape_flags(const Options& options);

// Throws Error if the options' output is one of the files that they name for reading.
void protect_inputs(const Options& options);

// For each of `names`, the array that stands for it, or null. An array goes by its name. Unnamed
// ones go by their number or, where that would displace a named one, fill the gaps in order.
// `elsewhere` are the names that need no array.
std::vector<const StoredArray*> match_arrays(const std::vector<StoredArray>& arrays,
                                             const std::vector<std::string>& names,
                                             const std::set<std::string>& elsewhere = {});

// A tensor for each input, of its dtype where a conversion is safe: read from the files that the
// options name, or else seeded random data of the sizes that they give.
Tensors gather_inputs(const Options& options, const std::vector<runtime::TensorSpec>& specs);

}  // namespace tirc::cli
