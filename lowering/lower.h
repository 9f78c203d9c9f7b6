// From an optimised function to object code. The artifact writer links and stores the result.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "ir/function.h"
#include "lowering/program/weight_pool.h"
#include "lowering/target/permissions.h"
#include "lowering/target/target.h"

namespace tirc {

// Told what the compiler is doing, and how far that stage has come, from 0 to 1.
using Progress = std::function<void(std::string_view stage, double fraction)>;

// Returns position-independent ELF objects that define `tirc_main`, and may refer to the target's
// extern kernels and to libm. `function` must have been through the default pipeline. Its
// constants go to `weights`, which several targets may share.
std::vector<std::string> lower(const Function& function, const Target& target,
                               const Permissions& permissions, WeightPool& weights,
                               const Progress& progress = {});

// The products that run on integers.
std::vector<const Node*> integer_products(const Function& function, const Target& target,
                                          const Permissions& permissions);

enum class Listing { plan, llvm, assembly, dot };

// The same lowering, as text for a person.
std::string lower_to_text(const Function& function, const Target& target,
                          const Permissions& permissions, Listing listing);

}  // namespace tirc
