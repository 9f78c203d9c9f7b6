#pragma once

#include <string_view>
#include <vector>

namespace tirc {

// The bytes of the static archives that define every `tirc_NAME` kernel for "v2", "v3", "v4" or
// "armv8", in the order in which to link them. They live as long as the process. There are none
// when tirc was built without a compiler for that instruction set.
std::vector<std::string_view> kernel_archives(std::string_view level);

}  // namespace tirc
