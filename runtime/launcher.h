#pragma once

#include <atomic>
#include <deque>
#include <memory>

#include "runtime/abi.h"
#include "runtime/memory.h"
#include "runtime/team.h"

namespace tirc::runtime {

// Runs one session's kernels on the calling thread and, where that pays, on its pool's workers.
class Launcher {
 public:
  Launcher(std::shared_ptr<Pool> pool, const std::atomic<bool>& cancelled)
      : pool_(std::move(pool)), cancelled_(cancelled) {}

  // Kernels may be launched while it lives, and have their share of the pool's threads.
  class Run {
   public:
    explicit Run(Launcher& launcher);
    ~Run() { team_.end_run(); }
    Run(const Run&) = delete;

   private:
    Team& team_;
  };

  // Returns the fault of the lowest unit that had one, or null. A long kernel also ends with a
  // fault once it is cancelled. A task may call this in turn. Throws Error when there is no memory
  // for scratch.
  const char* launch(const TircLaunch& kernel);
  void release_memory();

 private:
  const char* run(const Slice& slice);

  Job job_;
  std::shared_ptr<Pool> pool_;
  Team* team_ = nullptr;  // Of the run in progress.
  const std::atomic<bool>& cancelled_;
  std::deque<Buffer> scratch_;  // The calling thread's, for each depth of nesting.
  size_t depth_ = 0;
  bool sharing_ = false;  // Workers may be inside a task.
};

}  // namespace tirc::runtime
