// The compiler, LLVM and LLD have locks and global state. A child that was forked while another
// thread held one of those locks would wait for it for ever, and a thread that is still compiling
// when the process exits would use that state as it is destroyed. So compiling is done in steps,
// and a fork waits until no thread is inside one.
#pragma once

#include <chrono>

namespace tirc {

// A step lasts as long as this does. Steps nest. Inside one, never wait for a thread that may begin
// a step, and call no function of the user's, which might fork.
class CompilerStep {
 public:
  CompilerStep();
  ~CompilerStep();
  CompilerStep(const CompilerStep&) = delete;
  CompilerStep& operator=(const CompilerStep&) = delete;
};

// For a process that is about to exit: waits for the steps in progress, and lets no other thread
// begin another. Returns false if `patience` runs out first.
bool halt_compiler_steps(std::chrono::nanoseconds patience);

}  // namespace tirc
