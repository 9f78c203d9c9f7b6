#include "runtime/arena.h"

#include <algorithm>
#include <cstring>

#include "runtime/abi.h"

namespace tirc::runtime {
namespace {

// A line before each block holds its size, and one after each chunk keeps chunks from touching.
constexpr size_t line_bytes = TIRC_ABI_ALIGNMENT;
constexpr size_t least_chunk_bytes = size_t{64} << 10;

}  // namespace

void* Arena::allocate(size_t bytes) {
  if (guard_pages_enabled()) return guarded_.emplace_back().reserve(bytes);
  const size_t needed = line_bytes + round_up(bytes, line_bytes);
  // The best fit keeps small blocks out of the chunk that the large one will need.
  auto best = free_.end();
  for (auto range = free_.begin(); range != free_.end(); ++range)
    if (range->bytes >= needed && (best == free_.end() || range->bytes < best->bytes)) best = range;
  if (best == free_.end()) best = add_chunk(needed);

  char* start = best->start;
  *best = {start + needed, best->bytes - needed};
  if (best->bytes == 0) free_.erase(best);
  std::memcpy(start, &needed, sizeof needed);
  return start + line_bytes;
}

void Arena::release(void* block) {
  if (block == nullptr) return;
  if (guard_pages_enabled()) {
    std::erase_if(guarded_, [&](const Buffer& buffer) { return buffer.contains(block); });
    return;
  }
  Range freed{static_cast<char*>(block) - line_bytes, 0};
  std::memcpy(&freed.bytes, freed.start, sizeof freed.bytes);
  auto next = free_range_from(freed.start);
  if (next != free_.end() && freed.start + freed.bytes == next->start) {
    freed.bytes += next->bytes;
    next = free_.erase(next);
  }
  if (next != free_.begin() && next[-1].start + next[-1].bytes == freed.start)
    next[-1].bytes += freed.bytes;
  else
    free_.insert(next, freed);
}

void Arena::release_all() {
  guarded_.clear();
  free_.clear();
  for (const Mapping& chunk : chunks_) free_.insert(free_range_from(chunk.data()), usable(chunk));
}

size_t Arena::capacity() const {
  size_t total = 0;
  for (const Mapping& chunk : chunks_) total += chunk.size();
  return total;
}

Arena::Range Arena::usable(const Mapping& chunk) {
  return {chunk.data(), chunk.size() - line_bytes};
}

std::vector<Arena::Range>::iterator Arena::free_range_from(const char* address) {
  return std::ranges::lower_bound(free_, address, {}, &Range::start);
}

// The new chunk takes over from the unused ones, which have proved too small. It outgrows them by
// a quarter, so a loop whose tensors grow on each turn seldom comes here.
std::vector<Arena::Range>::iterator Arena::add_chunk(size_t bytes) {
  const size_t dropped = drop_unused_chunks();
  const size_t least = least_chunk_bytes << std::min<size_t>(chunks_.size() / 2, 10);
  chunks_.push_back(
      Mapping::anonymous(std::max({bytes + line_bytes, dropped + dropped / 4, least})));
  return free_.insert(free_range_from(chunks_.back().data()), usable(chunks_.back()));
}

size_t Arena::drop_unused_chunks() {
  const size_t before = capacity();
  const auto is_unused = [&](const Mapping& chunk) {
    const auto range = free_range_from(chunk.data());
    if (range == free_.end() || range->start != chunk.data() || range->bytes != usable(chunk).bytes)
      return false;
    free_.erase(range);
    return true;
  };
  std::erase_if(chunks_, is_unused);
  return before - capacity();
}

}  // namespace tirc::runtime
