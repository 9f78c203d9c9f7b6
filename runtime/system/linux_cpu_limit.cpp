#include <sched.h>

#include <algorithm>
#include <climits>
#include <fstream>

#include "runtime/cpu_limit.h"

namespace tirc::runtime {
namespace {

// No limit is spelt "max" in version 2 and -1 in version 1.
int quota_in(const std::string& folder) {
  int64_t quota = 0;
  int64_t period = 0;
  if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return INT_MAX;
  return static_cast<int>(std::min<int64_t>((quota - 1) / period + 1, INT_MAX));
}

// A container sees its own group at the mount's root, whatever the path says.
int quota_along(const std::string& mount, std::string path) {
  int limit = quota_in(mount);
  for (; path.starts_with('/'); path.erase(path.rfind('/')))
    limit = std::min(limit, quota_in(mount + path));
  return limit;
}

}  // namespace

int cgroup_cpu_limit(const std::string& membership, const std::string& mount) {
  int limit = INT_MAX;
  std::ifstream lines(membership);
  std::string id, controllers, path;
  while (getline(lines, id, ':') && getline(lines, controllers, ':') && getline(lines, path)) {
    if (controllers.empty()) limit = std::min(limit, quota_along(mount, path));
    if (("," + controllers + ",").find(",cpu,") != std::string::npos)
      limit = std::min(limit, quota_along(mount + "/cpu", path));
  }
  return limit;
}

int default_thread_count() {
  cpu_set_t allowed[8] = {};  // Room for 8192 CPUs.
  sched_getaffinity(0, sizeof allowed, allowed);
  const int cpus = std::max(CPU_COUNT_S(sizeof allowed, allowed), 1);
  return std::min(cpus, cgroup_cpu_limit("/proc/self/cgroup", "/sys/fs/cgroup"));
}

}  // namespace tirc::runtime
