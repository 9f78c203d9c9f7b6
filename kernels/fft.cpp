// Radix-2 transforms in f64. A size that is not a power of two becomes a convolution with a chirp
// (Bluestein's algorithm), so every size takes O(n log n).
#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "kernels/support.h"

namespace tirc::kernels {
namespace {

// std::complex would call the compiler's support library to multiply.
struct Complex {
  double re;
  double im;
  Complex operator+(Complex b) const { return {re + b.re, im + b.im}; }
  Complex operator-(Complex b) const { return {re - b.re, im - b.im}; }
  Complex operator*(Complex b) const { return {re * b.re - im * b.im, re * b.im + im * b.re}; }
  Complex conjugate() const { return {re, -im}; }
};

// exp(-πi * numerator / denominator)
Complex turn(int64_t numerator, int64_t denominator) {
  const double angle = -std::numbers::pi * numerator / denominator;
  return {std::cos(angle), std::sin(angle)};
}

class Plan {
 public:
  static int64_t padded_size(int64_t n) {
    const auto size = static_cast<uint64_t>(n);
    return static_cast<int64_t>(std::has_single_bit(size) ? size : std::bit_ceil(2 * size - 1));
  }

  // `tables` has room for three times the padded size.
  Plan(int64_t n, Complex* tables)
      : n_(n),
        size_(padded_size(n)),
        roots_(tables),
        chirp_(tables + size_),
        filter_(chirp_ + size_) {
    for (int64_t k = 0; k < size_ / 2; ++k) roots_[k] = turn(2 * k, size_);
    if (size_ == n_) return;
    std::fill_n(filter_, size_, Complex{});
    for (int64_t k = 0; k < n_; ++k) {
      chirp_[k] = turn(k * k % (2 * n_), n_);
      filter_[k] = filter_[(size_ - k) % size_] = chirp_[k].conjugate() * Complex{1.0 / size_, 0};
    }
    radix_2(filter_);
  }

  // `x` holds n values, and has room for the padded size.
  void transform(Complex* x) const {
    if (size_ == n_) return radix_2(x);
    for (int64_t k = 0; k < size_; ++k) x[k] = k < n_ ? x[k] * chirp_[k] : Complex{};
    radix_2(x);
    // Conjugating before and after makes the transform its own inverse.
    for (int64_t k = 0; k < size_; ++k) x[k] = (x[k] * filter_[k]).conjugate();
    radix_2(x);
    for (int64_t k = 0; k < n_; ++k) x[k] = x[k].conjugate() * chirp_[k];
  }

 private:
  void radix_2(Complex* x) const {
    for (int64_t i = 1, reversed = 0; i < size_; ++i) {
      int64_t bit = size_ / 2;
      for (; (reversed & bit) != 0; bit /= 2) reversed ^= bit;
      reversed |= bit;
      if (i < reversed) std::swap(x[i], x[reversed]);
    }
    for (int64_t half = 1, step = size_ / 2; half < size_; half *= 2, step /= 2) {
      for (Complex* low = x; low < x + size_; low += 2 * half) {
        for (int64_t k = 0; k < half; ++k) {
          const Complex odd = low[half + k] * roots_[k * step];
          low[half + k] = low[k] - odd;
          low[k] = low[k] + odd;
        }
      }
    }
  }

  int64_t n_;
  int64_t size_;
  Complex* roots_;
  Complex* chirp_;
  Complex* filter_;
};

Fault fft(const TircCall& call) {
  const Tensor* in = call.operands;
  const Tensor* out = call.results;
  if (element_count(in[0]) == 0) return nullptr;
  const int64_t n = in[0].shape[in[0].rank - 1];
  const int64_t lines = element_count(in[0]) / n;
  const int64_t size = Plan::padded_size(n);
  const Buffer<Complex> tables(call, 3 * size);
  if (tables.get() == nullptr) return out_of_memory;
  const Plan plan(n, tables.get());
  const Work work{lines, size * int64_t{sizeof(Complex)}, 100 * lines * size,
                  4 * size_bytes(in[0])};
  return parallel(call, work, [&](int64_t begin, int64_t end, void* scratch) {
    auto* x = static_cast<Complex*>(scratch);
    visit_float(in[0], [&]<class T>(T) {
      for (int64_t at = begin * n; at < end * n; at += n) {
        for (int64_t k = 0; k < n; ++k) x[k] = {data<T>(in[0])[at + k], data<T>(in[1])[at + k]};
        plan.transform(x);
        for (int64_t k = 0; k < n; ++k) {
          data<T>(out[0])[at + k] = static_cast<T>(x[k].re);
          data<T>(out[1])[at + k] = static_cast<T>(x[k].im);
        }
      }
    });
  });
}

}  // namespace
}  // namespace tirc::kernels

TIRC_KERNEL(fft, tirc::kernels::fft)
