#include "driver/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <random>

#include "ir/error.h"
#include "runtime/system/linux_calls.h"
#include "tirc/runtime.hpp"

namespace tirc::driver {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view model_extensions[] = {".pdmodel", ".pdiparams", ".pdparams", ".info",
                                                 ".json",    ".yml",       ".yaml",     ".tir",
                                                 ".tar",     ".gz",        ".tgz"};
constexpr std::string_view model_names[] = {"__model__", "__params__", "__variables__"};

// Its functions return false, with errno set, on a failure.
class OutputFile {
 public:
  OutputFile(const fs::path& path, int flags)
      : number_(open(path.c_str(), O_WRONLY | O_CLOEXEC | flags, 0666)) {}
  ~OutputFile() {
    if (is_open()) close(number_);
  }
  OutputFile(const OutputFile&) = delete;

  bool is_open() const { return number_ >= 0; }

  bool write_all(std::string_view bytes) const {
    for (ssize_t count = 0; is_open() && !bytes.empty(); bytes.remove_prefix(count))
      if ((count = write(number_, bytes.data(), bytes.size())) < 0) return false;
    // A network's file system reports a full disk when a descriptor is closed.
    return is_open() && close(dup(number_)) == 0;
  }

  bool link_as(const std::string& path) const {
    const std::string self = fmt::format("/proc/self/fd/{}", number_);
    return linkat(AT_FDCWD, self.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0;
  }

 private:
  int number_;
};

Error unwritable(const std::string& path, int cause = errno) {
  return invalid("cannot write {}: {}. Choose a file in a writable folder that has room.", path,
                 std::strerror(cause));
}

bool is_named_as_model(const fs::path& path) {
  return std::ranges::count(model_extensions, extension_of(path)) != 0 ||
         std::ranges::count(model_names, path.filename().native()) != 0;
}

}  // namespace

runtime::Mapping map_file(const std::string& path) {
  try {
    return runtime::Mapping::of_file(path);
  } catch (const runtime::Error& error) {
    throw invalid("{}: {}", path, error.what());
  }
}

std::string extension_of(const std::string& path) {
  std::string extension = fs::path(path).extension();
  for (char& letter : extension)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return extension;
}

void protect_inputs(const std::string& output, std::span<const std::string> inputs) {
  std::error_code ignored;
  if (!fs::is_regular_file(output, ignored) || fs::is_empty(output, ignored)) return;
  for (const std::string& input : inputs)
    if (fs::equivalent(output, input, ignored))
      throw invalid("writing {} would overwrite the input {}. Choose another output.", output,
                    input);
  if (is_named_as_model(output) || is_named_as_model(fs::canonical(output, ignored)))
    throw invalid("writing {} would overwrite a model's file. Choose another output.", output);
}

void write_file(const std::string& path, std::string_view bytes) {
  std::error_code ignored;
  const bool exists = fs::exists(path, ignored);
  // A rename would replace /dev/null or a pipe.
  if (exists && !fs::is_regular_file(path, ignored)) {
    if (!OutputFile(path, 0).write_all(bytes)) throw unwritable(path);
    return;
  }
  const fs::path target = exists ? fs::canonical(path) : fs::absolute(path, ignored);
  const std::string part = fmt::format("{}.{:08x}.part", target.native(), std::random_device()());

  // The file has no name until it is whole, so a kill leaves nothing. Only a rename can replace a
  // file, and not every file system has files without a name.
  const OutputFile unnamed(target.parent_path(), O_TMPFILE);
  if (unnamed.is_open() && !unnamed.write_all(bytes)) throw unwritable(path);
  if (unnamed.link_as(target)) return;
  if ((unnamed.link_as(part) || OutputFile(part, O_CREAT | O_EXCL).write_all(bytes)) &&
      std::rename(part.c_str(), target.c_str()) == 0)
    return;
  const int cause = errno;
  std::remove(part.c_str());
  throw unwritable(path, cause);
}

}  // namespace tirc::driver
