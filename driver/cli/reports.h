// What `bench` and `inspect` find, and its JSON form.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runtime/signature.h"

namespace tirc::cli {

struct KernelTime {
  std::string name;
  std::string ops;
  double ms = 0;
  int64_t flops = 0;
  int64_t bytes = 0;

  double per_ns(int64_t amount) const {
    return ms > 0 ? static_cast<double>(amount) / ms * 1e-6 : 0;
  }
};

struct Timings {
  std::string target;
  int threads = 0;
  size_t repeat = 0;
  double load_ms = 0;
  double first_ms = 0;
  double min_ms = 0;
  double median_ms = 0;
  double p99_ms = 0;
  double peak_rss_mb = 0;
  std::optional<std::vector<KernelTime>> kernels;
};

struct Inspection {
  std::string format;
  runtime::Signature signature;
  std::map<std::string, int64_t> op_counts;
  std::vector<std::string> unsupported;
  std::vector<std::string> targets;  // Of an artifact.
  std::vector<std::string> options;  // The flags that it was compiled with.
};

void print_json(const Timings& timings);
void print_json(const Inspection& inspection);

}  // namespace tirc::cli
