// The compiler inside somebody else's process.
#include <sched.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <catch2/catch.hpp>
#include <filesystem>
#include <thread>

#include "ir/text.h"
#include "tirc/compiler.h"

using namespace tirc;
using namespace std::chrono_literals;

namespace {

// No two of its kernels have the same code.
Function with_kernels(int count) {
  std::string params, results;
  for (int i = 0; i < count; ++i) {
    params += fmt::format("{}%x{}: f32[n,{}]", i == 0 ? "" : ", ", i, i + 2);
    results += fmt::format("{}reduce(%x{}, kind=sum, axes=[1])", i == 0 ? "" : ", ", i);
  }
  return parse(fmt::format("tir 1 function({}) {{ return {} }}", params, results));
}

int64_t thread_count() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

}  // namespace

TEST_CASE("a child that is forked during a compile can compile") {
  const std::jthread busy([](const std::stop_token& stop) {
    while (!stop.stop_requested()) compile(with_kernels(2));
  });
  for (int turn = 0; turn < 30; ++turn) {
    std::this_thread::sleep_for(turn % 7 * 3ms);
    const pid_t child = fork();
    if (child == 0) {
      alarm(30);
      compile(with_kernels(1));
      _exit(0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    REQUIRE(status == 0);
  }
}

TEST_CASE("compiling installs no signal handler") {
  compile(with_kernels(1));
  // The test framework has its own for the others.
  for (const int number : {SIGHUP, SIGQUIT, SIGBUS, SIGUSR1, SIGUSR2, SIGXFSZ}) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    CHECK((action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN));
  }
}

TEST_CASE("the compiler starts no threads for CPUs that it may not use") {
  int64_t before = 0;
  int64_t during = 0;
  std::thread([&] {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    before = thread_count();
    const auto count = [&](std::string_view stage, double) {
      if (stage == "generating code") during = std::max(during, thread_count());
    };
    compile(with_kernels(6), {.progress = count});
  }).join();
  CHECK(during == before);
}

TEST_CASE("an exception from the progress function ends a compile at any stage") {
  const Function function = with_kernels(3);
  for (const std::string_view last :
       {"optimising", "packing weights", "generating code", "linking"}) {
    const auto cancel = [&](std::string_view stage, double) {
      if (stage == last) throw std::runtime_error("enough");
    };
    CHECK_THROWS_WITH(compile(function, {.progress = cancel}), "enough");
  }
  CHECK(compile(function).load().outputs().size() == 3);
}
