#include <atomic>
#include <catch2/catch.hpp>
#include <cfenv>
#include <cstring>
#include <future>
#include <limits>
#include <mutex>
#include <set>
#include <thread>

#include "tests/runtime/fake_model.h"

using namespace tirc::runtime;
using namespace tirc::runtime::testing;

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
  volatile float least_normal = std::numeric_limits<float>::min();
  volatile float denormal = least_normal / 2;
  volatile float one = 1;
  const auto flushes = [&] { return least_normal / 2 == 0 && denormal * 4 == 0; };
  const auto rounds_up = [&] { return one + least_normal > 1; };
  std::atomic<int> right = 0;
  const FakeModel model([&](TircHost* host, auto) {
    return meet(host, 3, [&] { right += flushes() && !rounds_up(); });
  });
  Session session = model.session(3);
  std::fesetround(FE_UPWARD);
  session.run({});
  const bool restored = !flushes() && rounds_up();
  std::fesetround(FE_TONEAREST);
  CHECK(restored);
  CHECK(right == 3);
}

TEST_CASE("code may skip far down the stack on any thread") {
  std::atomic<int> touched = 0;
  const FakeModel model([&](TircHost* host, auto) {
    return meet(host, 2, [&] {
      constexpr uintptr_t frame_bytes = 400 << 10;
      const auto here = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
      static_cast<void>(*reinterpret_cast<volatile char*>(here - frame_bytes));
      ++touched;
    });
  });
  std::thread([&] { model.session(2).run({}); }).join();
  CHECK(touched == 2);
}

TEST_CASE("sessions in one pool use the same workers, and outlive the pool") {
  std::mutex mutex;
  std::set<std::thread::id> seen;
  const FakeModel model([&](TircHost* host, auto) {
    return meet(host, 3, [&] {
      const std::lock_guard lock(mutex);
      seen.insert(std::this_thread::get_id());
    });
  });
  std::vector<Session> sessions;
  for (const ThreadPool pool(3); sessions.size() < 4;) sessions.emplace_back(model.load(), pool);
  for (Session& session : sessions) session.run({});
  CHECK(seen.size() == 3);
}

TEST_CASE("runs that overlap split their pool's threads") {
  std::atomic<int> running = 0;
  std::atomic<int> finished = 0;
  std::atomic<int> inside = 0;
  const auto wait_for = [](std::atomic<int>& count, int wanted) {
    for (++count; count < wanted;) std::this_thread::yield();
  };
  // Each run would take all four threads if it could, and ends only if it gets exactly two.
  const FakeModel model([&](TircHost* host, auto) {
    wait_for(running, 2);
    std::mutex mutex;
    std::set<std::thread::id> seen;
    const auto body = [&](auto...) {
      if (const std::lock_guard lock(mutex); !seen.insert(std::this_thread::get_id()).second)
        return nullptr;
      wait_for(inside, 4);
      return nullptr;
    };
    const TircLaunch kernel = heavy_launch(100, body);
    host->launch(host, &kernel);
    wait_for(finished, 2);
    return seen.size() == 2 ? 0 : 1;
  });
  const ThreadPool pool(4);
  const auto run = [&] { Session(model.load(), pool).run({}); };
  std::future<void> other = std::async(std::launch::async, run);
  CHECK_NOTHROW(run());
  CHECK_NOTHROW(other.get());
}

TEST_CASE("every unit runs once while sessions come and go in a busy pool") {
  std::atomic<int> wrong = 0;
  const FakeModel model([&](TircHost* host, auto) {
    for (int64_t units = 1; units < 20; ++units) {
      std::vector<int> visits(units);
      const auto body = [&](int64_t begin, int64_t end, void* scratch) {
        *static_cast<void**>(scratch) = &visits;
        for (int64_t unit = begin; unit < end; ++unit) ++visits[unit];
        return *static_cast<void* volatile*>(scratch) == &visits ? nullptr : "lost";
      };
      const TircLaunch kernel = heavy_launch(units, body, 1000 * units);
      wrong += host->launch(host, &kernel) + (visits != std::vector<int>(units, 1));
    }
    return 0;
  });
  const ThreadPool pool(7);
  const Model loaded = model.load();
  std::vector<std::future<void>> callers;
  while (callers.size() < 3) {
    callers.push_back(std::async(std::launch::async, [&] {
      for (int turn = 0; turn < 30; ++turn) {
        Session session(loaded, pool);
        session.run({});
        if (turn % 4 == 0) session.release_memory();
      }
    }));
  }
  for (std::future<void>& caller : callers) caller.get();
  CHECK(wrong == 0);
}

TEST_CASE("a long kernel covers its units, and can be cancelled part way") {
  constexpr int64_t units = 1001;
  Session* to_cancel = nullptr;
  std::atomic<int64_t> sum = 0;
  const auto body = [&](int64_t begin, int64_t end, void*) {
    for (int64_t unit = begin; unit < end; ++unit) sum += unit + 1;
    if (to_cancel != nullptr) to_cancel->cancel();
    return nullptr;
  };
  TircLaunch kernel = heavy_launch(units, body);
  kernel.flops *= 1000;
  const FakeModel model([&](TircHost* host, auto) { return host->launch(host, &kernel); });
  Session session = model.session(GENERATE(1, 3));
  session.run({});
  CHECK(sum.exchange(0) == units * (units + 1) / 2);
  to_cancel = &session;
  CHECK(error_of([&] { session.run({}); }).status() == TIRC_CANCELLED);
  CHECK(sum < units);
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
