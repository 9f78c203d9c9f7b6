#pragma once

#include <string>
#include <string_view>

#include "runtime/memory.h"

namespace tirc::driver {

runtime::Mapping map_file(const std::string& path);  // Throws Error, with the path.

// The file appears whole or not at all, even on a full disk or a kill.
void write_file(const std::string& path, std::string_view bytes);

}  // namespace tirc::driver
