// The runtime inside a Linux process: its threads, signals, forks, memory and limits.
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <catch2/catch.hpp>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <optional>

#include "runtime/cpu_limit.h"
#include "tests/runtime/fake_model.h"

using namespace tirc::runtime;
using namespace tirc::runtime::testing;
using namespace std::chrono_literals;

namespace {

int running_threads() {
  int count = 0;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string id, name, state;
    std::ifstream(task.path() / "stat") >> id >> name >> state;
    count += state == "R";
  }
  return count;
}

int64_t resident_megabytes() {
  int64_t mapped = 0;
  int64_t resident = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident;
  return resident * sysconf(_SC_PAGESIZE) >> 20;
}

// The status of a child that does `work`: 0 unless it throws, hangs or crashes.
int status_of_child(const std::function<void()>& work) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    _exit(error_of(work).status());
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

}  // namespace

TEST_CASE("idle workers sleep, and wake for the next run") {
  const FakeModel model([](TircHost* host, auto) { return meet(host, 3); });
  Session session = model.session(3);
  for (int turn = 0; turn < 3; ++turn) {
    session.run({});
    for (int waits = 0; waits < 10'000 && running_threads() > 1; ++waits)
      std::this_thread::sleep_for(1ms);
    CHECK(running_threads() == 1);
  }
}

TEST_CASE("a worker takes the signals that it causes, and no others") {
  const std::thread::id caller = std::this_thread::get_id();
  sigset_t blocked;
  const FakeModel model([&](TircHost* host, auto) {
    return meet(host, 2, [&] {
      if (std::this_thread::get_id() != caller) pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    });
  });
  model.session(2).run({});
  for (const int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT})
    CHECK(sigismember(&blocked, number) == 0);
  for (const int number : {SIGINT, SIGTERM, SIGALRM, SIGCHLD, SIGUSR1})
    CHECK(sigismember(&blocked, number) == 1);
}

TEST_CASE("a model loads where memory cannot be made executable") {
  constexpr int set_mdwe = 65;  // PR_SET_MDWE, of Linux 6.3.
  constexpr int refuse_exec_gain = 1;
  const FakeModel model([](auto...) { return 0; });
  CHECK(status_of_child([&] {
          if (prctl(set_mdwe, refuse_exec_gain, 0, 0, 0) != 0) WARN("this kernel has no MDWE");
          model.session().run({});
        }) == 0);
}

// ThreadSanitizer forbids new threads after a fork, and keeps memory of its own.
#ifndef __SANITIZE_THREAD__
TEST_CASE("a session keeps its threads in a forked child", "[threads-after-fork]") {
  const FakeModel model([](TircHost* host, auto) { return meet(host, 2); });
  std::optional<Session> used = model.session(2), unused = model.session(2);
  used->run({});
  unused->run({});
  CHECK(status_of_child([&] {
          used->run({});
          used.reset();
          unused.reset();
        }) == 0);
}

TEST_CASE("a pool that is busy at a fork has all its threads in the child",
          "[threads-after-fork]") {
  std::atomic<int> inside = 0;
  std::atomic<bool> forked = false;
  const FakeModel busy([&](TircHost* host, auto) {
    return meet(host, 2, [&] {
      for (++inside; !forked;) std::this_thread::yield();
    });
  });
  const FakeModel model([](TircHost* host, auto) { return meet(host, 2); });
  const ThreadPool pool(2);
  Session idle(model.load(), pool);
  const std::jthread other([&] { Session(busy.load(), pool).run({}); });
  while (inside < 2) std::this_thread::yield();
  CHECK(status_of_child([&] { idle.run({}); }) == 0);
  forked = true;
}

TEST_CASE("a session gives back its blocks, scratch and outputs, and runs again") {
  constexpr int64_t megabytes = 16;
  static constexpr int64_t bytes = megabytes << 20;
  std::atomic<int> filled = 0;
  const auto fill = [&](int64_t, int64_t, void* scratch) {
    std::memset(scratch, 1, bytes);
    for (++filled; filled % 2 != 0;) std::this_thread::yield();  // Each thread fills its own.
    return nullptr;
  };
  const FakeModel model(
      [&](TircHost* host, auto) {
        std::memset(host->allocate(host, bytes), 1, bytes);
        std::memset(host->output(host, 0, &bytes), 1, bytes);
        const TircLaunch kernel = heavy_launch(2, fill, bytes);
        return host->launch(host, &kernel);
      },
      {{}, {{"y", TIRC_U8, {-1}}}});
  Session session = model.session(2);
  for (int turn = 0; turn < 2; ++turn) {
    CHECK(session.run({})[0].shape[0] == bytes);
    const int64_t held = resident_megabytes();
    session.release_memory();
    CHECK(held - resident_megabytes() >= 4 * megabytes - 2);
    CHECK(tirc_session_output(session.get(), 0) == nullptr);
  }
}
#endif

TEST_CASE("the default thread count follows affinity") {
  int count = 0;
  std::thread([&] {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    count = default_thread_count();
  }).join();
  CHECK(count == 1);
}

TEST_CASE("the tightest cgroup quota limits the threads") {
  using Files = std::map<std::string, std::string>;
  const auto [files, limit] = GENERATE(table<Files, int>({
      {{{"self", "0::/a/b\n"}, {"a/b/cpu.max", "max 100000"}}, INT_MAX},
      {{{"self", "0::/a/b\n"}, {"a/b/cpu.max", "800000 100000"}, {"a/cpu.max", "250000 100000"}},
       3},
      {{{"self", "0::/elsewhere\n"}, {"cpu.max", "50000 100000"}}, 1},
      {{{"self", "3:cpuset:/\n2:cpu,cpuacct:/a\n"},
        {"cpu/a/cpu.cfs_quota_us", "200"},
        {"cpu/a/cpu.cfs_period_us", "100"}},
       2},
      {{{"self", "1:cpu:/\n"}, {"cpu/cpu.cfs_quota_us", "-1"}, {"cpu/cpu.cfs_period_us", "100"}},
       INT_MAX},
  }));
  std::string root = std::filesystem::temp_directory_path() / "tirc-test-XXXXXX";
  REQUIRE(mkdtemp(root.data()) != nullptr);
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories(std::filesystem::path(root + "/" + name).parent_path());
    std::ofstream(root + "/" + name) << text;
  }
  CHECK(cgroup_cpu_limit(root + "/self", root) == limit);
  std::filesystem::remove_all(root);
}
