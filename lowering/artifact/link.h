#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lowering/target/target.h"

namespace tirc::artifact {

// Links objects and archives into an ELF shared object that holds what `tirc_main` reaches, with
// one executable segment and one writable. Safe from any thread.
std::string link(const std::vector<std::string_view>& inputs, const Architecture& architecture);

}  // namespace tirc::artifact
