// Runs a batch a few samples at a time, where that keeps its tensors in the cache.
#pragma once

#include <unordered_set>

#include "lowering/choose/estimate.h"
#include "lowering/program/program.h"
#include "lowering/target/target.h"

namespace tirc::lowering {

// Finds the *separate* values: those whose axis 0 is the batch, and each of whose samples follows
// from the same sample of the inputs alone, however many samples there are.
class Samples {
 public:
  Samples(const Function& function, const Target& target);

  bool is_separate(Value value) const { return separate_.contains(value); }
  // Whether each sample at `view` keeps to its own slice of the buffer.
  bool has_slices(const View& view, const Buffer& buffer) const;

  // Wraps the run of steps that gains most in a ForSamples, and places that run's own buffers.
  void gather_run(Steps& steps, std::vector<Buffer>& buffers, const Estimator& estimate) const;

 private:
  bool is_batch(Value value) const;
  bool keeps_apart(const Node& node) const;
  Dim with_batch(Dim dim, int64_t samples) const;
  Dim sample_bytes(const Label& label) const;
  std::span<Step> choose_run(Steps& steps, const std::vector<Buffer>& buffers,
                             const Estimator& estimate) const;

  Dim batch_;            // A constant when the batch is not open.
  bool always_;          // Whether it pays or not.
  int64_t cache_bytes_;  // What a turn may touch in one kernel, for each thread.
  std::unordered_set<Value> separate_;
};

}  // namespace tirc::lowering
