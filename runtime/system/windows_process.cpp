#include <windows.h>

#include <algorithm>
#include <bit>
#include <memory>
#include <new>

#include "runtime/cpu_limit.h"
#include "runtime/system/process.h"

namespace tirc::runtime {
namespace {

constexpr size_t worker_stack_bytes = size_t{2} << 20;
constexpr size_t run_stack_bytes = size_t{448} << 10;  // Of the 512 KB that a run may ask for.

// MinGW frees a thread_local before it calls its destructor.
class ThreadStrings {
 public:
  ~ThreadStrings() { FlsFree(index_); }

  std::string& own() const {
    if (void* text = FlsGetValue(index_)) return *static_cast<std::string*>(text);
    auto text = std::make_unique<std::string>();
    if (FlsSetValue(index_, text.get()) == 0) throw std::bad_alloc();
    return *text.release();
  }

 private:
  DWORD index_ = FlsAlloc([](void* text) { delete static_cast<std::string*>(text); });
};

}  // namespace

bool start_worker(pthread_t& thread, void* (*main)(void*), void* argument) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, worker_stack_bytes);
  const int error = pthread_create(&thread, &attributes, main, argument);
  pthread_attr_destroy(&attributes);
  return error == 0;
}

// Windows grows a stack only by one page after another, as the compiler does for this frame.
void prepare_stack() {
  [[maybe_unused]] volatile char frame[run_stack_bytes];
  frame[0] = 0;
}

int fork_count() { return 0; }

std::string& last_error() {
  static const ThreadStrings strings;
  return strings.own();
}

void announce_code(const void*, std::string_view) {}

int default_thread_count() {
  DWORD_PTR allowed = 0;
  DWORD_PTR present = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &allowed, &present);
  return std::max(std::popcount(allowed), 1);
}

}  // namespace tirc::runtime
