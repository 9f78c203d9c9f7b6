#pragma once

#include <cstdint>
#include <string>

namespace tirc::driver {

// Deletes the compile cache's least recently used entries until the rest fit, or one is left.
void prune_cache(const std::string& folder, uint64_t max_bytes);

}  // namespace tirc::driver
