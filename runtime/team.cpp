// A slice is cut into chunks, and each thread is dealt a contiguous share of them, so the same
// rows stay in the same core's cache from kernel to kernel. A thread takes its share from the
// front, half of what is left at a time, and then steals from the back of the others' shares. The
// caller therefore never waits for a worker that has not begun.
#include "runtime/team.h"

#include <sched.h>
#include <semaphore.h>

#include <algorithm>
#include <chrono>

#include "runtime/memory.h"
#include "runtime/system/calls.h"
#include "runtime/system/cpu.h"
#include "runtime/system/process.h"

namespace tirc::runtime {
namespace {

using namespace std::chrono_literals;

constexpr int64_t least_chunk_ns = 2000;
constexpr int64_t most_chunks_per_share = 32;
// A waiting thread first spins, then yields in case the one that it waits for needs its core.
constexpr auto spin_time = 100us;
constexpr auto worker_patience = 1ms;

// Returns false if `patience` runs out first.
template <class Condition>
bool poll(Condition done, std::chrono::nanoseconds patience) {
  const auto spin = [&] {
    for (int turn = 0; turn < 64; ++turn, relax())
      if (done()) return true;
    return false;
  };
  if (spin()) return true;
  const auto start = std::chrono::steady_clock::now();
  while (!spin()) {
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited > patience) return false;
    if (waited > spin_time) sched_yield();
  }
  return true;
}

enum class End { front, back };

Chunks take_half(std::atomic<Chunks>& share, End end) {
  for (Chunks all = share.load(); all.size() != 0;) {
    const uint32_t count = (all.size() + 1) / 2;
    const uint32_t cut = end == End::front ? all.begin + count : all.end - count;
    Chunks taken{all.begin, cut};
    Chunks left{cut, all.end};
    if (end == End::back) std::swap(taken, left);
    if (share.compare_exchange_weak(all, left)) return taken;
  }
  return {};
}

// Writing only on a change leaves the line in the other threads' caches.
template <class T>
void update(T& variable, T value) {
  if (variable != value) variable = value;
}

}  // namespace

// Stealing before reporting keeps this thread within one job, in which it has scratch.
void Job::work(const Seat& self, Chunks first) {
  uint32_t done = run(first, self.scratch);
  for (size_t step = 0; step < threads_; ++step) {
    Seat& owner = *seats_[(self.index + step) % threads_];
    const End end = step == 0 ? End::front : End::back;
    while (const uint32_t count = run(take_half(owner.share, end), self.scratch)) done += count;
  }
  unfinished_ -= done;
}

uint32_t Job::run(Chunks chunks, void* scratch) {
  if (chunks.size() == 0) return 0;
  if (const char* fault =
          call_artifact(task_, args_, first_unit(chunks.begin), first_unit(chunks.end), scratch)) {
    const std::lock_guard lock(fault_mutex_);
    if (fault_ == nullptr || chunks.begin < faulty_chunk_) {
      fault_ = fault;
      faulty_chunk_ = chunks.begin;
    }
  }
  return chunks.size();
}

int64_t Job::first_unit(int64_t chunk) const {
  return begin_ + units_ / chunks_ * chunk + units_ % chunks_ * chunk / chunks_;
}

struct Team::Worker : Seat {
  std::atomic<bool> asleep = false;
  std::atomic<bool> stopping = false;
  // What follows belongs to whoever has hired the worker, on a line that the worker does not poll.
  alignas(128) std::atomic<bool> hired = false;
  bool started = false;
  Buffer scratch_buffer;
  sem_t alarm;
  pthread_t thread;

  Worker() { sem_init(&alarm, 0, 0); }
  ~Worker() { sem_destroy(&alarm); }
  bool try_hire() { return !hired.load(std::memory_order_relaxed) && !hired.exchange(true); }
  void dismiss() { hired.store(false, std::memory_order_release); }
};

Team::Team(int threads) : workers_(threads - 1), forks_(fork_count()) {}

Team::~Team() {
  for (Worker& worker : workers_) {
    worker.stopping = true;
    sem_post(&worker.alarm);
  }
  for (Worker& worker : workers_)
    if (worker.started) pthread_join(worker.thread, nullptr);
}

