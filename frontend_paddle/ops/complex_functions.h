#pragma once

#include "frontend_paddle/registry.h"

namespace tirc::paddle {

// What takes a converter's place on complex operands, for an op that is not linear in them. Null if
// there is nothing.
const Convert* complex_function(const Converter* converter);

}  // namespace tirc::paddle
