// What the ops on batches of matrices share: checks, and a plain matrix for their `evaluate`.
#pragma once

#include "ir/op.h"

namespace tirc::matrices {

// Operand `index`, which is floats of rank 2 or more.
TensorType operand(const Inference& in, size_t index = 0);
TensorType square_operand(Inference& in);
inline Dim rows_of(const TensorType& x) { return x.shape[x.rank() - 2]; }
// The type with x's batch and `dims` in the place of its last two axes.
TensorType with_last(TensorType x, const Dims& dims);

class Matrix {
 public:
  Matrix(int64_t rows, int64_t columns) : rows(rows), columns(columns), values(rows * columns) {}
  Matrix(const Tensor& batch, int64_t index);
  static Matrix identity(int64_t size);

  double& operator()(int64_t i, int64_t j) { return values[i * columns + j]; }
  double operator()(int64_t i, int64_t j) const { return values[i * columns + j]; }
  Matrix transposed() const;
  Matrix corner(int64_t height, int64_t width) const;
  Matrix mirrored_lower() const;
  void swap_rows(int64_t a, int64_t b);
  void expect_finite() const;

  int64_t rows;
  int64_t columns;
  std::vector<double> values;
};

int64_t batch_size(const Tensor& batch);
// Writes the `index`th block of that many elements.
void store(const std::vector<double>& values, const Tensor& batch, int64_t index);

// The reflection that leaves a vector only its first element, of the opposite sign, as LAPACK's
// does. It acts on the positions from `first` on.
class Reflection {
 public:
  Reflection(std::vector<double> vector, int64_t first);
  Reflection(const Matrix& a, int64_t first_row, int64_t column, int64_t end_row);
  void apply_left(Matrix& a) const;
  void apply_right(Matrix& a) const;

 private:
  std::vector<double> normal_;
  int64_t first_;
  double factor_ = 0;
};

// Leaves R in `a`, and returns the first columns of Q.
Matrix triangularise(Matrix& a, int64_t q_columns);

}  // namespace tirc::matrices
