#include "lowering/plan/products/integer_weights.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "lowering/program/grid.h"

namespace tirc::lowering {
namespace {

// [depth][columns], with zeros for the padding.
struct Matrix {
  int64_t depth;
  int64_t columns;
  std::vector<float> values;

  std::span<float> row(int64_t k) { return std::span(values).subspan(k * columns, columns); }
};

Matrix gather(const MatrixSource& source, int64_t depth, int64_t columns) {
  Matrix matrix{depth, columns, std::vector<float>(depth * columns)};
  for (int64_t k = 0; k < std::ssize(source.depth_offsets); ++k) {
    const float* first = source.tensor.data<float>() + source.depth_offsets[k];
    for (int64_t c = 0; c < columns; ++c) matrix.row(k)[c] = first[c * source.column_stride];
  }
  return matrix;
}

std::vector<double> column_squares(Matrix& matrix) {
  std::vector<double> squares(matrix.columns);
  for (int64_t k = 0; k < matrix.depth; ++k) {
    for (size_t c = 0; const double weight : matrix.row(k)) squares[c++] += weight * weight;
  }
  return squares;
}

std::vector<float> finest_scales(Matrix& matrix, const DotStep& step) {
  const float levels = step.right == DType::i8 ? 127 : 32767;
  std::vector<float> scales(matrix.columns, FLT_MIN);
  for (int64_t k = 0; k < matrix.depth; ++k) {
    // Two neighbours of up to 128 in all, times 255, still fit 16 bits.
    const std::span<const float> partners = matrix.row(step.widening.empty() ? k : k ^ 1);
    const float paired = step.widening.empty() ? 0 : 1 / levels;
    for (size_t c = 0; const float weight : matrix.row(k)) {
      scales[c] = std::max(
          {scales[c], std::abs(weight / levels), std::abs(weight * paired + partners[c] * paired)});
      ++c;
    }
  }
  if (step.right == DType::i8) return scales;
  for (size_t c = 0; const double squares : column_squares(matrix)) {
    scales[c] = std::max(scales[c], static_cast<float>(std::sqrt(squares) / most_column_norm));
    ++c;
  }
  return scales;
}

template <class Number>
void round_into(IntegerWeights& weights, Matrix& matrix, std::span<const float> scales) {
  auto* number = weights.numbers.data<Number>();
  std::vector<int32_t> sums(matrix.columns);
  for (int64_t k = 0; k < matrix.depth; ++k) {
    for (size_t c = 0; const float weight : matrix.row(k)) {
      const float steps = weight / scales[c];
      *number = static_cast<Number>(steps + std::copysign(0.5F, steps));
      sums[c++] += *number++;
    }
  }
  std::ranges::copy(scales, weights.scales.data<float>());
  std::ranges::transform(sums, weights.sums.data<float>(),
                         [](int32_t sum) { return static_cast<float>(sum); });
}

}  // namespace

IntegerWeights quantise_weights(const MatrixSource& source, int64_t columns, const DotStep& step,
                                std::span<const float> scales) {
  const int64_t depth = ceil_div(std::ssize(source.depth_offsets), step.depth).value() * step.depth;
  Matrix matrix = gather(source, depth, columns);
  IntegerWeights weights{
      {step.right, {depth, columns}}, {DType::f32, {columns}}, {DType::f32, {columns}}};
  std::vector<float> finest;
  if (scales.empty()) scales = finest = finest_scales(matrix, step);
  step.right == DType::i8 ? round_into<int8_t>(weights, matrix, scales)
                          : round_into<int16_t>(weights, matrix, scales);
  return weights;
}

}  // namespace tirc::lowering
