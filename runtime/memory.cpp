#include "runtime/memory.h"

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "runtime/abi.h"

namespace tirc::runtime {

void Mapping::swap(Mapping& other) noexcept {
  std::swap(data_, other.data_);
  std::swap(size_, other.size_);
}

bool guard_pages_enabled() {
  // Initialising a static takes a lock, which a fork could leave taken.
  static constinit std::atomic<int> enabled = -1;
  if (enabled < 0) enabled = std::getenv("TIRC_GUARD_PAGES") != nullptr ? 1 : 0;
  return enabled == 1;
}

bool Buffer::contains(const void* address) const {
  return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(memory_.data()) <
         memory_.size();
}

void* Buffer::grow(size_t bytes) {
  // A buffer that has grown once is likely to grow again.
  const size_t headroom = capacity_ == 0 ? 0 : bytes / 4;
  capacity_ = 0;
  memory_ = {};
  if (guard_pages_enabled()) {
    const size_t page_bytes = system_page_bytes();
    memory_ = Mapping::anonymous(bytes + page_bytes);
    const size_t guard = memory_.size() - page_bytes;
    memory_.forbid(guard, page_bytes);
    std::memset(memory_.data(), 0xff, guard);
    return memory_.data() + guard - round_up(bytes, TIRC_ABI_ALIGNMENT);
  }
  memory_ = Mapping::anonymous(bytes + headroom + TIRC_ABI_ALIGNMENT);
  capacity_ = memory_.size() - TIRC_ABI_ALIGNMENT + 1;
  return memory_.data();
}

}  // namespace tirc::runtime
