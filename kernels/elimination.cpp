// lu, row_order, solve and cholesky.
#include "kernels/matrix.h"
// After matrix.h, which configures Eigen.
#include <Eigen/Cholesky>
#include <Eigen/LU>
#include <numeric>

namespace tirc::kernels {
namespace {

// Leaves L and U in `a`, and returns the swaps. Eigen's public class takes only square matrices.
Eigen::VectorXi eliminate(Matrix& a) {
  Eigen::VectorXi swaps(std::min(a.rows(), a.cols()));
  int count = 0;
  if (a.size() > 0) {
    Eigen::internal::partial_lu_impl<double, Eigen::ColMajor, int>::blocked_lu(
        a.rows(), swaps.size(), a.data(), a.rows(), swaps.data(), count);
  }
  return swaps;
}

void swap_rows(const Eigen::VectorXi& swaps, Eigen::Ref<Matrix> b) {
  for (int64_t j = 0; j < b.cols(); ++j)
    for (int64_t i = 0; i < swaps.size(); ++i) std::swap(b(i, j), b(swaps[i], j));
}

template <unsigned triangle>
void substitute(const Eigen::Ref<const Matrix>& a, Eigen::Ref<Matrix> b) {
  if (b.size() > 0) a.triangularView<triangle>().solveInPlace(b);
}

Fault lu(const TircCall& call) {
  return for_each_matrix(call, [&](int64_t index, Matrix& a) -> Fault {
    const Eigen::VectorXi swaps = eliminate(a);
    if (const int64_t m = a.rows(); m < a.cols()) {
      swap_rows(swaps, a.rightCols(a.cols() - m));
      substitute<Eigen::UnitLower>(a.leftCols(m), a.rightCols(a.cols() - m));
    }
    store(a, call.results[0], index);
    std::copy(swaps.begin(), swaps.end(), data<int64_t>(call.results[1]) + index * swaps.size());
    return nullptr;
  });
}

Fault row_order(const TircCall& call) {
  const int64_t rows = call.attrs[0].integer, count = columns_of(call.operands[0]);
  for (int64_t index = 0; index * rows < element_count(call.results[0]); ++index) {
    const int64_t* swaps = data<int64_t>(call.operands[0]) + index * count;
    int64_t* order = data<int64_t>(call.results[0]) + index * rows;
    std::iota(order, order + rows, 0);
    for (int64_t i = 0; i < count; ++i) {
      if (swaps[i] < 0 || swaps[i] >= rows) return "a pivot is out of range";
      std::swap(order[i], order[swaps[i]]);
    }
  }
  return nullptr;
}

Fault solve(const TircCall& call) {
  enum Form { general, lower, upper };
  const int64_t form = call.attrs[0].integer;
  return for_each_matrix(call, [&](int64_t index, Matrix& a) -> Fault {
    Matrix b;
    load(call.operands[1], index, b);
    if (form == general) {
      swap_rows(eliminate(a), b);
      if (!(a.diagonal().array().abs() > 0).all()) return "a matrix is not invertible";
      substitute<Eigen::UnitLower>(a, b);
    }
    form == lower ? substitute<Eigen::Lower>(a, b) : substitute<Eigen::Upper>(a, b);
    store(b, call.results[0], index);
    return nullptr;
  });
}

Fault cholesky(const TircCall& call) {
  return for_each_matrix(call, [&](int64_t index, Matrix& a) -> Fault {
    if (Eigen::LLT<Eigen::Ref<Matrix>>(a).info() != Eigen::Success)
      return "a matrix is not positive definite";
    a.triangularView<Eigen::StrictlyUpper>().setZero();
    store(a, call.results[0], index);
    return nullptr;
  });
}

}  // namespace
}  // namespace tirc::kernels

TIRC_KERNEL(lu, tirc::kernels::lu)
TIRC_KERNEL(row_order, tirc::kernels::row_order)
TIRC_KERNEL(solve, tirc::kernels::solve)
TIRC_KERNEL(cholesky, tirc::kernels::cholesky)
