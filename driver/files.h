#pragma once

#include <span>
#include <string>
#include <string_view>

#include "runtime/memory.h"

namespace tirc::driver {

runtime::Mapping map_file(const std::string& path);  // Throws Error, with the path.

std::string extension_of(const std::string& path);  // With its dot, and in lower case.

// Throws Error if writing `output` would replace one of `inputs`, under whatever name or link, or
// any file that is named as a part of a model.
void protect_inputs(const std::string& output, std::span<const std::string> inputs = {});

// The file appears whole or not at all, even on a full disk or a kill.
void write_file(const std::string& path, std::string_view bytes);

}  // namespace tirc::driver
