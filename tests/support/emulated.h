// With TIRC_EMULATED_TARGET set, the comparisons compile for that target alone. They run its code
// through the command in TIRC_REPLAY, which starts tests/runtime/replay under an emulator.
#pragma once

#include "tirc/compiler.h"

namespace tirc::test {

std::string emulated_target();  // Empty when there is none.
// Throws runtime::Error when the artifact refuses the inputs.
Tensors run_emulated(const Artifact& artifact, const Tensors& inputs, int threads);

}  // namespace tirc::test
