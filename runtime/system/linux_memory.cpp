#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "runtime/failure.h"
#include "runtime/memory.h"
#include "runtime/system/linux_calls.h"

namespace tirc::runtime {
namespace {

constexpr size_t huge_page_bytes = size_t{2} << 20;

struct Descriptor {
  int number;
  ~Descriptor() { close(number); }
};

}  // namespace

size_t system_page_bytes() { return sysconf(_SC_PAGESIZE); }

Mapping Mapping::anonymous(size_t bytes) {
  if (bytes > address_space_bytes) throw out_of_memory(bytes);
  const size_t page_bytes = system_page_bytes();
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

void Mapping::forbid(size_t offset, size_t bytes) {
  if (mprotect(data_ + offset, bytes, PROT_NONE) != 0)
    throw failure(TIRC_UNSUPPORTED, "cannot protect memory: ", std::strerror(errno), ".");
}

void Mapping::make_executable(size_t bytes) {
  constexpr int executable = PROT_READ | PROT_EXEC;
  __builtin___clear_cache(data_, data_ + bytes);
  if (mprotect(data_, bytes, executable) == 0) return;
  // Under PR_SET_MDWE or systemd's MemoryDenyWriteExecute, code has to come from a file.
  const Descriptor file{create_memory_file("tirc-code")};
  if (file.number < 0 || write(file.number, data_, bytes) != static_cast<ssize_t>(bytes) ||
      mmap(data_, bytes, executable, MAP_PRIVATE | MAP_FIXED, file.number, 0) == MAP_FAILED)
    throw failure(TIRC_UNSUPPORTED,
                  "cannot make the model's code executable: ", std::strerror(errno),
                  ". Allow this process either mprotect with PROT_EXEC, or memfd_create.");
}

void prefault(std::string_view mapped) {
  const size_t lead = reinterpret_cast<uintptr_t>(mapped.data()) % system_page_bytes();
  madvise(const_cast<char*>(mapped.data()) - lead, lead + mapped.size(), MADV_POPULATE_READ);
}

}  // namespace tirc::runtime
