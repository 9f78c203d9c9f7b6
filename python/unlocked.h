// Long native calls, which must let other Python threads run, end on Ctrl-C, and survive an exit.
#pragma once

#include <nanobind/nanobind.h>

#include <functional>
#include <memory>
#include <optional>

namespace tirc::python {

// Releases the GIL while it lives. A daemon thread that outlives the interpreter stays inside.
class Unlocked {
 public:
  Unlocked() : state_(PyEval_SaveThread()) {}
  ~Unlocked();
  Unlocked(const Unlocked&) = delete;

 private:
  PyThreadState* state_;
};

// Throws once the caller has stopped waiting.
using Checkpoint = std::function<void()>;

void wait_interruptibly(std::function<void(const Checkpoint&)> work);

// Calls `work` on a thread of its own, so it must own all that it uses. If a signal's handler
// raises an exception meanwhile, that is thrown at once, and `work` ends at its next checkpoint.
template <class Work>
auto interruptibly(Work work) {
  const auto result = std::make_shared<std::optional<decltype(work(Checkpoint()))>>();
  wait_interruptibly([=](const Checkpoint& checkpoint) { *result = work(checkpoint); });
  return std::move(**result);
}

// Has the process's exit stop the compiles in progress before it destroys what they use.
void halt_compiles_at_exit();

}  // namespace tirc::python
