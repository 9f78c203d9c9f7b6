#pragma once

#include <string>

namespace tirc::runtime {

// The CPUs that this thread may run on, or fewer if a cgroup grants the process less time.
int default_thread_count();

// Linux's tightest quota, rounded up to whole CPUs, of the cgroups that the file `membership` names
// and of their ancestors under `mount`. INT_MAX if there is none.
int cgroup_cpu_limit(const std::string& membership, const std::string& mount);

}  // namespace tirc::runtime
