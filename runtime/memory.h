#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace tirc::runtime {

constexpr size_t round_up(size_t value, size_t step) { return (value + step - 1) / step * step; }

constexpr size_t address_space_bytes = size_t{1} << 47;

size_t system_page_bytes();

// Owns whole pages. Its functions throw Error, and most are in system/.
class Mapping {
 public:
  Mapping() = default;
  // At least `bytes` of zeros. On Linux they are resident, and in huge pages if there are enough.
  static Mapping anonymous(size_t bytes);
  static Mapping of_file(const std::string& path);  // Read-only.

  Mapping(Mapping&& other) noexcept { swap(other); }
  Mapping& operator=(Mapping other) noexcept {
    swap(other);
    return *this;
  }
  ~Mapping();

  char* data() const { return data_; }
  size_t size() const { return size_; }
  std::string_view bytes() const { return {data_, size_}; }
  void forbid(size_t offset, size_t bytes);  // Touching these pages is then a crash.
  void make_executable(size_t bytes);        // The leading pages, which also become read-only.

 private:
  Mapping(void* data, size_t size) : data_(static_cast<char*>(data)), size_(size) {}
  void swap(Mapping& other) noexcept;

  char* data_ = nullptr;
  size_t size_ = 0;
};

// Maps a file's pages in one go, which is cheaper than a fault for each.
void prefault(std::string_view mapped);

// The test mode that TIRC_GUARD_PAGES turns on: each block ends at a page that cannot be touched,
// and starts out as NaNs. Even the smallest kernel is shared between threads.
bool guard_pages_enabled();

// Aligned memory that only grows. Growing loses the contents.
class Buffer {
 public:
  void* reserve(size_t bytes) { return bytes < capacity_ ? memory_.data() : grow(bytes); }
  bool contains(const void* address) const;

 private:
  void* grow(size_t bytes);

  Mapping memory_;
  size_t capacity_ = 0;
};

}  // namespace tirc::runtime
