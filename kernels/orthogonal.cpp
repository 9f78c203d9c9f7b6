// qr, svd, symmetric_eigen and general_eigen.
#include "kernels/matrix.h"
// After matrix.h, which configures Eigen.
#include <Eigen/Eigenvalues>
#include <Eigen/QR>
#include <Eigen/SVD>

namespace tirc::kernels {
namespace {

constexpr Fault not_finite = "a matrix holds NaN or infinity";
constexpr Fault no_convergence = "the eigenvalues do not converge";

// Leaves R's first rows in `a`, and returns as many columns of Q.
Matrix triangularise(Matrix& a, int64_t count) {
  Matrix q = Matrix::Identity(a.rows(), count);
  Eigen::VectorXd factors(std::min(a.rows(), a.cols())), scratch(std::max(a.cols(), count));
  const auto reflect = [&](int64_t j, Matrix& b, int64_t first_column) {
    b.bottomRightCorner(b.rows() - j, b.cols() - first_column)
        .applyHouseholderOnTheLeft(a.col(j).tail(a.rows() - j - 1), factors[j], scratch.data());
  };
  for (int64_t j = 0; j < factors.size(); ++j) {
    double diagonal = 0;
    a.col(j).tail(a.rows() - j).makeHouseholderInPlace(factors[j], diagonal);
    a(j, j) = diagonal;
    reflect(j, a, j + 1);
  }
  for (int64_t j = factors.size() - 1; j >= 0; --j) reflect(j, q, j);
  a = Matrix(a.topRows(count).triangularView<Eigen::Upper>());
  return q;
}

Fault qr(const TircCall& call) {
  return for_each_matrix(call, [&](int64_t index, Matrix& a) -> Fault {
    store(triangularise(a, columns_of(call.results[0])), call.results[0], index);
    store(a, call.results[1], index);
    return nullptr;
  });
}

bool peak_is_negative(const Matrix& vectors, int64_t column) {
  int64_t peak = 0;
  vectors.col(column).cwiseAbs().maxCoeff(&peak);
  return vectors(peak, column) < 0;
}

[[gnu::noinline]] Matrix product(const Matrix& a, const Matrix& b) { return a * b; }

// The eigenvectors of aᵀa make a's columns orthogonal to half of f64's digits, which is all of
// f32's. For f64, Jacobi's rotations go on from there, and need few sweeps.
Fault svd(const TircCall& call) {
  const bool has_vectors = call.result_count > 1, is_f32 = call.operands[0].dtype == TIRC_ABI_F32;
  return for_each_matrix(call, [&](int64_t index, Matrix& a) -> Fault {
    if (!a.allFinite()) return not_finite;
    const bool is_wide = a.rows() < a.cols();
    if (is_wide) a.transposeInPlace();
    const int64_t n = a.cols();
    const Tensor& long_vectors = call.results[has_vectors ? 1 + is_wide : 0];
    const int64_t count = has_vectors ? columns_of(long_vectors) : n;
    if (n == 0) {
      store(Matrix::Identity(a.rows(), count), long_vectors, index);
      return nullptr;
    }
    const double scale = std::max(a.cwiseAbs().maxCoeff(), std::numeric_limits<double>::min());
    a /= scale;
    const bool is_enough = is_f32 && !has_vectors;
    const Eigen::SelfAdjointEigenSolver<Matrix> squares(
        product(a.transpose(), a), is_enough ? Eigen::EigenvaluesOnly : Eigen::ComputeEigenvectors);
    if (squares.info() != Eigen::Success) return no_convergence;
    if (is_enough) {
      const Matrix values = squares.eigenvalues().reverse().cwiseMax(0).cwiseSqrt() * scale;
      store(values, call.results[0], index);
      return nullptr;
    }
    Matrix v = squares.eigenvectors().rowwise().reverse();
    a = product(a, v);
    Matrix u = triangularise(a, count);
    const Matrix core = is_f32 ? Matrix(a.diagonal().asDiagonal()) : Matrix(a.topRows(n));
    const Eigen::JacobiSVD<Matrix, Eigen::NoQRPreconditioner> rest(
        core, has_vectors ? Eigen::ComputeFullU | Eigen::ComputeFullV : 0);
    store(Matrix(rest.singularValues() * scale), call.results[0], index);
    if (!has_vectors) return nullptr;
    u.leftCols(n) = product(u.leftCols(n), rest.matrixU());
    v = product(v, rest.matrixV());
    for (int64_t j = 0; j < n; ++j) {
      if (!peak_is_negative(v, j)) continue;
      u.col(j) *= -1;
      v.col(j) *= -1;
    }
    store(u, long_vectors, index);
    store(v, call.results[2 - is_wide], index);
    return nullptr;
  });
}

Fault symmetric_eigen(const TircCall& call) {
  if (element_count(call.operands[0]) == 0) return nullptr;
  const bool has_vectors = call.result_count > 1;
  return for_each_matrix(call, [&](int64_t index, Matrix& a) -> Fault {
    a.triangularView<Eigen::StrictlyUpper>().setZero();
    if (!a.allFinite()) return not_finite;
    const Eigen::SelfAdjointEigenSolver<Matrix> solver(
        a, has_vectors ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly);
    if (solver.info() != Eigen::Success) return no_convergence;
    store(solver.eigenvalues(), call.results[0], index);
    if (!has_vectors) return nullptr;
    a = solver.eigenvectors();
    for (int64_t j = 0; j < a.cols(); ++j)
      if (peak_is_negative(a, j)) a.col(j) *= -1;
    store(a, call.results[1], index);
    return nullptr;
  });
}

// Gives a column length 1, and turns its largest element real and positive.
void normalise(Matrix& real, Matrix& imaginary, int64_t j) {
  const Eigen::VectorXd x = real.col(j), y = imaginary.col(j);
  const Eigen::VectorXd squares = x.cwiseAbs2() + y.cwiseAbs2();
  int64_t peak = 0;
  const double divisor = std::sqrt(squares.maxCoeff(&peak)) * std::sqrt(squares.sum());
  real.col(j) = (x * x[peak] + y * y[peak]) / divisor;
  imaginary.col(j) = (y * x[peak] - x * y[peak]) / divisor;
}

Fault general_eigen(const TircCall& call) {
  if (element_count(call.operands[0]) == 0) return nullptr;
  const bool has_vectors = call.result_count > 2;
  return for_each_matrix(call, [&](int64_t index, Matrix& a) -> Fault {
    if (!a.allFinite()) return not_finite;
    const Eigen::EigenSolver<Matrix> solver(a, has_vectors);
    if (solver.info() != Eigen::Success) return no_convergence;
    store(Matrix(solver.eigenvalues().real()), call.results[0], index);
    store(Matrix(solver.eigenvalues().imag()), call.results[1], index);
    if (!has_vectors) return nullptr;
    // A conjugate pair's two columns hold the parts of its first vector.
    Matrix real = solver.pseudoEigenvectors(), imaginary = Matrix::Zero(a.rows(), a.cols());
    for (int64_t j = 0; j < a.cols(); ++j) {
      if (solver.eigenvalues()[j].imag() > 0) {
        imaginary.col(j) = real.col(j + 1);
        imaginary.col(j + 1) = -real.col(j + 1);
        real.col(j + 1) = real.col(j);
      }
      normalise(real, imaginary, j);
    }
    store(real, call.results[2], index);
    store(imaginary, call.results[3], index);
    return nullptr;
  });
}

}  // namespace
}  // namespace tirc::kernels

TIRC_KERNEL(qr, tirc::kernels::qr)
TIRC_KERNEL(svd, tirc::kernels::svd)
TIRC_KERNEL(symmetric_eigen, tirc::kernels::symmetric_eigen)
TIRC_KERNEL(general_eigen, tirc::kernels::general_eigen)
