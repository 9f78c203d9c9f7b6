#include "ir/ops/numeric.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>

#include "ir/ops/checks.h"
#include "ir/ops/loops.h"

namespace tirc {
namespace {

// Gauss-Jordan elimination on [matrix | identity].
void invert(const double* matrix, double* inverse, int64_t n) {
  std::vector<std::vector<double>> rows(n, std::vector<double>(2 * n));
  for (int64_t i = 0; i < n; ++i) {
    std::copy_n(matrix + i * n, n, rows[i].begin());
    rows[i][n + i] = 1;
  }
  for (int64_t i = 0; i < n; ++i) {
    const auto magnitude = [&](const std::vector<double>& row) { return std::abs(row[i]); };
    rows[i].swap(*std::ranges::max_element(rows.begin() + i, rows.end(), {}, magnitude));
    if (rows[i][i] == 0) throw invalid("a matrix is not invertible");
    for (int64_t other = 0; other < n; ++other) {
      if (other == i) continue;
      const double factor = rows[other][i] / rows[i][i];
      for (int64_t j = i + 1; j < 2 * n; ++j) rows[other][j] -= factor * rows[i][j];
    }
  }
  for (int64_t i = 0; i < n; ++i) {
    for (int64_t j = 0; j < n; ++j) inverse[i * n + j] = rows[i][n + j] / rows[i][i];
  }
}

using Complex = std::complex<double>;

// Cooley and Tukey's recursion by the smallest factor, on every `step`th element. `roots` has the
// whole line's roots of unity.
std::vector<Complex> spectrum(const Complex* x, int64_t step, const std::vector<Complex>& roots) {
  const int64_t n = std::ssize(roots) / step;
  if (n == 1) return {*x};
  int64_t factor = 2;
  while (n % factor != 0) ++factor;
  std::vector<Complex> sums(n);
  for (int64_t j = 0; j < factor; ++j) {
    const std::vector<Complex> part = spectrum(x + j * step, step * factor, roots);
    for (int64_t k = 0; k < n; ++k) sums[k] += part[k % (n / factor)] * roots[j * k % n * step];
  }
  return sums;
}

// Output `n` of the SplitMix64 generator.
uint64_t split_mix(uint64_t seed, uint64_t n) {
  uint64_t bits = seed + (n + 1) * 0x9e3779b97f4a7c15;
  for (const auto [shift, factor] : {std::array<uint64_t, 2>{30, 0xbf58476d1ce4e5b9},
                                     std::array<uint64_t, 2>{27, 0x94d049bb133111eb}}) {
    bits = (bits ^ bits >> shift) * factor;
  }
  return bits ^ bits >> 31;
}

}  // namespace

Types Cumsum::infer(Inference& in) const {
  expect_axis(axis, sole_operand(in, Accept::numbers));
  return {in[0]};
}

void Cumsum::evaluate(const Tensors& in, Tensors& out) const {
  const Tensor x = widened(in[0]);
  const AroundAxis around(x.shape(), axis);
  fill_wide(out[0], [&]<class T>(T* y) {
    for (int64_t line = 0; line < around.line_count(); ++line) {
      const int64_t start = around.line_start(line);
      Wrapping<T> total = 0;
      for (int64_t i = 0; i < around.size; ++i) {
        const int64_t at = start + (reverse ? around.size - 1 - i : i) * around.inner;
        const Wrapping<T> previous = total;
        total += x.data<T>()[at];
        y[at] = exclusive ? previous : total;
      }
    }
  });
}

Types Inverse::infer(Inference& in) const {
  TensorType x = sole_operand(in, Accept::floats);
  expect_min_rank(x, 2, "the operand");
  Dim& rows = x.shape[x.rank() - 2];
  rows = x.shape.back() = in.equal(rows, x.shape.back(), "the numbers of rows and columns");
  return {x};
}

void Inverse::evaluate(const Tensors& in, Tensors& out) const {
  const Tensor x = converted(in[0], DType::f64);
  const Tensor y(DType::f64, x.shape());
  const int64_t n = x.shape().back();
  for (int64_t at = 0; at < x.element_count(); at += n * n) {
    invert(x.data<double>() + at, y.data<double>() + at, n);
  }
  out[0] = converted(y, out[0].dtype());
}

Types Fft::infer(Inference& in) const {
  in.expect_operands(2);
  expect_dtype(in[0].dtype, Accept::floats, "the real part");
  expect_min_rank(in[0], 1, "the real part");
  require_type(in, in[1], in[0], "the imaginary part");
  return {in[0], in[0]};
}

void Fft::evaluate(const Tensors& in, Tensors& out) const {
  const int64_t n = in[0].shape().back();
  std::vector<Complex> roots, line(n);
  for (int64_t k = 0; k < n; ++k) roots.push_back(std::polar(1.0, -2 * std::numbers::pi * k / n));
  visit_float(in[0].dtype(), [&]<class T>(T) {
    for (int64_t at = 0; at < in[0].element_count(); at += n) {
      for (int64_t k = 0; k < n; ++k) line[k] = {in[0].data<T>()[at + k], in[1].data<T>()[at + k]};
      line = spectrum(line.data(), 1, roots);
      for (int64_t k = 0; k < n; ++k) {
        out[0].data<T>()[at + k] = static_cast<T>(line[k].real());
        out[1].data<T>()[at + k] = static_cast<T>(line[k].imag());
      }
    }
  });
}

Types Random::infer(Inference& in) const {
  in.expect_operands(1);
  require_type(in, in[0], {DType::i64, {}}, "the seed");
  expect_dtype(dtype, Accept::floats, "the result");
  require_at_least(in, shape, 0, "a size");
  return {{dtype, shape}};
}

void Random::evaluate(const Tensors& in, Tensors& out) const {
  const uint64_t stream = split_mix(in[0].int_at(0), 0);
  const auto fraction = [&](int64_t n, int digits) {
    return std::ldexp(static_cast<double>(split_mix(stream, n) >> (64 - digits)), -digits);
  };
  visit_float(dtype, [&]<class T>(T) {
    for (int64_t i = 0; i < out[0].element_count(); ++i) {
      if (distribution == uniform) {
        out[0].data<T>()[i] = static_cast<T>(fraction(i, std::numeric_limits<T>::digits));
        continue;
      }
      // The Box-Muller transform.
      const double radius = std::sqrt(-2 * std::log(1 - fraction(2 * i, 53)));
      const double angle = 2 * std::numbers::pi * fraction(2 * i + 1, 53);
      out[0].data<T>()[i] = static_cast<T>(radius * std::cos(angle));
    }
  });
}

}  // namespace tirc
