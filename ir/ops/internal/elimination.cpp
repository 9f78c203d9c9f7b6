#include "ir/ops/internal/elimination.h"

#include <cmath>
#include <numeric>

#include "ir/ops/checks.h"
#include "ir/ops/internal/matrix.h"
#include "ir/ops/loops.h"

namespace tirc {
namespace {

using namespace matrices;

// Leaves L and U in `a`, and returns the swaps.
Ints eliminate(Matrix& a) {
  Ints swaps;
  for (int64_t k = 0; k < std::min(a.rows, a.columns); ++k) {
    int64_t best = k;
    for (int64_t i = k + 1; i < a.rows; ++i)
      if (std::abs(a(i, k)) > std::abs(a(best, k))) best = i;
    swaps.push_back(best);
    a.swap_rows(k, best);
    for (int64_t i = k + 1; i < a.rows && a(k, k) != 0; ++i) {
      a(i, k) /= a(k, k);
      for (int64_t j = k + 1; j < a.columns; ++j) a(i, j) -= a(i, k) * a(k, j);
    }
  }
  return swaps;
}

void substitute(const Matrix& a, Matrix& b, bool upper, bool unit_diagonal) {
  for (int64_t step = 0; step < a.rows; ++step) {
    const int64_t i = upper ? a.rows - 1 - step : step;
    for (int64_t k = upper ? i + 1 : 0; k < (upper ? a.rows : i); ++k)
      for (int64_t j = 0; j < b.columns; ++j) b(i, j) -= a(i, k) * b(k, j);
    for (int64_t j = 0; j < b.columns && !unit_diagonal; ++j) b(i, j) /= a(i, i);
  }
}

}  // namespace

Types Lu::infer(Inference& in) const {
  in.expect_operands(1);
  const TensorType a = operand(in);
  return {a, {DType::i64, with_last(a, {min(rows_of(a), a.shape.back())}).shape}};
}

void Lu::evaluate(const Tensors& in, Tensors& out) const {
  for (int64_t index = 0; index < batch_size(in[0]); ++index) {
    Matrix a(in[0], index);
    const Ints swaps = eliminate(a);
    store(a.values, out[0], index);
    std::ranges::copy(swaps, out[1].data<int64_t>() + index * std::ssize(swaps));
  }
}

Types RowOrder::infer(Inference& in) const {
  in.expect_operands(1);
  TensorType order = in[0];
  expect_dtype(order.dtype, DType::i64, "the swaps");
  expect_min_rank(order, 1, "the swaps");
  require_at_least(in, size - order.shape.back(), 0, "the rows beyond the swaps");
  order.shape.back() = size;
  return {order};
}

void RowOrder::evaluate(const Tensors& in, Tensors& out) const {
  const int64_t rows = size.value(), count = in[0].shape().back();
  for (int64_t index = 0; index * rows < out[0].element_count(); ++index) {
    int64_t* order = out[0].data<int64_t>() + index * rows;
    std::iota(order, order + rows, 0);
    for (int64_t i = 0; i < count; ++i) {
      const int64_t other = in[0].data<int64_t>()[index * count + i];
      if (other < 0 || other >= rows) throw invalid("a pivot is out of range");
      std::swap(order[i], order[other]);
    }
  }
}

Types Solve::infer(Inference& in) const {
  in.expect_operands(2);
  const TensorType a = square_operand(in), b = operand(in, 1);
  const TensorType x = with_last(a, {rows_of(a), b.shape.back()});
  require_type(in, b, x, "the right-hand sides");
  return {x};
}

void Solve::evaluate(const Tensors& in, Tensors& out) const {
  for (int64_t index = 0; index < batch_size(in[0]); ++index) {
    Matrix a(in[0], index), b(in[1], index);
    if (form == general) {
      const Ints swaps = eliminate(a);
      for (int64_t i = 0; i < a.rows; ++i) {
        if (!(std::abs(a(i, i)) > 0)) throw invalid("a matrix is not invertible");
        b.swap_rows(i, swaps[i]);
      }
      substitute(a, b, false, true);
    }
    substitute(a, b, form != lower, false);
    store(b.values, out[0], index);
  }
}

Types Cholesky::infer(Inference& in) const {
  in.expect_operands(1);
  return {square_operand(in)};
}

void Cholesky::evaluate(const Tensors& in, Tensors& out) const {
  for (int64_t index = 0; index < batch_size(in[0]); ++index) {
    const Matrix a(in[0], index);
    Matrix factor(a.rows, a.rows);
    for (int64_t i = 0; i < a.rows; ++i) {
      for (int64_t j = 0; j <= i; ++j) {
        double rest = a(i, j);
        for (int64_t k = 0; k < j; ++k) rest -= factor(i, k) * factor(j, k);
        if (i == j && rest <= 0) throw invalid("a matrix is not positive definite");
        factor(i, j) = i == j ? std::sqrt(rest) : rest / factor(j, j);
      }
    }
    store(factor.values, out[0], index);
  }
}

}  // namespace tirc
