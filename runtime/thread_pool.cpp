// A launch is cut into chunks, and each thread is dealt a contiguous share of them, so the same
// rows stay in the same core's cache from kernel to kernel. A thread takes its share from the
// front, half of what is left at a time, and then steals from the back of the others' shares. The
// caller therefore never waits for a worker that has not begun.
#include "runtime/thread_pool.h"

#include <immintrin.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <mutex>
#include <vector>

namespace tirc::runtime {
namespace {

using namespace std::chrono_literals;

// Roughly what one core does in a nanosecond.
constexpr int64_t flops_per_ns = 64;
constexpr int64_t bytes_per_ns = 32;
// Less work than this costs more to hand over than to do.
constexpr int64_t least_share_ns = 4000;
constexpr int64_t least_chunk_ns = 2000;
constexpr int64_t most_chunks_per_share = 32;
// A waiting thread first spins, then yields in case the one that it waits for needs its core.
constexpr auto spin_time = 100us;
constexpr auto worker_patience = 1ms;
constexpr size_t worker_stack_bytes = size_t{2} << 20;

int64_t estimate_ns(const TircLaunch& launch) {
  return launch.flops / flops_per_ns + launch.bytes / bytes_per_ns;
}

// Returns false if `patience` runs out first.
template <class Condition>
bool poll(Condition done, std::chrono::nanoseconds patience) {
  const auto spin = [&] {
    for (int turn = 0; turn < 64; ++turn, _mm_pause())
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

// Rises in the child at each fork.
std::atomic<int>& fork_count() {
  static std::atomic<int> count = 0;
  [[maybe_unused]] static const int watching = pthread_atfork(nullptr, nullptr, [] { ++count; });
  return count;
}

struct alignas(8) Chunks {
  uint32_t begin = 0;
  uint32_t end = 0;
  uint32_t size() const { return end - begin; }
};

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

}  // namespace

FloatMode::FloatMode() : previous_(_mm_getcsr()) {
  _mm_setcsr(_MM_MASK_MASK | _MM_ROUND_NEAREST | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
}

FloatMode::~FloatMode() { _mm_setcsr(previous_); }

// Member 0 is the caller. A worker reads the job only while it holds chunks of it, and the job
// does not end until every chunk is reported, so a late worker cannot see a stale one.
class ThreadPool::Team {
 public:
  explicit Team(int threads) : members_(threads) {
    // The application's own threads are the ones that should get its signals.
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    // When the system refuses a thread, the others do its work.
    while (size_ < threads && start(size_)) ++size_;
    pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  }

  ~Team() {
    stopping_ = true;
    for (int i = 1; i < size_; ++i) sem_post(&members_[i].alarm);
    for (int i = 1; i < size_; ++i) pthread_join(members_[i].thread, nullptr);
  }

  bool is_from_before_fork() const { return forks_ != fork_count(); }

  const char* run(const TircLaunch& launch, int threads, void* own_scratch) {
    threads = std::min(threads, size_);
    members_[0].scratch = own_scratch;
    for (int i = 1; i < threads; ++i) {
      // Writing only on a change leaves the line in the worker's cache.
      void* scratch = members_[i].scratch_buffer.reserve(launch.scratch_bytes);
      if (members_[i].scratch != scratch) members_[i].scratch = scratch;
    }
    const int64_t per_share =
        std::clamp<int64_t>(estimate_ns(launch) / threads / least_chunk_ns, 1,
                            launch.costly_start != 0 ? 1 : most_chunks_per_share);
    const auto chunks = static_cast<uint32_t>(std::min(launch.units, per_share * threads));
    job_.task = launch.task;
    job_.args = launch.args;
    job_.units = launch.units;
    job_.chunks = chunks;
    job_.threads = threads;
    job_.fault = nullptr;
    job_.unfinished.store(chunks, std::memory_order_relaxed);
    for (int i = threads - 1; i >= 0; --i) {
      members_[i].share = Chunks{chunks * i / threads, chunks * (i + 1) / threads};
      if (members_[i].asleep && members_[i].asleep.exchange(false)) sem_post(&members_[i].alarm);
    }
    work(0);
    poll([&] { return job_.unfinished == 0; }, std::chrono::nanoseconds::max());
    return job_.fault;
  }

 private:
  struct alignas(128) Member {
    std::atomic<Chunks> share;
    std::atomic<bool> asleep = false;
    void* scratch = nullptr;
    alignas(128) Buffer scratch_buffer;
    sem_t alarm;
    pthread_t thread;
    Team* team = nullptr;
  };

  struct alignas(128) Job {
    TircTask task = nullptr;
    const void* args = nullptr;
    int64_t units = 0;
    uint32_t chunks = 0;
    int threads = 0;
    std::atomic<uint32_t> unfinished = 0;
    uint32_t faulty_chunk = 0;
    const char* fault = nullptr;
  };

  bool start(int index) {
    Member& member = members_[index];
    member.team = this;
    sem_init(&member.alarm, 0, 0);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, worker_stack_bytes);
    const auto main = [](void* argument) -> void* {
      Member& self = *static_cast<Member*>(argument);
      self.team->serve(self);
      return nullptr;
    };
    const int error = pthread_create(&member.thread, &attributes, main, &member);
    pthread_attr_destroy(&attributes);
    return error == 0;
  }

  void serve(Member& self) {
    const FloatMode mode;
    const auto called = [&] { return self.share.load().size() != 0 || stopping_; };
    while (!stopping_) {
      if (poll(called, worker_patience)) {
        work(static_cast<int>(&self - members_.data()));
        continue;
      }
      self.asleep = true;
      if (!called()) sem_wait(&self.alarm);
      self.asleep = false;
    }
  }

  // Stealing before reporting keeps this thread within one job, in which it has scratch.
  void work(int index) {
    Member& self = members_[index];
    uint32_t done = drain(self, self, End::front);
    if (done == 0 && index != 0) return;
    for (int step = 1; step < job_.threads; ++step)
      done += drain(self, members_[(index + step) % job_.threads], End::back);
    job_.unfinished -= done;
  }

  uint32_t drain(const Member& self, Member& owner, End end) {
    uint32_t done = 0;
    for (Chunks next; (next = take_half(owner.share, end)).size() != 0; done += next.size()) {
      const char* fault =
          job_.task(job_.args, first_unit(next.begin), first_unit(next.end), self.scratch);
      if (fault != nullptr) record(fault, next.begin);
    }
    return done;
  }

  int64_t first_unit(int64_t chunk) const {
    return job_.units / job_.chunks * chunk + job_.units % job_.chunks * chunk / job_.chunks;
  }

  void record(const char* fault, uint32_t chunk) {
    const std::lock_guard lock(fault_mutex_);
    if (job_.fault != nullptr && job_.faulty_chunk < chunk) return;
    job_.fault = fault;
    job_.faulty_chunk = chunk;
  }

  std::vector<Member> members_;
  int size_ = 1;
  const int forks_ = fork_count();
  std::atomic<bool> stopping_ = false;
  Job job_;
  std::mutex fault_mutex_;
};

ThreadPool::ThreadPool(int threads) : threads_(threads) {}

ThreadPool::~ThreadPool() { abandon_team_after_fork(); }

// Its threads do not exist in the child, so they can be neither used nor joined.
void ThreadPool::abandon_team_after_fork() {
  if (team_ && team_->is_from_before_fork()) static_cast<void>(team_.release());
}

ThreadPool::Team& ThreadPool::team() {
  abandon_team_after_fork();
  if (!team_) team_ = std::make_unique<Team>(threads_);
  return *team_;
}

const char* ThreadPool::run(const TircLaunch& launch) {
  if (launch.units <= 0) return nullptr;
  if (sharing_)
    return launch.task(launch.args, 0, launch.units, Buffer().reserve(launch.scratch_bytes));

  if (depth_ == scratch_.size()) scratch_.emplace_back();
  void* scratch = scratch_[depth_].reserve(launch.scratch_bytes);
  const int64_t shares = guard_pages_enabled() ? threads_ : estimate_ns(launch) / least_share_ns;
  const auto threads = static_cast<int>(std::min<int64_t>({threads_, launch.units, shares}));
  if (threads <= 1) {
    ++depth_;
    const char* fault = launch.task(launch.args, 0, launch.units, scratch);
    --depth_;
    return fault;
  }
  struct Sharing {
    bool& flag;
    ~Sharing() { flag = false; }
  } const sharing{sharing_ = true};
  return team().run(launch, threads, scratch);
}

}  // namespace tirc::runtime
