#include <signal.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "runtime/system/process.h"

namespace tirc::runtime {
namespace {

constexpr size_t worker_stack_bytes = size_t{2} << 20;
// A thread causes these itself. Blocked, they would kill the process without calling its handler.
constexpr int synchronous_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT};

std::atomic<int> forks = 0;
[[maybe_unused]] const int watching = pthread_atfork(nullptr, nullptr, [] { ++forks; });

}  // namespace

bool start_worker(pthread_t& thread, void* (*main)(void*), void* argument) {
  sigset_t blocked, previous;
  sigfillset(&blocked);
  for (const int number : synchronous_signals) sigdelset(&blocked, number);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, worker_stack_bytes);
  pthread_sigmask(SIG_SETMASK, &blocked, &previous);  // The new thread inherits the mask.
  const int error = pthread_create(&thread, &attributes, main, argument);
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  pthread_attr_destroy(&attributes);
  return error == 0;
}

void prepare_stack() {}

int fork_count() { return forks; }

std::string& last_error() {
  thread_local std::string text;
  return text;
}

void announce_code(const void* image, std::string_view symbols) {
  if (secure_getenv("TIRC_PERF_MAP") == nullptr) return;
  std::ofstream map("/tmp/perf-" + std::to_string(getpid()) + ".map", std::ios::app);
  std::istringstream lines{std::string(symbols)};
  uintptr_t offset = 0;
  for (std::string rest; lines >> std::hex >> offset && getline(lines, rest);)
    map << std::hex << reinterpret_cast<uintptr_t>(image) + offset << rest << '\n';
}

}  // namespace tirc::runtime
