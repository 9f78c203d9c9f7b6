#include "ir/ops/sequence.h"

#include <algorithm>

#include "ir/ops/checks.h"
#include "ir/ops/loops.h"

namespace tirc {
namespace {

// Writes one sequence's path, and returns its sum.
template <class T>
T best_path(const Tensors& in, const T* emissions, int64_t length, int64_t* path) {
  const int64_t tags = in[1].shape()[0];
  std::vector<std::vector<T>> sums;  // Of the best path to each step and tag.
  // The best tag at step t, given what follows it: a score for each tag, `stride` apart.
  const auto best = [&](int64_t t, const T* following, int64_t stride) {
    std::pair<int64_t, T> found{0, sums[t][0] + following[0]};
    for (int64_t tag = 1; tag < tags; ++tag) {
      const T sum = sums[t][tag] + following[tag * stride];
      if (sum > found.second) found = {tag, sum};
    }
    return found;
  };
  for (int64_t t = 0; t < length; ++t) {
    std::vector<T> next(emissions + t * tags, emissions + (t + 1) * tags);
    for (int64_t tag = 0; tag < tags; ++tag)
      next[tag] += t == 0 ? in[2].data<T>()[tag] : best(t - 1, in[1].data<T>() + tag, tags).second;
    sums.push_back(next);
  }
  const auto [last, total] = best(length - 1, in[3].data<T>(), 1);
  path[length - 1] = last;
  for (int64_t t = length - 2; t >= 0; --t)
    path[t] = best(t, in[1].data<T>() + path[t + 1], tags).first;
  return total;
}

}  // namespace

Types Segments::infer(Inference& in) const {
  in.expect_operands(1);
  expect_dtype(in[0].dtype, DType::i64, "the offsets");
  expect_rank(in[0], 1, "the offsets");
  require_at_least(in, in[0].shape[0], 1, "the number of offsets");
  require_at_least(in, rows, 0, "the number of rows");
  return {{DType::i64, {rows}}, {DType::i64, {in[0].shape[0] - 1}}};
}

void Segments::evaluate(const Tensors& in, Tensors& out) const {
  const std::span offsets(in[0].data<int64_t>(), in[0].element_count());
  if (offsets.front() != 0 || offsets.back() != rows.value() || !std::ranges::is_sorted(offsets)) {
    throw invalid("the offsets must run from 0 to the number of rows, and never fall: {} rows",
                  rows.value());
  }
  for (int64_t i = 0; i + 1 < std::ssize(offsets); ++i) {
    std::fill(out[0].data<int64_t>() + offsets[i], out[0].data<int64_t>() + offsets[i + 1], i);
    out[1].data<int64_t>()[i] = offsets[i + 1] - offsets[i];
  }
}

Types Viterbi::infer(Inference& in) const {
  in.expect_operands(5);
  const DType dtype = in[0].dtype;
  expect_dtype(dtype, Accept::floats, "the emissions");
  expect_rank(in[0], 3, "the emissions");
  const Dim batch = in[0].shape[0], time = in[0].shape[1], tags = in[0].shape[2];
  require_at_least(in, tags, 1, "the number of tags");
  require_type(in, in[1], {dtype, {tags, tags}}, "the transitions");
  require_type(in, in[2], {dtype, {tags}}, "the first tag's scores");
  require_type(in, in[3], {dtype, {tags}}, "the last tag's scores");
  require_type(in, in[4], {DType::i64, {batch}}, "the lengths");
  return {{dtype, {batch}}, {DType::i64, {batch, time}}};
}

void Viterbi::evaluate(const Tensors& in, Tensors& out) const {
  const int64_t time = in[0].shape()[1], tags = in[0].shape()[2];
  for (const Tensor& y : out) fill_zeros(y);
  visit_float(in[0].dtype(), [&]<class T>(T) {
    for (int64_t b = 0; b < in[0].shape()[0]; ++b) {
      const int64_t length = in[4].data<int64_t>()[b];
      if (length < 0 || length > time)
        throw invalid("a sequence length is out of range: {} for {} steps", length, time);
      if (length == 0) continue;
      out[0].data<T>()[b] = best_path(in, in[0].data<T>() + b * time * tags, length,
                                      out[1].data<int64_t>() + b * time);
    }
  });
}

}  // namespace tirc
