#include "python/unlocked.h"

#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <thread>

#include "ir/compiler_step.h"

namespace tirc::python {
namespace {

using namespace std::chrono_literals;

constexpr auto time_between_signal_checks = 20ms;
constexpr auto patience_at_exit = 500ms;

struct Abandoned : std::exception {};

// Python has finished by now, so rather than wait out a long step, the process skips destructors.
void halt_compiles(int status, void*) {
  if (halt_compiler_steps(patience_at_exit)) return;
  std::fflush(nullptr);
  _exit(status);
}

}  // namespace

// During its shutdown, Python ends a thread that asks for the GIL by unwinding its stack. That
// would abort the process at the first destructor or noexcept function.
Unlocked::~Unlocked() {
  try {
    PyEval_RestoreThread(state_);
  } catch (...) {
    while (true) pause();
  }
}

void wait_interruptibly(std::function<void(const Checkpoint&)> work) {
  const auto abandoned = std::make_shared<std::atomic<bool>>();
  std::packaged_task<void(const Checkpoint&)> task(std::move(work));
  std::future<void> result = task.get_future();
  std::thread(std::move(task), [abandoned] {
    if (*abandoned) throw Abandoned();
  }).detach();
  const auto is_ready = [&] {
    const Unlocked unlocked;
    return result.wait_for(time_between_signal_checks) == std::future_status::ready;
  };
  while (!is_ready()) {
    if (PyErr_CheckSignals() == 0) continue;
    *abandoned = true;
    throw nanobind::python_error();
  }
  result.get();
}

// Exit handlers run last first, so this one is registered as late as can be.
void halt_compiles_at_exit() {
  Py_AtExit([] { on_exit(halt_compiles, nullptr); });
}

}  // namespace tirc::python
