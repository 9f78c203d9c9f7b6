#include "tests/support/emulated.h"

#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace tirc::test {
namespace {

constexpr int refused = 2;  // The status of replay.

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

void write_tensors(const std::string& path, const Tensors& tensors) {
  std::ofstream file(path, std::ios::binary);
  for (const Tensor& tensor : tensors) {
    Ints head{static_cast<int64_t>(tensor.dtype()), tensor.rank()};
    head.insert(head.end(), tensor.shape().begin(), tensor.shape().end());
    head.push_back(tensor.size_bytes());
    file.write(reinterpret_cast<const char*>(head.data()), 8 * std::ssize(head));
    file.write(reinterpret_cast<const char*>(tensor.bytes()), tensor.size_bytes());
  }
}

Tensors read_tensors(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  const auto take = [&](int64_t count) {
    Ints numbers(count);
    file.read(reinterpret_cast<char*>(numbers.data()), 8 * count);
    return numbers;
  };
  Tensors tensors;
  while (file.peek() != EOF) {
    const Ints head = take(2);
    const Tensor& tensor = tensors.emplace_back(static_cast<DType>(head[0]), take(head[1]));
    file.read(reinterpret_cast<char*>(tensor.bytes()), take(1)[0]);
  }
  return tensors;
}

}  // namespace

std::string emulated_target() { return variable("TIRC_EMULATED_TARGET"); }

Tensors run_emulated(const Artifact& artifact, const Tensors& inputs, int threads) {
  namespace fs = std::filesystem;
  const std::string stem = fs::temp_directory_path() / fmt::format("tirc-replay-{}", getpid());
  std::ofstream(stem + ".tirc", std::ios::binary) << artifact.bytes();
  write_tensors(stem + ".in", inputs);
  const std::string command =
      fmt::format("{} {} '{}.tirc' >/dev/null 2>&1", variable("TIRC_REPLAY"), threads, stem);
  const int status = std::system(command.c_str());
  Tensors outputs = status == 0 ? read_tensors(stem + ".out") : Tensors{};
  for (const char* extension : {".tirc", ".in", ".out"}) fs::remove(stem + extension);
  if (WIFEXITED(status) && WEXITSTATUS(status) == refused)
    throw runtime::Error(TIRC_UNSUPPORTED, "the emulated runtime refused");
  if (status != 0) throw std::runtime_error(fmt::format("the emulator ended with {}", status));
  return outputs;
}

}  // namespace tirc::test
