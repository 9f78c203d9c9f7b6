#pragma once

#include "lowering/program/program.h"
#include "lowering/target/target.h"

namespace tirc::lowering {

// The steps, and each kernel with its choices and formulas. For people and tests: nothing parses
// it.
std::string print(const Program& program, const Target& target);

}  // namespace tirc::lowering
