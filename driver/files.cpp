#include "driver/files.h"

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <random>

#include "ir/error.h"
#include "tirc/runtime.hpp"

namespace tirc::driver {
namespace {

namespace fs = std::filesystem;

bool write_all(const std::string& path, const char* mode, std::string_view bytes) {
  std::FILE* file = std::fopen(path.c_str(), mode);
  if (file == nullptr) return false;
  const bool written = std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size();
  return std::fclose(file) == 0 && written;
}

Error unwritable(const std::string& path) {
  return invalid("cannot write {}: {}. Choose a file in a writable folder that has room.", path,
                 std::strerror(errno));
}

}  // namespace

runtime::Mapping map_file(const std::string& path) {
  try {
    return runtime::Mapping::of_file(path);
  } catch (const runtime::Error& error) {
    throw invalid("{}: {}", path, error.what());
  }
}

void write_file(const std::string& path, std::string_view bytes) {
  std::error_code ignored;
  // A rename would replace /dev/null or a pipe.
  if (fs::exists(path, ignored) && !fs::is_regular_file(path, ignored)) {
    if (!write_all(path, "we", bytes)) throw unwritable(path);
    return;
  }
  const std::string target = fs::is_symlink(path, ignored) && fs::exists(path, ignored)
                                 ? fs::canonical(path).string()
                                 : path;
  const std::string temporary = fmt::format("{}.{:08x}.part", target, std::random_device()());
  if (write_all(temporary, "wxe", bytes) && std::rename(temporary.c_str(), target.c_str()) == 0)
    return;
  const int cause = errno;
  std::remove(temporary.c_str());
  errno = cause;
  throw unwritable(path);
}

}  // namespace tirc::driver