int Team::threads_per_run() const {
  const int threads = static_cast<int>(workers_.size()) + 1;
  return std::max(threads / std::max(runs_.load(std::memory_order_relaxed), 1), 1);
}

bool Team::is_from_before_fork() const { return forks_ != fork_count(); }

const char* Team::run(Job& job, const Slice& slice, int threads, void* own_scratch) {
  struct Dismissal {
    Job& job;
    ~Dismissal() {
      for (size_t i = 1; i < job.threads_; ++i) static_cast<Worker*>(job.seats_[i])->dismiss();
    }
  };
  if (std::ssize(job.seats_) < threads) job.seats_.resize(threads, &job.caller_);
  job.caller_.scratch = own_scratch;
  job.threads_ = 1;
  const Dismissal dismissal{job};
  hire(job, threads, slice.launch.scratch_bytes);

  const auto hands = static_cast<uint32_t>(job.threads_);
  const bool few_calls = slice.launch.costly_start != 0 || hands == 1;
  const int64_t per_share = std::clamp<int64_t>(slice.estimate_ns / hands / least_chunk_ns, 1,
                                                few_calls ? 1 : most_chunks_per_share);
  job.task_ = slice.launch.task;
  job.args_ = slice.launch.args;
  job.begin_ = slice.begin;
  job.units_ = slice.end - slice.begin;
  job.fault_ = nullptr;
  const auto chunks = static_cast<uint32_t>(std::min(job.units_, per_share * hands));
  job.chunks_ = chunks;
  job.unfinished_.store(chunks, std::memory_order_relaxed);
  for (uint32_t i = hands - 1; i > 0; --i) {
    auto& worker = *static_cast<Worker*>(job.seats_[i]);
    worker.share = Chunks{chunks * i / hands, chunks * (i + 1) / hands};
    if (worker.asleep && worker.asleep.exchange(false)) sem_post(&worker.alarm);
  }
  job.caller_.share = Chunks{0, chunks / hands};
  job.work(job.caller_, {});
  poll([&] { return job.unfinished_ == 0; }, std::chrono::nanoseconds::max());
  return job.fault_;
}

void Team::hire(Job& job, size_t threads, int64_t scratch_bytes) {
  const auto main = [](void* worker) -> void* {
    serve(*static_cast<Worker*>(worker));
    return nullptr;
  };
  for (Worker& worker : workers_) {
    if (job.threads_ == threads) return;
    if (!worker.try_hire()) continue;
    if (!worker.started) worker.started = start_worker(worker.thread, main, &worker);
    // When the system refuses a thread, the others do its work, and it stays hired for good.
    if (!worker.started) continue;
    update(worker.job, &job);
    update(worker.index, job.threads_);
    update<Seat*>(job.seats_[job.threads_++], &worker);
    update(worker.scratch, worker.scratch_buffer.reserve(scratch_bytes));
  }
}

void Team::serve(Worker& self) {
  prepare_stack();
  const FloatMode mode;
  const auto called = [&] { return self.share.load().size() != 0 || self.stopping; };
  while (!self.stopping) {
    if (poll(called, worker_patience)) {
      const Chunks first = take_half(self.share, End::front);
      if (first.size() != 0) self.job->work(self, first);
      continue;
    }
    self.asleep = true;
    if (!called()) sem_wait(&self.alarm);
    self.asleep = false;
  }
}

void Team::release_memory() {
  for (Worker& worker : workers_) {
    if (!worker.try_hire()) continue;
    worker.scratch_buffer = {};
    worker.dismiss();
  }
}

// A parent's workers do not exist in the child, so their team can be neither used nor destroyed.
Pool::~Pool() {
  if (const Team* team = team_; !team->is_from_before_fork()) delete team;
}

Team& Pool::team() {
  Team* current = team_;
  if (!current->is_from_before_fork()) return *current;
  auto fresh = std::make_unique<Team>(threads_);
  return team_.compare_exchange_strong(current, fresh.get()) ? *fresh.release() : *current;
}

}  // namespace tirc::runtime
