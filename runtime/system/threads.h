// What differs between operating systems in starting a thread and in forking.
#pragma once

#include <pthread.h>

namespace tirc::runtime {

// Starts a thread that leaves the process's signals to the application's own threads. Returns false
// if the system refuses.
bool start_worker(pthread_t& thread, void* (*main)(void*), void* argument);

// Rises in the child at each fork.
int fork_count();

}  // namespace tirc::runtime
