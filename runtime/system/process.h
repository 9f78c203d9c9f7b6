// What differs between operating systems, apart from memory.h's mappings and cpu_limit.h.
#pragma once

#include <pthread.h>

#include <string>
#include <string_view>

namespace tirc::runtime {

// Starts a thread that leaves the process's signals to the application's own threads. Returns false
// if the system refuses.
bool start_worker(pthread_t& thread, void* (*main)(void*), void* argument);

// Readies this thread's stack for an artifact's code, whose large frames touch pages in any order.
void prepare_stack();

// Rises in the child at each fork.
int fork_count();

// This thread's own. Throws std::bad_alloc.
std::string& last_error();

// If TIRC_PERF_MAP is set, names the functions of a symbols section to Linux's profiler.
void announce_code(const void* image, std::string_view symbols);

}  // namespace tirc::runtime
