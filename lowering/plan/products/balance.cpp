#include "lowering/plan/products/balance.h"

#include <algorithm>
#include <cmath>
#include <random>

namespace tirc::lowering {
namespace {

// A balanced row's largest element is from 1 to 2, and a typical one about a quarter of that.
constexpr float typical_element = 0.35F;
// The squared mean magnitude over the mean square. It is 0.64 for normally distributed weights, and
// falls with the share of those that are near zero.
constexpr double least_density = 0.25;

using Floats = std::vector<float>;

// The nearest, or 0 for what is too small to have a reciprocal.
float power_of_two(float x) { return x < 1e-37F ? 0 : std::exp2(std::round(std::log2(x))); }

Floats reciprocals(Floats values) {
  for (float& value : values) value = std::abs(value) < 1e-37F ? 0 : 1 / value;
  return values;
}

struct Matrix {
  const MatrixSource& source;
  int64_t depth;
  int64_t columns;

  int64_t position(int64_t k, int64_t column) const {
    return source.depth_offsets[k] + column * source.column_stride;
  }

  // Calls `visit(k, column, weight)`, in an order that suits the memory.
  template <class Visit>
  void for_each(Visit visit) const {
    const float* data = source.tensor.data<float>();
    if (source.column_stride == 1) {
      for (int64_t k = 0; k < depth; ++k) {
        const float* row = data + position(k, 0);
        for (int64_t column = 0; column < columns; ++column) visit(k, column, row[column]);
      }
    } else {
      for (int64_t column = 0; column < columns; ++column) {
        for (int64_t k = 0; k < depth; ++k) visit(k, column, data[position(k, column)]);
      }
    }
  }

  Floats column_means(const Floats& row_weights) const {
    Floats means(columns);
    for_each([&](int64_t k, int64_t c, float w) { means[c] += std::abs(w * row_weights[k]); });
    for (float& mean : means) mean /= static_cast<float>(depth);
    return means;
  }

  // Powers of two up to 1. Their signs are random, so that the terms a0 a1 do not pile up.
  Floats row_factors(const Floats& column_weights) const {
    Floats factors(depth);
    for_each([&](int64_t k, int64_t c, float w) { factors[k] += std::abs(w * column_weights[c]); });
    const float largest = std::ranges::max(factors);
    std::minstd_rand random;
    for (float& factor : factors)
      factor = power_of_two(factor / largest) * (random() >> 15 & 1 ? -1.0F : 1.0F);
    return factors;
  }
};

}  // namespace

std::optional<BalancedWeights> balance(const MatrixSource& source, int64_t columns) {
  const int64_t depth = std::ssize(source.depth_offsets);
  const Matrix matrix{source, depth, columns};
  const Floats factors = matrix.row_factors(reciprocals(matrix.column_means(Floats(depth, 1))));
  const Floats row_divisors = reciprocals(factors);
  Floats scales = matrix.column_means(row_divisors);
  for (float& scale : scales) scale = power_of_two(scale / typical_element);
  const Floats column_divisors = reciprocals(scales);

  BalancedWeights result{Tensor(DType::f32, source.tensor.shape()), Tensor(DType::f32, {depth}),
                         Tensor(DType::f32, {2, columns})};
  auto* balanced = result.weights.data<float>();
  std::vector<double> pairs(columns);
  double magnitudes = 0, squares = 0;
  matrix.for_each([&](int64_t k, int64_t c, float weight) {
    const float b = balanced[matrix.position(k, c)] = weight * row_divisors[k] * column_divisors[c];
    if (k % 4 == 1) pairs[c] += double{b} * balanced[matrix.position(k - 1, c)];
    magnitudes += std::abs(b);
    squares += b * b;
  });
  // A weight that is not finite fails this too.
  if (!(magnitudes * magnitudes > least_density * squares * static_cast<double>(depth * columns)))
    return std::nullopt;
  std::ranges::copy(factors, result.factors.data<float>());
  std::ranges::copy(scales, std::ranges::copy(pairs, result.column_terms.data<float>()).out);
  return result;
}

}  // namespace tirc::lowering
