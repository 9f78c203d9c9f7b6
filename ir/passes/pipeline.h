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
const Pass& find_pass(std::string_view name);  // Throws Error, listing the names.
// Debug builds verify after each pass.
Function run_passes(Function function, std::span<const Pass> passes);

}  // namespace tirc
