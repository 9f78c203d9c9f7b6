#include "ir/ops/internal/matrix.h"

#include <algorithm>
#include <cmath>

#include "ir/ops/checks.h"
#include "ir/ops/loops.h"

namespace tirc::matrices {
namespace {

std::vector<double> part_of_column(const Matrix& a, int64_t first, int64_t column, int64_t end) {
  std::vector<double> part;
  for (int64_t i = first; i < end; ++i) part.push_back(a(i, column));
  return part;
}

}  // namespace

TensorType operand(const Inference& in, size_t index) {
  expect_dtype(in[index].dtype, Accept::floats, "the matrices");
  expect_min_rank(in[index], 2, "the matrices");
  return in[index];
}

TensorType square_operand(Inference& in) {
  const TensorType x = operand(in);
  const Dim size = in.equal(rows_of(x), x.shape.back(), "the numbers of rows and columns");
  return with_last(x, {size, size});
}

TensorType with_last(TensorType x, const Dims& dims) {
  x.shape.resize(x.rank() - 2);
  x.shape.insert(x.shape.end(), dims.begin(), dims.end());
  return x;
}

Matrix::Matrix(const Tensor& batch, int64_t index)
    : Matrix(batch.shape()[batch.rank() - 2], batch.shape().back()) {
  for (int64_t i = 0; i < rows * columns; ++i)
    values[i] = batch.real_at(index * rows * columns + i);
}

Matrix Matrix::identity(int64_t size) {
  Matrix result(size, size);
  for (int64_t i = 0; i < size; ++i) result(i, i) = 1;
  return result;
}

Matrix Matrix::transposed() const {
  Matrix result(columns, rows);
  for (int64_t i = 0; i < rows; ++i)
    for (int64_t j = 0; j < columns; ++j) result(j, i) = (*this)(i, j);
  return result;
}

Matrix Matrix::corner(int64_t height, int64_t width) const {
  Matrix result(height, width);
  for (int64_t i = 0; i < height; ++i)
    for (int64_t j = 0; j < width; ++j) result(i, j) = (*this)(i, j);
  return result;
}

Matrix Matrix::mirrored_lower() const {
  Matrix result = *this;
  for (int64_t i = 0; i < rows; ++i)
    for (int64_t j = 0; j < i; ++j) result(j, i) = result(i, j);
  return result;
}

void Matrix::swap_rows(int64_t a, int64_t b) {
  for (int64_t j = 0; j < columns; ++j) std::swap((*this)(a, j), (*this)(b, j));
}

void Matrix::expect_finite() const {
  if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); }))
    throw invalid("a matrix holds NaN or infinity");
}

int64_t batch_size(const Tensor& batch) {
  return AroundAxis(batch.shape(), batch.rank() - 2).outer;
}

void store(const std::vector<double>& values, const Tensor& batch, int64_t index) {
  visit_wide(batch.dtype(), [&]<class T>(T) {
    std::ranges::copy(values, batch.data<T>() + index * std::ssize(values));
  });
}

Reflection::Reflection(std::vector<double> vector, int64_t first)
    : normal_(std::move(vector)), first_(first) {
  double tail = 0;
  for (size_t i = 1; i < normal_.size(); ++i) tail = std::hypot(tail, normal_[i]);
  if (tail == 0) return;
  const double head = normal_[0], image = (head >= 0 ? -1 : 1) * std::hypot(head, tail);
  for (double& element : normal_) element /= head - image;
  normal_[0] = 1;
  factor_ = (image - head) / image;
}

Reflection::Reflection(const Matrix& a, int64_t first_row, int64_t column, int64_t end_row)
    : Reflection(part_of_column(a, first_row, column, end_row), first_row) {}

void Reflection::apply_left(Matrix& a) const {
  for (int64_t j = 0; j < a.columns && factor_ != 0; ++j) {
    double along = 0;
    for (int64_t i = 0; i < std::ssize(normal_); ++i) along += normal_[i] * a(first_ + i, j);
    for (int64_t i = 0; i < std::ssize(normal_); ++i)
      a(first_ + i, j) -= factor_ * along * normal_[i];
  }
}

void Reflection::apply_right(Matrix& a) const {
  for (int64_t i = 0; i < a.rows && factor_ != 0; ++i) {
    double along = 0;
    for (int64_t j = 0; j < std::ssize(normal_); ++j) along += normal_[j] * a(i, first_ + j);
    for (int64_t j = 0; j < std::ssize(normal_); ++j)
      a(i, first_ + j) -= factor_ * along * normal_[j];
  }
}

Matrix triangularise(Matrix& a, int64_t q_columns) {
  std::vector<Reflection> reflections;
  for (int64_t j = 0; j < std::min(a.rows, a.columns); ++j) {
    reflections.emplace_back(a, j, j, a.rows).apply_left(a);
    for (int64_t i = j + 1; i < a.rows; ++i) a(i, j) = 0;
  }
  Matrix q(a.rows, q_columns);
  for (int64_t i = 0; i < q_columns; ++i) q(i, i) = 1;
  for (auto each = reflections.rbegin(); each != reflections.rend(); ++each) each->apply_left(q);
  return q;
}

}  // namespace tirc::matrices
