#pragma once

#include "lowering/program/program.h"

namespace tirc::lowering {

// The function's graph in Graphviz's language, with a box around the ops of each kernel.
std::string draw(const Function& function, const Program& program);

}  // namespace tirc::lowering
