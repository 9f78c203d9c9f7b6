// The kernels that are built once.
#include <catch2/catch.hpp>
#include <cmath>

#include "ir/interpreter.h"
#include "ir/ops/internal/pairwise.h"
#include "ir/ops/internal/scan.h"
#include "ir/ops/internal/search_sorted.h"
#include "ir/ops/internal/tally.h"
#include "ir/ops/numeric.h"
#include "ir/ops/scatter.h"
#include "ir/ops/search.h"
#include "kernels/archives.h"
#include "tests/kernels/harness.h"

TIRC_DECLARE_KERNEL(arg_reduce);
TIRC_DECLARE_KERNEL(cumsum);
TIRC_DECLARE_KERNEL(inverse);
TIRC_DECLARE_KERNEL(nonzero);
TIRC_DECLARE_KERNEL(pairwise);
TIRC_DECLARE_KERNEL(random);
TIRC_DECLARE_KERNEL(scan);
TIRC_DECLARE_KERNEL(scatter_nd);
TIRC_DECLARE_KERNEL(search_sorted);
TIRC_DECLARE_KERNEL(tally);
TIRC_DECLARE_KERNEL(top_k);
TIRC_DECLARE_KERNEL(unique);
TIRC_DECLARE_KERNEL(update_slice);

namespace tirc::testing {
namespace {

using enum DType;
constexpr DType numbers[]{i8, u8, i16, i32, i64, f32, f64};

// With many ties and, for floats, the values that orderings get wrong.
Tensor awkward(DType dtype, const Ints& shape, int64_t range) {
  if (!is_float(dtype)) return random_ints(dtype, shape, -range, range);
  const Tensor draws = random_ints(i64, shape, -range, range + 5);
  const double special[]{NAN, -NAN, INFINITY, -INFINITY, -0.0};
  std::vector<double> values;
  for (const int64_t draw : std::span(draws.data<int64_t>(), draws.element_count())) {
    values.push_back(draw > range ? special[draw - range - 1] : static_cast<double>(draw) / 4);
  }
  return Tensor::of_reals(dtype, shape, values);
}

TEST_CASE("every extern op has a kernel in each ISA level's archives") {
  for (const std::string_view level : {"v2", "v3", "v4", "armv8"}) {
    if (level == "armv8" && kernel_archives(level).empty()) continue;  // It needs a cross compiler.
    std::string bytes;
    for (const std::string_view archive : kernel_archives(level)) {
      CHECK(archive.starts_with("!<arch>\n"));
      bytes += archive;
    }
    for (const Op& op : all_ops()) {
      if (op.info().fusion != Fusion::external) continue;
      CAPTURE(level, op.name());
      CHECK(bytes.find("tirc_" + std::string(op.name()) + '\0') != std::string::npos);
    }
  }
}

TEST_CASE("arg_reduce finds the first extreme") {
  for (const DType dtype : numbers) {
    for (const auto kind : {ArgReduce::max, ArgReduce::min}) {
      for (const int64_t axis : {0, 1, 2}) {
        check_kernel(tirc_arg_reduce, ArgReduce{kind, axis}, {awkward(dtype, {2, 3, 300}, 200)});
      }
      check_kernel(tirc_arg_reduce, ArgReduce{kind, 1}, {awkward(dtype, {200, 2}, 0)});
      check_kernel(tirc_arg_reduce, ArgReduce{kind, 0}, {awkward(dtype, {2, 0}, 1)});
    }
  }
}

TEST_CASE("top_k is a stable sort's beginning") {
  for (const DType dtype : numbers) {
    for (const bool descending : {false, true}) {
      for (const int64_t k : {0, 1, 7, 142, 299, 300}) {
        check_kernel(tirc_top_k, TopK{k, 1, descending}, {awkward(dtype, {2, 300, 2}, 4)});
        check_kernel(tirc_top_k, TopK{k, 0, descending}, {awkward(dtype, {300}, 1000)});
      }
    }
  }
}

TEST_CASE("unique groups rows in either order") {
  for (const DType dtype : numbers) {
    for (const Ints& shape : {Ints{100, 1}, {200, 2}, {0, 1}, {3, 0}}) {
      for (const bool sorted : {false, true}) {
        check_kernel(tirc_unique, Unique{sorted}, {awkward(dtype, shape, 3)});
      }
    }
  }
}

TEST_CASE("nonzero lists coordinates") {
  for (const Ints& shape : {Ints{}, {0}, {17}, {3, 0, 2}, {3, 4, 5}}) {
    for (const int64_t low : {0, 1}) {
      check_kernel(tirc_nonzero, Nonzero{}, {random_ints(boolean, shape, low, 1)});
    }
  }
}

TEST_CASE("cumsum adds in order") {
  for (const DType dtype : numbers) {
    for (int flags = 0; flags < 4; ++flags) {
      for (const int64_t axis : {0, 1, 2}) {
        const Cumsum op{axis, (flags & 1) != 0, (flags & 2) != 0};
        check_kernel(tirc_cumsum, op, {random_reals(dtype, {3, 20, 9}, -100, 100)});
        check_kernel(tirc_cumsum, op, {random_reals(dtype, {3, 0, 2})});
      }
    }
  }
}

TEST_CASE("scatter_nd applies updates in order") {
  for (const DType dtype : numbers) {
    for (int combine = 0; combine <= ScatterNd::maximum; ++combine) {
      const ScatterNd op{static_cast<ScatterNd::Combine>(combine)};
      const Ints shape{3, 4, 19};
      for (int64_t depth = 0; depth <= 3; ++depth) {
        Ints updates{2, 5};
        updates.insert(updates.end(), shape.begin() + depth, shape.end());
        check_kernel(tirc_scatter_nd, op,
                     {random_reals(dtype, shape, -9, 9),
                      random_ints(depth % 2 == 0 ? i32 : i64, {2, 5, depth}, -3, 2),
                      random_reals(dtype, updates, -9, 9)});
      }
    }
  }
  for (const int64_t index : {int64_t{-4}, int64_t{3}, INT64_MIN, INT64_MAX}) {
    check_fault(
        tirc_scatter_nd, ScatterNd{},
        {random_reals(f16, {3}), Tensor::of_ints(i64, {1}, Ints{index}), random_reals(f16, {})},
        "an index is out of range");
  }
}

TEST_CASE("update_slice writes a strided block") {
  const auto [update, firsts, steps] = GENERATE(table<Ints, Dims, Dims>({
      {{4, 5, 6}, {0, 0, 0}, {1, 1, 1}},
      {{2, 5, 6}, {1, 0, 0}, {2, 1, 1}},
      {{4, 2, 6}, {0, 3, 0}, {1, 1, 1}},
      {{1, 5, 3}, {3, 4, 2}, {9, -1, 1}},
      {{2, 2, 6}, {3, 0, 5}, {-3, 4, -1}},
      {{2, 0, 6}, {0, 7, 0}, {1, 1, 1}},
  }));
  for (const DType dtype : {u8, bf16, f32, i64}) {
    check_kernel(tirc_update_slice, UpdateSlice{firsts, steps},
                 {random_reals(dtype, {4, 5, 6}, 0, 99), random_reals(dtype, update, 100, 200)});
    check_kernel(tirc_update_slice, UpdateSlice{},
                 {random_reals(dtype, {}), random_reals(dtype, {}, 5, 9)});
  }
}

// Kernel and reference both work in f64, so f32 results differ by one rounding at most.
TEST_CASE("inverse pivots, and refuses a singular matrix") {
  for (const int64_t n : {0, 1, 2, 4, 17}) {
    check_kernel(tirc_inverse, Inverse{}, {random_reals(f32, {2, 3, n, n})}, 2e-7);
    check_kernel(tirc_inverse, Inverse{}, {random_reals(f64, {n, n})}, 1e-11);
  }
  check_fault(tirc_inverse, Inverse{}, {Tensor::of_ints(f32, {2, 2}, Ints{1, 2, 2, 4})},
              "a matrix is not invertible");
}

TEST_CASE("scan runs along any axis") {
  for (const DType dtype : numbers) {
    for (const int64_t axis : {0, 1, 2}) {
      check_kernel(tirc_scan, Scan{Scan::product, axis}, {random_reals(dtype, {3, 9, 70}, -3, 3)});
      check_kernel(tirc_scan, Scan{Scan::product, axis}, {random_reals(dtype, {3, 0, 2})});
      for (const auto kind : {Scan::max, Scan::min})
        check_kernel(tirc_scan, Scan{kind, axis}, {awkward(dtype, {3, 9, 70}, 20)});
      if (!is_float(dtype)) continue;
      check_kernel(tirc_scan, Scan{Scan::log_sum_exp, axis},
                   {random_reals(dtype, {3, 9, 70}, -200, 200)}, dtype == f32 ? 1e-6 : 1e-14);
    }
  }
  const std::vector<double> edges{-INFINITY, -INFINITY, 0, INFINITY, 1, INFINITY};
  check_kernel(tirc_scan, Scan{Scan::log_sum_exp}, {Tensor::of_reals(f32, {6}, edges)});
}

TEST_CASE("search_sorted bisects each row") {
  for (const DType dtype : numbers) {
    for (const int64_t n : {0, 1, 2, 13}) {
      const Tensor bounds = evaluate(TopK{n, 1, false}, {awkward(dtype, {3, n}, 9)})[0];
      for (const bool right : {false, true})
        check_kernel(tirc_search_sorted, SearchSorted{right}, {bounds, awkward(dtype, {3, 20}, 9)});
    }
  }
}

TEST_CASE("tally counts, or sums weights") {
  for (const DType dtype : {i32, i64}) {
    const Tensor bins = random_ints(dtype, {99}, 0, 6);
    check_kernel(tirc_tally, Tally{8}, {bins});
    for (const DType real : {f32, f64})
      check_kernel(tirc_tally, Tally{7}, {bins, random_reals(real, {99})});
    for (const int64_t bin : {-1, 7}) {
      check_fault(tirc_tally, Tally{7}, {random_ints(dtype, {1}, bin, bin)},
                  "a value is negative, or past the last bin");
    }
  }
}

TEST_CASE("pairwise functions") {
  for (const DType dtype : {f32, f64}) {
    check_kernel(tirc_pairwise, Pairwise{}, {awkward(dtype, {99}, 2), awkward(dtype, {99}, 2)});
    check_kernel(tirc_pairwise, Pairwise{Pairwise::next_after},
                 {random_ints(dtype, {99}, -2, 2), random_ints(dtype, {99}, -2, 2)});
    for (const double high : {2, 300}) {
      check_kernel(tirc_pairwise, Pairwise{Pairwise::upper_gamma},
                   {random_reals(dtype, {99}, 0, high), random_reals(dtype, {99}, 0, high)},
                   dtype == f32 ? 1e-7 : 1e-12);
    }
  }
}

TEST_CASE("random draws the reference's numbers") {
  for (const auto distribution : {Random::uniform, Random::normal}) {
    for (const DType dtype : {f32, f64}) {
      check_kernel(tirc_random, Random{distribution, {7, 11}, dtype},
                   {random_ints(i64, {}, -99, 99)});
    }
  }
}

}  // namespace
}  // namespace tirc::testing
