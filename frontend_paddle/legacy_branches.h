#pragma once

#include "frontend_paddle/program.h"

namespace tirc::paddle {

// A legacy if/else is two conditional_blocks on opposite conditions, then a select_input for each
// result. This joins them into one operation with two blocks, as Paddle 3 writes it.
Operations pair_branches(Operations operations);

}  // namespace tirc::paddle
