#pragma once

#include <span>
#include <string_view>

#include "ir/function.h"

namespace tirc {

struct Pass {
  std::string_view name;
  Function (*run)(const Function&);
};

// In order; a pass may appear more than once. Its result is what lowering takes.
std::span<const Pass> default_pipeline();
// The same without the rewrites that change more than the order of a sum.
std::span<const Pass> exact_pipeline();
const Pass& find_pass(std::string_view name);  // Throws Error, listing the names.
// Verifies after each pass when TIRC_VERIFY_PASSES is set in the environment, as in the tests.
Function run_passes(Function function, std::span<const Pass> passes);

}  // namespace tirc
