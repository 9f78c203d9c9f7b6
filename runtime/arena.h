#pragma once

#include <vector>

#include "runtime/memory.h"

namespace tirc::runtime {

// A session's working memory. Blocks never move. Pages are kept from run to run, so after the
// largest input an allocation is a search of a few free ranges.
class Arena {
 public:
  void* allocate(size_t bytes);  // Throws Error.
  void release(void* block);
  void release_all();
  size_t capacity() const;

 private:
  struct Range {
    char* start;
    size_t bytes;
  };

  static Range usable(const Mapping& chunk);
  std::vector<Range>::iterator free_range_from(const char* address);
  std::vector<Range>::iterator add_chunk(size_t bytes);
  size_t drop_unused_chunks();

  std::vector<Mapping> chunks_;
  std::vector<Range> free_;  // By rising address; none touches another.
  std::vector<Buffer> guarded_;
};

}  // namespace tirc::runtime
