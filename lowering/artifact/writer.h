#pragma once

#include <map>
#include <string>

#include "ir/function.h"
#include "lowering/artifact/flatten.h"
#include "lowering/program/weight_pool.h"

namespace tirc::artifact {

// The bytes of a .tirc file with `function`'s signature. The code is by its target's level.
std::string serialize(const Function& function, const std::map<int, Code>& code,
                      const WeightPool& weights, std::string_view options = {});

}  // namespace tirc::artifact
