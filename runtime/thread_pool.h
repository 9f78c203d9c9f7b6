#pragma once

#include <deque>
#include <memory>

#include "runtime/abi.h"
#include "runtime/memory.h"

namespace tirc::runtime {

// While it lives, this thread rounds to nearest and takes denormals, which are slow, as zero.
class FloatMode {
 public:
  FloatMode();
  ~FloatMode();
  FloatMode(const FloatMode&) = delete;
  FloatMode& operator=(const FloatMode&) = delete;

 private:
  unsigned previous_;
};

// Runs one session's kernels on the calling thread and, where that pays, on workers of its own.
// They start when first needed, and again after a fork.
class ThreadPool {
 public:
  explicit ThreadPool(int threads);
  ~ThreadPool();

  // Returns the fault of the lowest unit that had one, or null. A task may call this in turn.
  // Throws Error when there is no memory for scratch.
  const char* run(const TircLaunch& launch);

 private:
  class Team;

  Team& team();
  void abandon_team_after_fork();

  int threads_;
  std::unique_ptr<Team> team_;
  std::deque<Buffer> scratch_;  // The calling thread's, for each depth of nesting.
  size_t depth_ = 0;
  bool sharing_ = false;  // Workers are inside a task.
};

}  // namespace tirc::runtime
