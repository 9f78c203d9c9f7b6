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
  char* start() const { return start_; }

 private:
  Mapping memory_;
  char* start_;
  TircEntry entry_;
};

}  // namespace tirc::runtime
