// The forward sweep keeps only sums, which vectorises; the way back finds each choice again.
#include <algorithm>

#include "kernels/support.h"

namespace tirc::kernels {
namespace {

template <class T>
void advance(const T* __restrict sums, const T* __restrict transitions, int64_t tags,
             T* __restrict next) {
  for (int64_t to = 0; to < tags; ++to) next[to] = sums[0] + transitions[to];
  for (int64_t from = 1; from < tags; ++from) {
    for (int64_t to = 0; to < tags; ++to)
      next[to] = std::max(next[to], sums[from] + transitions[from * tags + to]);
  }
}

template <class T>
int64_t best_tag(const T* sums, const T* following, int64_t stride, int64_t tags) {
  int64_t best = 0;
  for (int64_t tag = 1; tag < tags; ++tag) {
    if (sums[tag] + following[tag * stride] > sums[best] + following[best * stride]) best = tag;
  }
  return best;
}

template <class T>
T decode(const TircCall& call, const T* emissions, int64_t length, T* sums, int64_t* path) {
  const int64_t tags = call.operands[0].shape[2];
  const T* transitions = data<T>(call.operands[1]);
  const T* last = data<T>(call.operands[3]);
  std::copy_n(data<T>(call.operands[2]), tags, sums);
  for (int64_t t = 0; t < length; ++t) {
    T* step = sums + t * tags;
    if (t > 0) advance(step - tags, transitions, tags, step);
    for (int64_t tag = 0; tag < tags; ++tag) step[tag] += emissions[t * tags + tag];
  }
  const T* final_sums = sums + (length - 1) * tags;
  const int64_t final_tag = path[length - 1] = best_tag(final_sums, last, 1, tags);
  for (int64_t t = length - 2; t >= 0; --t)
    path[t] = best_tag(sums + t * tags, transitions + path[t + 1], tags, tags);
  return final_sums[final_tag] + last[final_tag];
}

template <class T>
Fault run(const TircCall& call) {
  const Tensor& emissions = call.operands[0];
  const int64_t time = emissions.shape[1], tags = emissions.shape[2];
  const Work work{emissions.shape[0], time * tags * int64_t{sizeof(T)},
                  8 * tags * element_count(emissions), size_bytes(emissions)};
  return parallel(call, work, [&](int64_t begin, int64_t end, void* scratch) -> Fault {
    for (int64_t b = begin; b < end; ++b) {
      const int64_t length = data<int64_t>(call.operands[4])[b];
      if (length < 0 || length > time) return "a sequence length is out of range";
      int64_t* path = data<int64_t>(call.results[1]) + b * time;
      std::fill(path + length, path + time, 0);
      const T* own = data<T>(emissions) + b * time * tags;
      data<T>(call.results[0])[b] =
          length == 0 ? 0 : decode(call, own, length, static_cast<T*>(scratch), path);
    }
    return nullptr;
  });
}

Fault viterbi(const TircCall& call) {
  return visit_float(call.operands[0], [&]<class T>(T) { return run<T>(call); });
}

}  // namespace
}  // namespace tirc::kernels

TIRC_KERNEL(viterbi, tirc::kernels::viterbi)
