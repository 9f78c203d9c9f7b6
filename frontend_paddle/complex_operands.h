#pragma once

#include "frontend_paddle/conversion.h"

namespace tirc::paddle {

// Converts an op that is written for real tensors and meets complex ones. Returns false, having
// done nothing, if it meets none or has no rule for them.
bool convert_on_complex_operands(Conversion& conversion, const Operation& operation);

}  // namespace tirc::paddle
