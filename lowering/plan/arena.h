#pragma once

#include "lowering/plan/estimate.h"
#include "lowering/plan/program.h"

namespace tirc::lowering {

// Gives memory to one block's own buffers, those from `first` on that no inner block has taken:
// fills in each stage's slots, and inserts the steps that acquire and release.
void place_buffers(Steps& steps, std::vector<Buffer>& buffers, BufferId first,
                   const Estimator& estimate);

}  // namespace tirc::lowering
