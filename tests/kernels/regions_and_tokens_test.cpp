#include <catch2/catch.hpp>

#include "ir/ops/internal/decoding.h"
#include "ir/ops/internal/expect.h"
#include "ir/ops/internal/pool_bins.h"
#include "tests/kernels/harness.h"

TIRC_DECLARE_KERNEL(edit_distance);
TIRC_DECLARE_KERNEL(expect);
TIRC_DECLARE_KERNEL(pool_bins);
TIRC_DECLARE_KERNEL(trace_beams);

namespace tirc::testing {
namespace {

Tensor indices(const Ints& shape, int64_t low, int64_t high) {
  return random_ints(DType::i64, shape, low, high);
}

TEST_CASE("pool_bins cuts each bin to the image") {
  for (const DType dtype : {DType::f32, DType::f64}) {
    for (const PoolKind kind : {PoolKind::max, PoolKind::average}) {
      for (const int64_t groups : {1, 6}) {
        check_kernel(tirc_pool_bins, PoolBins{kind},
                     {random_reals(dtype, {2, 7, 9, groups, 11}), indices({20}, 0, 1),
                      indices({20, 2, 2}, -2, 9), indices({20, 3, 2}, -3, 12)},
                     1e-6);
      }
    }
  }
  check_fault(tirc_pool_bins, PoolBins{},
              {random_reals(DType::f32, {2, 3, 3, 1, 1}), indices({1}, 2, 2),
               indices({1, 1, 2}, 0, 2), indices({1, 1, 2}, 0, 2)},
              "an index is out of range");
}

TEST_CASE("trace_beams follows the parents") {
  for (const Ints& shape : {Ints{9, 3, 4}, Ints{1, 2, 4}, Ints{0, 2, 4}, Ints{3, 0, 4}})
    check_kernel(tirc_trace_beams, TraceBeams{}, {indices(shape, 0, 3)});
  check_fault(tirc_trace_beams, TraceBeams{}, {indices({2, 1, 2}, 2, 2)},
              "a parent is not one of the beams");
}

TEST_CASE("edit_distance reads each sequence to its length") {
  const Tensor a = indices({30, 8}, 0, 2), b = indices({30, 5}, 0, 2);
  check_kernel(tirc_edit_distance, EditDistance{},
               {a, b, indices({30}, 0, 8), indices({30}, 0, 5)});
  check_fault(tirc_edit_distance, EditDistance{}, {a, b, indices({30}, 0, 8), indices({30}, 6, 6)},
              "a sequence's length does not fit its tensor");
}

TEST_CASE("expect states its claim") {
  const Tensor x = random_reals(DType::f32, {5});
  const auto holding = [](int64_t last) {
    return Tensor::of_ints(DType::boolean, {2}, Ints{1, last});
  };
  check_kernel(tirc_expect, Expect{}, {x, holding(1)});
  check_fault(tirc_expect, Expect{Expect::probabilities}, {x, holding(0)},
              "a probability is not between 0 and 1");
  check_fault(tirc_expect, Expect{Expect::sorted_segments}, {x, holding(0)},
              "the segment ids must never fall");
  check_fault(tirc_expect, Expect{Expect::fitting_lengths}, {x, holding(0)},
              "a sequence's length does not fit its tensor");
}

}  // namespace
}  // namespace tirc::testing
