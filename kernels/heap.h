// For the kernels whose library allocates for itself. It cannot report that an allocation failed,
// so a kernel asks first.
#pragma once

#include <cstdint>
#include <cstdlib>

namespace tirc::kernels {

inline bool heap_has_room(int64_t bytes) {
  void* volatile block = std::malloc(bytes + 1);
  const bool found = block != nullptr;
  std::free(block);
  return found;
}

}  // namespace tirc::kernels
