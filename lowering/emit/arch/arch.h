// The few things that LLVM must be told differently for each instruction set.
#pragma once

#include <span>
#include <string_view>
#include <utility>

#include "lowering/target/target.h"

namespace tirc::lowering {

struct Arch {
  std::string_view name;  // Its Architecture's.
  void (*initialise_llvm)();
  std::span<const std::pair<std::string_view, std::string_view>> function_attributes;
  // In inline assembly: the constraint for any vector register, and their name but for its number.
  std::string_view vector_constraint;
  std::string_view vector_register;
};

const Arch& arch_of(const Target& target);

}  // namespace tirc::lowering
