#include <catch2/catch.hpp>
#include <cmath>
#include <complex>

#include "ir/interpreter.h"
#include "ir/ops/internal/elimination.h"
#include "ir/ops/internal/orthogonal.h"
#include "ir/ops/product.h"
#include "tests/kernels/harness.h"

TIRC_DECLARE_KERNEL(cholesky);
TIRC_DECLARE_KERNEL(general_eigen);
TIRC_DECLARE_KERNEL(lu);
TIRC_DECLARE_KERNEL(qr);
TIRC_DECLARE_KERNEL(row_order);
TIRC_DECLARE_KERNEL(solve);
TIRC_DECLARE_KERNEL(svd);
TIRC_DECLARE_KERNEL(symmetric_eigen);

namespace tirc::testing {
namespace {

using enum DType;
const Ints sizes{0, 1, 2, 3, 7, 40};

// Random matrices of these sizes lose up to three digits.
double tolerance_for(DType dtype) { return dtype == f32 ? 2e-4 : 1e-10; }

Tensor matrix(const Ints& shape, const std::vector<double>& values, DType dtype = f64) {
  return Tensor::of_reals(dtype, shape, values);
}

// Its lower triangle is that of a positive definite matrix.
Tensor dominant(DType dtype, int64_t n) {
  const Tensor a = random_reals(f64, {3, n, n});
  for (int64_t i = 0; i < 3 * n; ++i) a.data<double>()[i * n + i % n] += n + 1;
  return Tensor::of_reals(dtype, a.shape(), std::span(a.data<double>(), a.element_count()));
}

TEST_CASE("lu and qr take matrices of any shape") {
  for (const DType dtype : {f32, f64}) {
    for (const int64_t m : sizes) {
      for (const int64_t n : sizes) {
        const Tensor a = random_reals(dtype, {3, m, n});
        check_kernel(tirc_lu, Lu{}, {a}, tolerance_for(dtype));
        for (const bool complete : {false, true})
          check_kernel(tirc_qr, Qr{complete}, {a}, tolerance_for(dtype));
      }
    }
  }
  check_kernel(tirc_lu, Lu{}, {matrix({3, 3}, {1, 2, 3, 2, 4, 6, 4, 8, 0})}, 1e-12);
  check_kernel(tirc_lu, Lu{}, {random_reals(f32, {0, 2, 2})});
}

TEST_CASE("row_order repeats the swaps") {
  check_kernel(tirc_row_order, RowOrder{5}, {random_ints(i64, {4, 3}, 0, 4)});
  for (const int64_t row : {-1, 5})
    check_fault(tirc_row_order, RowOrder{5}, {random_ints(i64, {2}, row, row)},
                "a pivot is out of range");
}

TEST_CASE("solve and cholesky") {
  for (const DType dtype : {f32, f64}) {
    for (const int64_t n : sizes) {
      check_kernel(tirc_cholesky, Cholesky{}, {dominant(dtype, n)}, tolerance_for(dtype));
      for (const auto form : {Solve::general, Solve::lower, Solve::upper}) {
        for (const int64_t columns : {0, 1, 9, 37}) {
          check_kernel(tirc_solve, Solve{form},
                       {dominant(dtype, n), random_reals(dtype, {3, n, columns})},
                       tolerance_for(dtype));
        }
      }
    }
  }
  check_kernel(tirc_solve, Solve{}, {random_reals(f64, {2, 30, 30}), random_reals(f64, {2, 30, 2})},
               1e-10);
}

TEST_CASE("a matrix that has no such factors is a fault") {
  const Tensor b = matrix({2, 1}, {1, 1});
  check_fault(tirc_solve, Solve{}, {matrix({2, 2}, {1, 2, 2, 4}), b}, "a matrix is not invertible");
  check_fault(tirc_solve, Solve{}, {matrix({2, 2}, {1, 2, NAN, 4}), b},
              "a matrix is not invertible");
  check_fault(tirc_cholesky, Cholesky{}, {matrix({2, 2}, {1, 2, 2, 1})},
              "a matrix is not positive definite");
  for (const double bad : {NAN, INFINITY}) {
    const Tensor a = matrix({2, 2}, {1, 2, bad, 4});
    check_fault(tirc_svd, Svd{}, {a}, "a matrix holds NaN or infinity");
    check_fault(tirc_symmetric_eigen, SymmetricEigen{}, {a}, "a matrix holds NaN or infinity");
    check_fault(tirc_general_eigen, GeneralEigen{}, {a}, "a matrix holds NaN or infinity");
  }
}

TEST_CASE("svd agrees with the reference, signs included") {
  for (const DType dtype : {f32, f64}) {
    for (const int64_t m : sizes) {
      for (const int64_t n : sizes) {
        for (const auto vectors : {Svd::none, Svd::thin})
          check_kernel(tirc_svd, Svd{vectors}, {random_reals(dtype, {3, m, n})},
                       tolerance_for(dtype));
      }
    }
  }
  check_kernel(tirc_svd, Svd{Svd::complete}, {random_reals(f64, {4, 4})}, 1e-10);
}

// With values of 1, 1e-3, ..., 1e-15 and 0, which squaring the matrix would lose.
TEST_CASE("svd keeps small singular values, at any scale") {
  for (const double scale : {1.0, 1e200, 1e-200}) {
    Tensor u = evaluate(Qr{}, {random_reals(f64, {9, 7})})[0];
    const Tensor v = evaluate(Qr{}, {random_reals(f64, {7, 7})})[0];
    const auto value = [](int64_t j) { return j == 6 ? 0 : std::pow(1e-3, j); };
    for (int64_t i = 0; i < u.element_count(); ++i) u.data<double>()[i] *= scale * value(i % 7);
    const Tensor values(f64, {7});
    REQUIRE(call_kernel(tirc_svd, Svd{}, evaluate(Matmul{}, {u, v}), {values}) == nullptr);
    for (int64_t j = 0; j < 7; ++j) CHECK(std::abs(values.real_at(j) / scale - value(j)) < 1e-14);
  }
}

TEST_CASE("eigenvalues and their vectors") {
  for (const DType dtype : {f32, f64}) {
    for (const bool vectors : {false, true}) {
      for (const int64_t n : sizes) {
        check_kernel(tirc_symmetric_eigen, SymmetricEigen{vectors},
                     {random_reals(dtype, {3, n, n})}, tolerance_for(dtype));
      }
      for (const int64_t n : {0, 1, 2}) {
        check_kernel(tirc_general_eigen, GeneralEigen{vectors}, {random_reals(dtype, {3, n, n})},
                     tolerance_for(dtype));
      }
    }
  }
  for (const double diagonal : {0, 2})
    check_kernel(tirc_general_eigen, GeneralEigen{true},
                 {matrix({2, 2}, {diagonal, 0, 0, diagonal})}, 1e-12);
}

// Beyond two rows their order is not defined, so the kernel and the reference each answer to the
// definition.
TEST_CASE("a general matrix times its eigenvector is the eigenvalue times it") {
  for (const int64_t n : {3, 7, 20}) {
    const Tensor a = random_reals(f64, {n, n});
    const Tensors found{Tensor(f64, {n}), Tensor(f64, {n}), Tensor(f64, {n, n}),
                        Tensor(f64, {n, n})};
    REQUIRE(call_kernel(tirc_general_eigen, GeneralEigen{true}, {a}, found) == nullptr);
    for (const Tensors& parts : {found, evaluate(GeneralEigen{true}, {a})}) {
      const auto at = [&](int real, int64_t i) {
        return std::complex(parts[real].real_at(i), parts[real + 1].real_at(i));
      };
      std::complex<double> trace_error;
      for (int64_t j = 0; j < n; ++j) {
        trace_error += at(0, j) - a.real_at(j * n + j);
        double square = 0;
        for (int64_t i = 0; i < n; ++i) {
          std::complex<double> error = at(0, j) * at(2, i * n + j);
          for (int64_t k = 0; k < n; ++k) error -= a.real_at(i * n + k) * at(2, k * n + j);
          CHECK(std::abs(error) < 1e-11);
          square += std::norm(at(2, i * n + j));
        }
        CHECK(square == Approx(1));
      }
      CHECK(std::abs(trace_error) < 1e-11);
    }
  }
}

// The plain shifts make no progress on it.
TEST_CASE("the eigenvalues of a cyclic permutation are the roots of unity") {
  const Tensor a = matrix({3, 3}, {0, 0, 1, 1, 0, 0, 0, 1, 0});
  const Tensors found{Tensor(f64, {3}), Tensor(f64, {3})};
  REQUIRE(call_kernel(tirc_general_eigen, GeneralEigen{}, {a}, found) == nullptr);
  for (const Tensors& parts : {found, evaluate(GeneralEigen{}, {a})}) {
    CHECK(parts[0].real_at(0) + parts[0].real_at(1) + parts[0].real_at(2) ==
          Approx(0).margin(1e-12));
    for (int i = 0; i < 3; ++i)
      CHECK(std::hypot(parts[0].real_at(i), parts[1].real_at(i)) == Approx(1));
  }
}

}  // namespace
}  // namespace tirc::testing
