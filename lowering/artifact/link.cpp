#include "lowering/artifact/link.h"

#include <lld/Common/Driver.h>
#include <stdlib.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <mutex>

#include "ir/error.h"

LLD_HAS_DRIVER(elf)

namespace tirc::artifact {
namespace {

// LLD reads and writes only files.
class TemporaryFolder {
 public:
  TemporaryFolder() {
    const char* parent = getenv("TMPDIR");
    path_ = fmt::format("{}/tirc-XXXXXX", parent != nullptr ? parent : "/tmp");
    if (mkdtemp(path_.data()) == nullptr) throw unwritable();
  }
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  std::string write(const std::string& name, std::string_view bytes) const {
    const std::string path = path_ + "/" + name;
    if (!(std::ofstream(path, std::ios::binary) << bytes << std::flush)) throw unwritable();
    return path;
  }

 private:
  Error unwritable() const {
    return invalid("cannot write in {}: {}. Set TMPDIR to a folder with room.", path_,
                   std::strerror(errno));
  }

  std::string path_;
};

void run_lld(const std::vector<std::string>& arguments) {
  std::vector<const char*> argv;
  for (const std::string& argument : arguments) argv.push_back(argument.c_str());
  std::string log;
  llvm::raw_string_ostream stream(log);
  static std::mutex lld_has_global_state;
  const std::lock_guard lock(lld_has_global_state);
  if (lld::lldMain(argv, stream, stream, {{lld::Gnu, &lld::elf::link}}).retCode != 0)
    throw std::logic_error("linking failed: " + log);
}

std::string read(const std::string& path) {
  std::string bytes(std::filesystem::file_size(path), '\0');
  std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes));
  return bytes;
}

}  // namespace

std::string link(const std::vector<std::string_view>& inputs) {
  const TemporaryFolder folder;
  const std::string output = folder.write("image.so", "");
  std::vector<std::string> arguments{
      "ld.lld",
      "--shared",
      "--entry=tirc_main",
      "--version-script=" + folder.write("exports", "{ local: *; };"),
      "--gc-sections",
      "--no-rosegment",
      "-znorelro",
      "-znow",
      "-zseparate-loadable-segments",
      "--fatal-warnings",
      "--threads=1",
      "--no-mmap-output-file",
      "--output=" + output,
  };
  for (size_t i = 0; i < inputs.size(); ++i)
    arguments.push_back(folder.write(std::to_string(i), inputs[i]));
  run_lld(arguments);
  return read(output);
}

}  // namespace tirc::artifact
