#include "runtime/memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "runtime/abi.h"
#include "runtime/artifact_format.h"
#include "runtime/failure.h"

namespace tirc::runtime {
namespace {

using artifact_format::page_bytes;
constexpr size_t huge_page_bytes = size_t{2} << 20;
constexpr size_t address_space_bytes = size_t{1} << 47;

Error out_of_memory(size_t bytes) {
  return failure(TIRC_OUT_OF_MEMORY, "cannot allocate ", bytes >> 20,
                 " MB. Use a smaller input, or allow the process more memory.");
}

Error unreadable(std::string_view cause) {
  return failure(TIRC_BAD_ARTIFACT, "cannot read the file: ", cause, ". Check the path.");
}

struct Descriptor {
  int number;
  ~Descriptor() { close(number); }
};

}  // namespace

Mapping Mapping::anonymous(size_t bytes) {
  if (bytes > address_space_bytes) throw out_of_memory(bytes);
  // Only whole huge pages are used: rounding up to one would waste as much as a small model needs.
  const bool huge = bytes >= huge_page_bytes;
  const size_t step = huge ? huge_page_bytes : page_bytes;
  const size_t size = round_up(std::max<size_t>(bytes, 1), page_bytes);
  const size_t padded = size + step - page_bytes;
  void* raw = mmap(nullptr, padded, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (raw == MAP_FAILED) throw out_of_memory(bytes);

  const size_t lead = -reinterpret_cast<uintptr_t>(raw) % step;
  char* start = static_cast<char*>(raw) + lead;
  const Mapping unused_before(raw, lead);
  const Mapping unused_after(start + size, padded - lead - size);
  // Both are only advice: without them the pages arrive one fault at a time.
  if (huge) madvise(start, size, MADV_HUGEPAGE);
  madvise(start, size, MADV_POPULATE_WRITE);
  return {start, size};
}

Mapping Mapping::of_file(const std::string& path) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  const int number = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (number < 0) throw unreadable(std::strerror(errno));
  const Descriptor file{number};
  struct stat status{};
  if (fstat(file.number, &status) != 0) throw unreadable(std::strerror(errno));
  if (!S_ISREG(status.st_mode))
    throw unreadable(S_ISDIR(status.st_mode) ? "it is a folder" : "it is not a regular file");
  const auto size = static_cast<size_t>(status.st_size);
  if (size == 0) return {};
  void* data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.number, 0);
  if (data == MAP_FAILED)
    throw errno == ENOMEM ? out_of_memory(size) : unreadable(std::strerror(errno));
  return {data, size};
}

Mapping::~Mapping() {
  if (size_ != 0) munmap(data_, size_);
}

void Mapping::swap(Mapping& other) noexcept {
  std::swap(data_, other.data_);
  std::swap(size_, other.size_);
}

void Mapping::protect(size_t offset, size_t bytes, int protection) {
  if (mprotect(data_ + offset, bytes, protection) != 0)
    throw failure(TIRC_UNSUPPORTED, "cannot protect memory: ", std::strerror(errno), ".");
}

void Mapping::make_executable(size_t bytes) {
  constexpr int executable = PROT_READ | PROT_EXEC;
  if (mprotect(data_, bytes, executable) == 0) return;
  // Under PR_SET_MDWE or systemd's MemoryDenyWriteExecute, code has to come from a file.
  const Descriptor file{memfd_create("tirc-code", MFD_CLOEXEC)};
  if (file.number < 0 || write(file.number, data_, bytes) != static_cast<ssize_t>(bytes) ||
      mmap(data_, bytes, executable, MAP_PRIVATE | MAP_FIXED, file.number, 0) == MAP_FAILED)
    throw failure(TIRC_UNSUPPORTED,
                  "cannot make the model's code executable: ", std::strerror(errno),
                  ". Allow this process either mprotect with PROT_EXEC, or memfd_create.");
}

void prefault(std::string_view mapped) {
  madvise(const_cast<char*>(mapped.data()), mapped.size(), MADV_POPULATE_READ);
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
    memory_ = Mapping::anonymous(bytes + page_bytes);
    const size_t guard = memory_.size() - page_bytes;
    memory_.protect(guard, page_bytes, PROT_NONE);
    std::memset(memory_.data(), 0xff, guard);
    return memory_.data() + guard - round_up(bytes, TIRC_ABI_ALIGNMENT);
  }
  memory_ = Mapping::anonymous(bytes + headroom + TIRC_ABI_ALIGNMENT);
  capacity_ = memory_.size() - TIRC_ABI_ALIGNMENT + 1;
  return memory_.data();
}

}  // namespace tirc::runtime
