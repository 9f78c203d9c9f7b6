#include <immintrin.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <catch2/catch.hpp>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <optional>
#include <thread>

#include "runtime/cpu_limit.h"
#include "tests/runtime/fake_model.h"

using namespace tirc::runtime;
using namespace tirc::runtime::testing;
using namespace std::chrono_literals;

namespace {

// A launch that ends only once `threads` threads have been inside it together, each doing `visit`.
int32_t meet(TircHost* host, int threads, const std::function<void()>& visit = [] {}) {
  std::atomic<int> arrived = 0;
  const auto body = [&](auto...) {
    visit();
    for (++arrived; arrived < threads;) std::this_thread::yield();
    return nullptr;
  };
  const TircLaunch kernel = heavy_launch(threads, body);
  return host->launch(host, &kernel);
}

int running_threads() {
  int count = 0;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string id, name, state;
    std::ifstream(task.path() / "stat") >> id >> name >> state;
    count += state == "R";
  }
  return count;
}

}  // namespace

TEST_CASE("every unit runs once, with scratch of its own") {
  const int threads = GENERATE(1, 2, 5);
  std::atomic<int> wrong = 0;
  const FakeModel model([&](TircHost* host, auto) {
    for (int64_t units = 0; units < 400; ++units) {
      std::vector<int> visits(units);
      const int64_t scratch_bytes = 50 * units;
      const auto body = [&](int64_t begin, int64_t end, void* scratch) {
        std::memset(scratch, static_cast<int>(begin), scratch_bytes);
        for (int64_t unit = begin; unit < end; ++unit) ++visits[unit];
        wrong += begin >= end || reinterpret_cast<uintptr_t>(scratch) % TIRC_ABI_ALIGNMENT != 0 ||
                 static_cast<char*>(scratch)[scratch_bytes - 1] != static_cast<char>(begin);
        return nullptr;
      };
      TircLaunch kernel = heavy_launch(units, body, scratch_bytes);
      kernel.flops >>= units % 16;  // From every thread down to one.
      wrong += host->launch(host, &kernel) + (visits != std::vector<int>(units, 1));
    }
    return 0;
  });
  model.session(threads).run({});
  CHECK(wrong == 0);
}

TEST_CASE("a kernel's inner loop leaves its scratch alone") {
  std::atomic<int64_t> inner_units = 0;
  const auto inner = [&](int64_t begin, int64_t end, void* scratch) {
    std::memset(scratch, 1, 100'000);
    inner_units += end - begin;
    return nullptr;
  };
  const int64_t outer_units = GENERATE(1, 4);
  const FakeModel model([&](TircHost* host, auto) {
    const auto outer = [&](int64_t begin, int64_t end, void* scratch) {
      *static_cast<char*>(scratch) = 7;
      const TircLaunch loop = heavy_launch(50 * (end - begin), inner, 100'000);
      return host->parallel(host, &loop) == nullptr && *static_cast<char*>(scratch) == 7 ? nullptr
                                                                                         : "lost";
    };
    const TircLaunch kernel = heavy_launch(outer_units, outer, 1);
    return host->launch(host, &kernel);
  });
  CHECK_NOTHROW(model.session(3).run({}));
  CHECK(inner_units == 50 * outer_units);
}

TEST_CASE("the first unit's fault is the one reported") {
  const auto body = [](int64_t begin, auto...) { return begin == 0 ? "first" : "later"; };
  const TircLaunch kernel = heavy_launch(100, body);
  const FakeModel model([&](TircHost* host, auto) { return host->launch(host, &kernel); });
  Session session = model.session(3);
  for (int turn = 0; turn < 20; ++turn) CHECK_THROWS_WITH(session.run({}), "op 7 (gather): first");
}

TEST_CASE("every thread flushes denormals during a run, and the caller's mode returns") {
  std::atomic<int> flushing = 0;
  const FakeModel model([&](TircHost* host, auto) {
    return meet(host, 3,
                [&] { flushing += _MM_GET_FLUSH_ZERO_MODE() && _MM_GET_DENORMALS_ZERO_MODE(); });
  });
  Session session = model.session(3);
  const unsigned before = _mm_getcsr();
  session.run({});
  CHECK(_mm_getcsr() == before);
  CHECK(flushing == 3);
}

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

// ThreadSanitizer forbids new threads after a fork.
#ifndef __SANITIZE_THREAD__
TEST_CASE("a session keeps its threads in a forked child") {
  const FakeModel model([](TircHost* host, auto) { return meet(host, 2); });
  std::optional<Session> used = model.session(2), unused = model.session(2);
  used->run({});
  unused->run({});
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    used->run({});
    used.reset();
    unused.reset();
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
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

TEST_CASE("a profiler sees each launch") {
  const FakeModel model([](TircHost* host, auto) { return meet(host, 1) + meet(host, 2); });
  Session session = model.session(2);
  std::string seen;
  const TircProfiler profiler = [](void* text, const TircKernelCall* call) {
    *static_cast<std::string*>(text) += std::string(call->name) + " of " + call->origin + ";";
  };
  tirc_session_set_profiler(session.get(), profiler, &seen);
  session.run({});
  CHECK(seen == "kernel of op 7 (gather);kernel of op 7 (gather);");
}
