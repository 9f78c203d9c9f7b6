// LLD reads and writes only paths. It gets those of open descriptors, so that linking needs no
// folder to write in, and a kill leaves nothing behind.
#include "lowering/artifact/link.h"

#include <fcntl.h>
#include <lld/Common/Driver.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <future>
#include <list>
#include <mutex>
#include <optional>

#include "ir/compiler_step.h"
#include "ir/error.h"
#include "runtime/system/linux_calls.h"

LLD_HAS_DRIVER(elf)

namespace tirc::artifact {
namespace {

constexpr std::string_view archive_magic = "!<arch>\n";

Error refused() {
  return invalid(
      "cannot link the code: {}. Linking needs /proc, and room within the process's limits on open "
      "files and their size.",
      std::strerror(errno));
}

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {
    if (number < 0) throw refused();
  }
  ~Descriptor() { close(number_); }
  Descriptor(const Descriptor&) = delete;

  std::string path() const {
    const std::string path = fmt::format("/proc/self/fd/{}", number_);
    if (access(path.c_str(), F_OK) != 0) throw refused();
    return path;
  }

  void write_all(std::string_view bytes) const {
    for (ssize_t count = 0; !bytes.empty(); bytes.remove_prefix(count)) {
      count = TEMP_FAILURE_RETRY(write(number_, bytes.data(), bytes.size()));
      if (count < 0) throw refused();
    }
  }

  std::string read_all() const {
    std::string bytes;
    char piece[1 << 16];
    for (ssize_t count; (count = TEMP_FAILURE_RETRY(read(number_, piece, sizeof piece))) > 0;)
      bytes.append(piece, count);
    return bytes;
  }

 private:
  int number_;
};

// A model may have more objects than a process may have open files.
std::string archive_of_objects(const std::vector<std::string_view>& inputs) {
  std::string archive(archive_magic);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].starts_with(archive_magic)) continue;
    // The member's name, time, owner, group, mode and size.
    archive += fmt::format("{:<16}{:<12}{:<6}{:<6}{:<8}{:<10}`\n", fmt::format("{}/", i), 0, 0, 0,
                           644, inputs[i].size());
    archive.append(inputs[i]).append(inputs[i].size() % 2, '\n');
  }
  return archive;
}

// Given a regular file to write, LLD would replace the process's signal handlers with its own, so
// as to delete that file. It gets a pipe.
std::string run_lld(const std::vector<std::string>& arguments) {
  int ends[2] = {-1, -1};
  if (pipe2(ends, O_CLOEXEC) != 0) throw refused();
  const Descriptor source(ends[0]);
  std::future<std::string> result;  // Its destructor waits, so the sink has to close before it.
  std::optional<Descriptor> sink(ends[1]);
  result = std::async(std::launch::async, [&] { return source.read_all(); });

  const std::string output = "--output=" + sink->path();
  std::vector<const char*> argv{"ld.lld", output.c_str()};
  for (const std::string& argument : arguments) argv.push_back(argument.c_str());
  std::string log;
  llvm::raw_string_ostream stream(log);
  static std::mutex lld_has_global_state;
  const std::lock_guard lock(lld_has_global_state);
  if (lld::lldMain(argv, stream, stream, {{lld::Gnu, &lld::elf::link}}).retCode != 0)
    throw std::logic_error("linking failed: " + log);
  sink.reset();
  return result.get();
}

}  // namespace

std::string link(const std::vector<std::string_view>& inputs, const Architecture& architecture) {
  const CompilerStep step;
  std::list<Descriptor> files;
  const auto file_of = [&](std::string_view bytes) {
    files.emplace_back(runtime::create_memory_file("tirc-link")).write_all(bytes);
    return files.back().path();
  };
  std::vector<std::string> arguments{
      "--shared",
      "--entry=tirc_main",
      "--version-script=" + file_of("{ local: *; };"),
      "--gc-sections",
      "--no-rosegment",
      "-znorelro",
      "-znow",
      "-zseparate-loadable-segments",
      "-zmax-page-size=4096",  // The runtime places the image to suit larger pages.
      "--fatal-warnings",
      "--threads=1",
      "--whole-archive",
      file_of(archive_of_objects(inputs)),
      "--no-whole-archive",
  };
  if (!architecture.linker_flag.empty()) arguments.emplace_back(architecture.linker_flag);
  for (const std::string_view input : inputs)
    if (input.starts_with(archive_magic)) arguments.push_back(file_of(input));
  return run_lld(arguments);
}

}  // namespace tirc::artifact
