#pragma once

#include <string_view>
#include <vector>

namespace tirc {

// The bytes of the static archives that define every `tirc_NAME` kernel for x86-64-v2, v3 or v4, in
// the order in which to link them. They live as long as the process.
std::vector<std::string_view> kernel_archives(int isa_level);

}  // namespace tirc
