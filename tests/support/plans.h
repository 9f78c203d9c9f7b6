// What the planner makes of a function, as text.
#pragma once

#include <initializer_list>
#include <string>

#include "ir/function.h"
#include "lowering/target/permissions.h"

namespace tirc::test {

// What `tirc opt --emit plan` prints. Any target will do, as nothing runs.
std::string plan_of(const Function& function, std::string_view target,
                    const Permissions& permissions = {});
// The lines that start with one of these, without their indentation.
std::string lines_from(const std::string& text, std::initializer_list<std::string_view> starts);

}  // namespace tirc::test
