#pragma once

#include <map>
#include <string>

#include "ir/function.h"
#include "lowering/artifact/flatten.h"
#include "lowering/target.h"
#include "lowering/weight_pool.h"

namespace tirc::artifact {

// The bytes of a .tirc file with `function`'s signature.
std::string serialize(const Function& function, const std::map<Isa, Code>& code,
                      const WeightPool& weights, std::string_view options = {});

}  // namespace tirc::artifact
