// The IR moves and casts float16 and bfloat16, and computes with neither.
#pragma once

#include "frontend_paddle/conversion.h"

namespace tirc::paddle {

// Calls `convert`, which converts the operation. If that refuses half operands, calls it again with
// them widened to float32, and rounds the results back, as Paddle's CPU kernels do.
void convert_with_halves(Conversion& conversion, const Operation& operation,
                         const std::function<void()>& convert);

}  // namespace tirc::paddle
