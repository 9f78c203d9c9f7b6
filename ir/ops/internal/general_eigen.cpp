#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>

#include "ir/error.h"
#include "ir/ops/internal/matrix.h"
#include "ir/ops/internal/orthogonal.h"

namespace tirc {
namespace {

using namespace matrices;
using Complex = std::complex<double>;
using Vector = std::vector<Complex>;

constexpr double epsilon = std::numeric_limits<double>::epsilon();

double largest_magnitude(const Matrix& a) {
  double peak = 0;
  for (const double value : a.values) peak = std::max(peak, std::abs(value));
  return peak;
}

void reflect(Matrix& a, const Reflection& reflection) {
  reflection.apply_left(a);
  reflection.apply_right(a);
}

// Clears a column below its subdiagonal, down to the row `end`.
void clear_column(Matrix& a, int64_t column, int64_t end) {
  reflect(a, Reflection(a, column + 1, column, end));
  for (int64_t i = column + 2; i < end; ++i) a(i, column) = 0;
}

// One step on the rows from `low` to `high`, with two shifts of that sum and product.
void francis_step(Matrix& a, int64_t low, int64_t high, double sum, double product) {
  const double first = a(low, low), below = a(low + 1, low);
  reflect(a, Reflection({first * (first - sum) + a(low, low + 1) * below + product,
                         below * (first + a(low + 1, low + 1) - sum), below * a(low + 2, low + 1)},
                        low));
  for (int64_t j = low; j + 2 <= high; ++j) clear_column(a, j, std::min(j + 4, high + 1));
}

// Of the block on the rows i and i + 1. A real pair starts with the one nearer to a(i, i).
std::pair<Complex, Complex> block_eigenvalues(const Matrix& a, int64_t i) {
  const double half_gap = (a(i, i) - a(i + 1, i + 1)) / 2, mean = a(i, i) - half_gap;
  const double square = half_gap * half_gap + a(i, i + 1) * a(i + 1, i);
  const double root = std::sqrt(std::abs(square));
  const Complex offset = square < 0 ? Complex(0, root) : Complex(half_gap < 0 ? -root : root);
  return {mean + offset, mean - offset};
}

Vector eigenvalues(Matrix a) {
  constexpr int stuck_after = 10, most_steps = 400;
  for (int64_t j = 0; j + 2 < a.rows; ++j) clear_column(a, j, a.rows);
  const auto splits_at = [&](int64_t i) {
    const double beside = std::abs(a(i - 1, i - 1)) + std::abs(a(i, i));
    return std::abs(a(i, i - 1)) <= epsilon * std::max(beside, epsilon);
  };
  Vector values(a.rows);
  for (int64_t high = a.rows - 1, steps = 0; high >= 0;) {
    int64_t low = high;
    while (low > 0 && !splits_at(low)) --low;
    if (low > 0) a(low, low - 1) = 0;
    if (low + 1 >= high) {
      values[high] = a(high, high);
      if (low < high) std::tie(values[low], values[high]) = block_eigenvalues(a, low);
      high = low - 1;
      steps = 0;
      continue;
    }
    if (++steps > most_steps) throw invalid("the eigenvalues do not converge");
    auto [first, second] = block_eigenvalues(a, high - 1);
    if (steps % stuck_after == 0) first = second = a(high, high) + std::abs(a(high, high - 1));
    francis_step(a, low, high, (first + second).real(), (first * second).real());
  }
  return values;
}

// A null vector of a - value I, by elimination with complete pivoting. A repeated value leaves
// several columns free, and its `repeat`th use takes the next.
Vector eigenvector(const Matrix& a, Complex value, int64_t repeat) {
  constexpr double negligible = 1e-10;
  const int64_t n = a.rows;
  std::vector<Vector> rows;
  Ints columns, open;
  for (int64_t i = 0; i < n; ++i) {
    rows.emplace_back(a.values.begin() + i * n, a.values.begin() + (i + 1) * n)[i] -= value;
    open.push_back(i);
  }
  for (int64_t k = 0; k + 1 < n; ++k) {
    int64_t row = k, column = open[0];
    for (int64_t i = k; i < n; ++i)
      for (const int64_t j : open)
        if (std::norm(rows[i][j]) > std::norm(rows[row][column])) row = i, column = j;
    if (std::abs(rows[row][column]) < negligible) break;
    std::swap(rows[k], rows[row]);
    columns.push_back(column);
    std::erase(open, column);
    for (int64_t i = k + 1; i < n; ++i) {
      const Complex factor = rows[i][column] / rows[k][column];
      for (int64_t j = 0; j < n; ++j) rows[i][j] -= factor * rows[k][j];
    }
  }
  Vector x(n);
  x[open[std::min(repeat, std::ssize(open) - 1)]] = 1;
  for (int64_t k = std::ssize(columns) - 1; k >= 0; --k) {
    Complex sum;
    for (int64_t j = 0; j < n; ++j) sum += rows[k][j] * x[j];
    x[columns[k]] = -sum / rows[k][columns[k]];
  }
  double length = 0;
  for (const Complex element : x) length = std::hypot(length, std::abs(element));
  const Complex peak = *std::ranges::max_element(x, {}, [](Complex z) { return std::abs(z); });
  for (Complex& element : x) element *= std::conj(peak) / (std::abs(peak) * length);
  return x;
}

}  // namespace

Types GeneralEigen::infer(Inference& in) const {
  in.expect_operands(1);
  const TensorType a = square_operand(in), values = with_last(a, {rows_of(a)});
  return vectors ? Types{values, values, a, a} : Types{values, values};
}

void GeneralEigen::evaluate(const Tensors& in, Tensors& out) const {
  for (int64_t index = 0; index < batch_size(in[0]); ++index) {
    Matrix a(in[0], index);
    a.expect_finite();
    const double scale = std::max(largest_magnitude(a), std::numeric_limits<double>::min());
    for (double& element : a.values) element /= scale;
    const int64_t n = a.rows;
    const Vector values = eigenvalues(a);
    Matrix parts[]{{1, n}, {1, n}, {n, n}, {n, n}};
    for (int64_t j = 0; j < n; ++j) {
      parts[0](0, j) = scale * values[j].real();
      parts[1](0, j) = scale * values[j].imag();
      if (!vectors) continue;
      const auto is_same = [&](Complex other) { return std::abs(other - values[j]) < 1e-10; };
      const int64_t repeat = std::count_if(values.begin(), values.begin() + j, is_same);
      const Vector x = eigenvector(a, values[j], repeat);
      for (int64_t i = 0; i < n; ++i) {
        parts[2](i, j) = x[i].real();
        parts[3](i, j) = x[i].imag();
      }
    }
    for (size_t part = 0; part < out.size(); ++part) store(parts[part].values, out[part], index);
  }
}

}  // namespace tirc
