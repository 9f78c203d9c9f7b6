#pragma once

#include "lowering/emit/scope.h"
#include "lowering/program/program.h"

namespace tirc::lowering {

struct KernelCode {
  std::string symbol;
  std::vector<Argument> arguments;
};

using KernelCodes = std::unordered_map<const Launch*, KernelCode>;

// Emits the program's steps as a TircEntry.
void emit_entry(Code& code, const Program& program, const KernelCodes& kernels);

}  // namespace tirc::lowering
