#include "runtime/launcher.h"

#include <algorithm>

#include "runtime/system/calls.h"

namespace tirc::runtime {
namespace {

// Roughly what one core does in a nanosecond.
constexpr int64_t flops_per_ns = 64;
constexpr int64_t bytes_per_ns = 32;
// Less work than this costs more to hand over than to do.
constexpr int64_t least_share_ns = 4000;
// A longer kernel runs in slices, between which it can be cancelled.
constexpr int64_t most_share_ns = 100'000'000;
constexpr int64_t least_units_per_share_of_slice = 4;

}  // namespace

Launcher::Run::Run(Launcher& launcher) : team_(launcher.pool_->team()) {
  launcher.team_ = &team_;
  team_.begin_run();
}

const char* Launcher::launch(const TircLaunch& kernel) {
  const int64_t units = kernel.units;
  if (units <= 0) return nullptr;
  if (sharing_)
    return call_artifact(kernel.task, kernel.args, 0, units,
                         Buffer().reserve(kernel.scratch_bytes));

  const int64_t estimate_ns = kernel.flops / flops_per_ns + kernel.bytes / bytes_per_ns;
  if (estimate_ns <= most_share_ns) return run({kernel, 0, units, estimate_ns});
  const int64_t unit_ns = estimate_ns / units + 1;
  const int64_t step =
      pool_->threads() * std::max(most_share_ns / unit_ns, least_units_per_share_of_slice);
  for (int64_t begin = 0; begin < units; begin += step) {
    if (cancelled_.load(std::memory_order_relaxed)) return "the run was cancelled";
    const int64_t count = std::min(step, units - begin);
    if (const char* fault = run({kernel, begin, begin + count, count * unit_ns})) return fault;
  }
  return nullptr;
}

const char* Launcher::run(const Slice& slice) {
  if (depth_ == scratch_.size()) scratch_.emplace_back();
  void* scratch = scratch_[depth_].reserve(slice.launch.scratch_bytes);
  const int64_t allowed = team_->threads_per_run();
  const int64_t shares = guard_pages_enabled() ? allowed : slice.estimate_ns / least_share_ns;
  const auto threads = static_cast<int>(std::min({allowed, slice.end - slice.begin, shares}));
  if (threads <= 1) {
    ++depth_;
    const char* fault =
        call_artifact(slice.launch.task, slice.launch.args, slice.begin, slice.end, scratch);
    --depth_;
    return fault;
  }
  struct Sharing {
    bool& flag;
    ~Sharing() { flag = false; }
  } const sharing{sharing_ = true};
  return team_->run(job_, slice, threads, scratch);
}

void Launcher::release_memory() {
  scratch_.clear();
  pool_->team().release_memory();
}

}  // namespace tirc::runtime
