#include "ir/compiler_step.h"

#include <pthread.h>

namespace tirc {
namespace {

// Steps share the lock. Preferring the writer keeps a run of steps from starving a fork.
constexpr pthread_rwlock_t open_gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
pthread_rwlock_t gate = open_gate;
thread_local int depth = 0;

// Counting as a step lets the thread that closed the gate go on compiling.
void close_gate() {
  if (depth++ == 0) pthread_rwlock_wrlock(&gate);
}

void leave() {
  if (--depth == 0) pthread_rwlock_unlock(&gate);
}

// The child has none of the threads that were waiting at the gate.
void reopen_in_child() {
  if (--depth == 0) gate = open_gate;
}

[[maybe_unused]] const int watching = pthread_atfork(close_gate, leave, reopen_in_child);

}  // namespace

CompilerStep::CompilerStep() {
  if (depth++ == 0) pthread_rwlock_rdlock(&gate);
}

CompilerStep::~CompilerStep() { leave(); }

bool halt_compiler_steps(std::chrono::nanoseconds patience) {
  using namespace std::chrono_literals;
  const std::chrono::nanoseconds end =
      std::chrono::system_clock::now().time_since_epoch() + patience;
  const timespec deadline{end / 1s, (end % 1s).count()};
  return depth++ != 0 || pthread_rwlock_timedwrlock(&gate, &deadline) == 0;
}

}  // namespace tirc
