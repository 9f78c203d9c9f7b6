#include <catch2/catch.hpp>
#include <cmath>
#include <cstring>

#include "ir/ops/internal/real_fft.h"
#include "ir/ops/numeric.h"
#include "tests/kernels/harness.h"

TIRC_DECLARE_KERNEL(fft);
TIRC_DECLARE_KERNEL(inverse_real_fft);
TIRC_DECLARE_KERNEL(real_fft);

namespace tirc::testing {
namespace {

using enum DType;

TEST_CASE("the Fourier transforms take any size") {
  for (const DType dtype : {f32, f64}) {
    for (const int64_t n : {1, 2, 3, 4, 5, 6, 7, 14, 30, 64, 97, 194, 400, 441}) {
      // A real transform's sums, which are rounded in the operand's dtype, grow as the root of n.
      const double tolerance = (dtype == f32 ? 1.5e-6 : 1e-14) * std::sqrt(n);
      for (const int64_t lines : {0, 1, 11}) {
        const auto random = [&](int64_t size) { return random_reals(dtype, {lines, size}); };
        check_kernel(tirc_fft, Fft{}, {random(n), random(n)}, dtype == f32 ? 2e-7 : tolerance);
        check_kernel(tirc_real_fft, RealFft{}, {random(n)}, tolerance);
        check_kernel(tirc_inverse_real_fft, InverseRealFft{n},
                     {random(n / 2 + 1), random(n / 2 + 1)}, tolerance);
      }
    }
  }
  check_kernel(tirc_fft, Fft{}, {random_reals(f32, {2, 0}), random_reals(f32, {2, 0})});
}

TEST_CASE("a line's transform does not depend on the other lines") {
  for (const int64_t n : {240, 194, 45}) {
    const Tensor many = random_reals(f32, {9, n}), first(f32, {1, n});
    std::memcpy(first.bytes(), many.bytes(), first.size_bytes());
    const Tensors together{Tensor(f32, {9, n / 2 + 1}), Tensor(f32, {9, n / 2 + 1})};
    const Tensors alone{Tensor(f32, {1, n / 2 + 1}), Tensor(f32, {1, n / 2 + 1})};
    REQUIRE(call_kernel(tirc_real_fft, RealFft{}, {many}, together) == nullptr);
    REQUIRE(call_kernel(tirc_real_fft, RealFft{}, {first}, alone) == nullptr);
    for (const int part : {0, 1})
      CHECK(std::memcmp(alone[part].bytes(), together[part].bytes(), alone[part].size_bytes()) ==
            0);
  }
}

}  // namespace
}  // namespace tirc::testing
