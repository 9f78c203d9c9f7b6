#include <windows.h>

#include <algorithm>
#include <memory>

#include "runtime/failure.h"
#include "runtime/memory.h"

namespace tirc::runtime {
namespace {

using Handle = std::unique_ptr<void, decltype([](HANDLE handle) { CloseHandle(handle); })>;

// Windows' own messages are in the user's language and code page.
std::string last_cause() {
  const DWORD code = GetLastError();
  if (code == ERROR_FILE_NOT_FOUND || code == ERROR_PATH_NOT_FOUND) return "No such file";
  if (code == ERROR_ACCESS_DENIED) return "access is denied, or it is a folder";
  return "Windows error " + std::to_string(code);
}

std::wstring from_utf8(const std::string& path) {
  std::wstring wide(path.size() + 1, L'\0');
  if (MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path.c_str(), -1, wide.data(),
                          static_cast<int>(wide.size())) == 0)
    throw unreadable("its name is not UTF-8");
  return wide;
}

void protect(char* start, size_t bytes, DWORD protection) {
  DWORD previous = 0;
  if (VirtualProtect(start, bytes, protection, &previous) == 0)
    throw failure(TIRC_UNSUPPORTED, "cannot protect memory: ", last_cause(),
                  ". Allow this process to generate code.");
}

}  // namespace

size_t system_page_bytes() { return 4096; }

Mapping Mapping::anonymous(size_t bytes) {
  if (bytes > address_space_bytes) throw out_of_memory(bytes);
  const size_t size = round_up(std::max<size_t>(bytes, 1), system_page_bytes());
  void* data = VirtualAlloc(nullptr, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
  if (data == nullptr) throw out_of_memory(bytes);
  return {data, size};
}

Mapping Mapping::of_file(const std::string& path) {
  const HANDLE opened =
      CreateFileW(from_utf8(path).c_str(), GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_DELETE,
                  nullptr, OPEN_EXISTING, FILE_ATTRIBUTE_NORMAL, nullptr);
  if (opened == INVALID_HANDLE_VALUE) throw unreadable(last_cause());
  const Handle file(opened);
  if (GetFileType(opened) != FILE_TYPE_DISK) throw unreadable("it is not a regular file");
  LARGE_INTEGER size{};
  if (GetFileSizeEx(opened, &size) == 0) throw unreadable(last_cause());
  if (size.QuadPart == 0) return {};
  const Handle section(CreateFileMappingW(opened, nullptr, PAGE_READONLY, 0, 0, nullptr));
  void* data = section ? MapViewOfFile(section.get(), FILE_MAP_READ, 0, 0, 0) : nullptr;
  if (data == nullptr) throw unreadable(last_cause());
  return {data, static_cast<size_t>(size.QuadPart)};
}

Mapping::~Mapping() {
  MEMORY_BASIC_INFORMATION facts;
  if (size_ == 0 || VirtualQuery(data_, &facts, sizeof facts) == 0) return;
  if (facts.Type == MEM_PRIVATE)
    VirtualFree(data_, 0, MEM_RELEASE);
  else
    UnmapViewOfFile(data_);
}

void Mapping::forbid(size_t offset, size_t bytes) { protect(data_ + offset, bytes, PAGE_NOACCESS); }

void Mapping::make_executable(size_t bytes) {
  protect(data_, bytes, PAGE_EXECUTE_READ);
  FlushInstructionCache(GetCurrentProcess(), data_, bytes);
}

// Windows reads a mapped file in clusters of pages by itself.
void prefault(std::string_view) {}

}  // namespace tirc::runtime
