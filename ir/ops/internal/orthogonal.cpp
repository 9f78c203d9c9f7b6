#include "ir/ops/internal/orthogonal.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "ir/ops/checks.h"
#include "ir/ops/internal/matrix.h"

namespace tirc {
namespace {

using namespace matrices;

constexpr double epsilon = std::numeric_limits<double>::epsilon();
constexpr int most_sweeps = 60;

// Jacobi's rotation, which makes the symmetric [[a, b], [b, c]] diagonal.
struct Rotation {
  Rotation(double a, double b, double c) {
    const double ratio = (c - a) / (2 * b);
    const double tangent = std::copysign(1.0, ratio) / (std::abs(ratio) + std::hypot(1.0, ratio));
    cosine = 1 / std::hypot(1.0, tangent);
    sine = tangent * cosine;
  }
  void apply(double& x, double& y) const {
    std::tie(x, y) = std::pair(cosine * x - sine * y, sine * x + cosine * y);
  }
  void apply_to_columns(Matrix& a, int64_t p, int64_t q) const {
    for (int64_t i = 0; i < a.rows; ++i) apply(a(i, p), a(i, q));
  }
  double cosine;
  double sine;
};

// Offers every pair to `rotate` until it declines them all.
template <class F>
void sweep_pairs(int64_t size, F rotate) {
  bool changed = true;
  for (int sweep = 0; changed && sweep < most_sweeps; ++sweep) {
    changed = false;
    for (int64_t p = 0; p < size; ++p)
      for (int64_t q = p + 1; q < size; ++q) changed = rotate(p, q) || changed;
  }
}

double column_product(const Matrix& a, int64_t p, int64_t q) {
  double sum = 0;
  for (int64_t i = 0; i < a.rows; ++i) sum += a(i, p) * a(i, q);
  return sum;
}

// Sorts `keys`, and the columns with them. Each column takes the sign that `vectors` asks for.
void arrange(std::vector<double>& keys, bool falling, Matrix& vectors, Matrix& others) {
  Ints order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  const std::vector<double> old_keys = keys;
  std::ranges::stable_sort(order, {}, [&](int64_t i) { return falling ? -keys[i] : keys[i]; });
  const Matrix old_vectors = vectors, old_others = others;
  for (int64_t j = 0; j < vectors.columns; ++j) {
    keys[j] = old_keys[order[j]];
    double peak = 0;
    for (int64_t i = 0; i < vectors.rows; ++i)
      if (std::abs(old_vectors(i, order[j])) > std::abs(peak)) peak = old_vectors(i, order[j]);
    const double sign = std::copysign(1.0, peak);
    for (int64_t i = 0; i < vectors.rows; ++i) vectors(i, j) = sign * old_vectors(i, order[j]);
    for (int64_t i = 0; i < others.rows; ++i) others(i, j) = sign * old_others(i, order[j]);
  }
}

}  // namespace

Types Qr::infer(Inference& in) const {
  in.expect_operands(1);
  const TensorType a = operand(in);
  const Dim m = rows_of(a), n = a.shape.back(), k = complete ? m : min(m, n);
  return {with_last(a, {m, k}), with_last(a, {k, n})};
}

void Qr::evaluate(const Tensors& in, Tensors& out) const {
  const int64_t k = out[0].shape().back();
  for (int64_t index = 0; index < batch_size(in[0]); ++index) {
    Matrix a(in[0], index);
    store(triangularise(a, k).values, out[0], index);
    store(a.corner(k, a.columns).values, out[1], index);
  }
}

Types Svd::infer(Inference& in) const {
  in.expect_operands(1);
  const TensorType a = operand(in);
  const Dim m = rows_of(a), n = a.shape.back(), k = min(m, n);
  if (vectors == none) return {with_last(a, {k})};
  return {with_last(a, {k}), with_last(a, {m, vectors == complete ? m : k}),
          with_last(a, {n, vectors == complete ? n : k})};
}

// Rotates a tall matrix's columns until they are orthogonal.
void Svd::evaluate(const Tensors& in, Tensors& out) const {
  for (int64_t index = 0; index < batch_size(in[0]); ++index) {
    Matrix a(in[0], index);
    a.expect_finite();
    const bool is_wide = a.rows < a.columns;
    if (is_wide) a = a.transposed();
    double scale = std::numeric_limits<double>::min();
    for (const double value : a.values) scale = std::max(scale, std::abs(value));
    for (double& value : a.values) value /= scale;
    Matrix v = Matrix::identity(a.columns);
    sweep_pairs(a.columns, [&](int64_t p, int64_t q) {
      const double pp = column_product(a, p, p), qq = column_product(a, q, q);
      const double pq = column_product(a, p, q);
      if (std::abs(pq) <= epsilon * (std::sqrt(pp * qq) + epsilon * epsilon)) return false;
      const Rotation rotation(pp, pq, qq);
      rotation.apply_to_columns(a, p, q);
      rotation.apply_to_columns(v, p, q);
      return true;
    });
    std::vector<double> values;
    for (int64_t j = 0; j < a.columns; ++j)
      values.push_back(scale * std::sqrt(column_product(a, j, j)));
    arrange(values, true, v, a);
    store(values, out[0], index);
    if (vectors == none) continue;
    Matrix u = triangularise(a, vectors == complete ? a.rows : a.columns);
    for (int64_t j = 0; j < a.columns; ++j)
      for (int64_t i = 0; i < a.rows && a(j, j) < 0; ++i) u(i, j) = -u(i, j);
    store(u.values, out[is_wide ? 2 : 1], index);
    store(v.values, out[is_wide ? 1 : 2], index);
  }
}

Types SymmetricEigen::infer(Inference& in) const {
  in.expect_operands(1);
  const TensorType a = square_operand(in), values = with_last(a, {rows_of(a)});
  return vectors ? Types{values, a} : Types{values};
}

void SymmetricEigen::evaluate(const Tensors& in, Tensors& out) const {
  for (int64_t index = 0; index < batch_size(in[0]); ++index) {
    Matrix a = Matrix(in[0], index).mirrored_lower(), v = Matrix::identity(a.rows), nothing(0, 0);
    a.expect_finite();
    sweep_pairs(a.rows, [&](int64_t p, int64_t q) {
      if (std::abs(a(p, q)) <= epsilon * (std::abs(a(p, p)) + std::abs(a(q, q)))) return false;
      const Rotation rotation(a(p, p), a(p, q), a(q, q));
      rotation.apply_to_columns(a, p, q);
      for (int64_t j = 0; j < a.rows; ++j) rotation.apply(a(p, j), a(q, j));
      rotation.apply_to_columns(v, p, q);
      return true;
    });
    std::vector<double> values;
    for (int64_t i = 0; i < a.rows; ++i) values.push_back(a(i, i));
    arrange(values, false, v, nothing);
    store(values, out[0], index);
    if (vectors) store(v.values, out[1], index);
  }
}

}  // namespace tirc
