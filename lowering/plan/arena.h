#pragma once

#include "lowering/choose/estimate.h"
#include "lowering/program/program.h"

namespace tirc::lowering {

// Each buffer that the step or its regions touch.
void note_buffers(const Step& step, const std::function<void(BufferId)>& note);

// Gives memory to those of one block's `own` buffers that no inner block has taken: fills in each
// stage's slots, and inserts the steps that acquire and release.
void place_buffers(Steps& steps, std::vector<Buffer>& buffers, const std::vector<BufferId>& own,
                   const Estimator& estimate);

}  // namespace tirc::lowering
