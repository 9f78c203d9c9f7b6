#pragma once

#include <string_view>

#include "runtime/abi.h"
#include "runtime/memory.h"

namespace tirc::runtime {

// An image section, copied into memory, relocated and made executable. Throws Error.
class Image {
 public:
  explicit Image(std::string_view section);

  TircEntry entry() const { return entry_; }
  // Appends a symbols section to /tmp/perf-PID.map, where `perf` looks for generated code's names.
  void announce_to_perf(std::string_view symbols) const;

 private:
  Mapping memory_;
  TircEntry entry_;
};

}  // namespace tirc::runtime
