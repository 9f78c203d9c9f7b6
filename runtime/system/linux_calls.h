// What Linux offers, but glibc 2.17 has no name for. An older kernel refuses each with an error.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef O_TMPFILE
#define O_TMPFILE (020000000 | O_DIRECTORY)
#endif
#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22
#define MADV_POPULATE_WRITE 23
#endif

namespace tirc::runtime {

inline int create_memory_file(const char* name) {
  constexpr unsigned close_on_exec = 1;
  return static_cast<int>(syscall(SYS_memfd_create, name, close_on_exec));
}

inline bool is_main_thread() { return syscall(SYS_gettid) == getpid(); }

}  // namespace tirc::runtime
