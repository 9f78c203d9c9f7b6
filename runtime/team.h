// The workers of a thread pool, and how a kernel is shared among them.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "runtime/abi.h"

namespace tirc::runtime {

// Units [begin, end) of a launch.
struct Slice {
  const TircLaunch& launch;
  int64_t begin;
  int64_t end;
  int64_t estimate_ns;
};

struct alignas(8) Chunks {
  uint32_t begin = 0;
  uint32_t end = 0;
  uint32_t size() const { return end - begin; }
};

// One thread's part in a job. A worker reads its seat and the job only while it holds chunks, and
// the job does not end until every chunk is reported, so a late worker cannot see a stale one.
struct alignas(128) Seat {
  std::atomic<Chunks> share;
  class Job* job = nullptr;
  size_t index = 0;  // Among the job's seats.
  void* scratch = nullptr;
};

// A slice that several threads are working on. A session reuses one for all its kernels.
class alignas(128) Job {
 private:
  friend class Team;

  void work(const Seat& self, Chunks first);
  uint32_t run(Chunks chunks, void* scratch);
  int64_t first_unit(int64_t chunk) const;

  TircTask task_ = nullptr;
  const void* args_ = nullptr;
  int64_t begin_ = 0;
  int64_t units_ = 0;
  uint32_t chunks_ = 0;
  std::atomic<uint32_t> unfinished_ = 0;
  size_t threads_ = 0;
  std::vector<Seat*> seats_;  // The first `threads_` are in use, and the very first is `caller_`.
  const char* fault_ = nullptr;
  uint32_t faulty_chunk_ = 0;
  std::mutex fault_mutex_;
  Seat caller_;
};

// Safe from any number of threads. Each worker starts when it is first needed.
class Team {
 public:
  explicit Team(int threads);  // Counts one caller.
  ~Team();

  // The runs in progress split the threads evenly. Each counts its caller, and so has at least one.
  void begin_run() { ++runs_; }
  void end_run() { --runs_; }
  int threads_per_run() const;

  // Works on the slice, with the help of as many as `threads` - 1 free workers. Returns the fault
  // of the lowest unit that had one, or null. Throws Error when there is no memory for scratch.
  const char* run(Job& job, const Slice& slice, int threads, void* own_scratch);
  void release_memory();  // Of the workers that are free.

  bool is_from_before_fork() const;

 private:
  struct Worker;

  void hire(Job& job, size_t threads, int64_t scratch_bytes);
  static void serve(Worker& self);

  std::vector<Worker> workers_;
  const int forks_;
  alignas(128) std::atomic<int> runs_ = 0;
};

// A team for the parent process, and a new one for each forked child. Safe from any thread.
class Pool {
 public:
  explicit Pool(int threads) : threads_(threads), team_(new Team(threads)) {}
  ~Pool();

  int threads() const { return threads_; }
  Team& team();

 private:
  int threads_;
  std::atomic<Team*> team_;
};

}  // namespace tirc::runtime
