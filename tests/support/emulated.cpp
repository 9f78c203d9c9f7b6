#include "tests/support/emulated.h"

#include <sys/socket.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace tirc::test {
namespace {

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

// A connection to a replay process, which ends with this one.
int start_replay() {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
    throw std::runtime_error("cannot make a socket pair");
  const std::string command = "exec " + variable("TIRC_REPLAY");
  if (fork() == 0) {
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO}) dup2(ends[1], stream);
    execl("/bin/sh", "sh", "-c", command.c_str(), nullptr);
    _exit(1);
  }
  close(ends[1]);
  return ends[0];
}

// Empty when the process has died.
std::string ask_replay(const std::string& request) {
  static const int connection = start_replay();
  send(connection, request.data(), request.size(), MSG_NOSIGNAL);
  std::string answer;
  for (char letter = 0; read(connection, &letter, 1) == 1 && letter != '\n';) answer += letter;
  return answer;
}

}  // namespace

std::string emulated_target() { return variable("TIRC_EMULATED_TARGET"); }

Tensors run_emulated(const Artifact& artifact, const Tensors& inputs, int threads) {
  namespace fs = std::filesystem;
  const std::string stem = fs::temp_directory_path() / fmt::format("tirc-replay-{}", getpid());
  std::ofstream(stem + ".tirc", std::ios::binary) << artifact.bytes();
  write_tensors(stem + ".in", inputs);
  const std::string answer = ask_replay(fmt::format("{} {}\n", threads, stem));
  Tensors outputs = answer.starts_with(stem) ? read_tensors(stem + ".out") : Tensors{};
  for (const char* extension : {".tirc", ".in", ".out"}) fs::remove(stem + extension);
  if (answer.empty()) throw std::runtime_error("the emulated process died");
  if (answer == "refused") throw runtime::Error(TIRC_UNSUPPORTED, "the emulated runtime refused");
  return outputs;
}

}  // namespace tirc::test
