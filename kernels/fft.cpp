// Fourier transforms on Eigen's mixed-radix plan. Its scalar is a vector here, with one line in
// each lane. A size with a prime factor above 5 becomes a convolution with a chirp (Bluestein's
// algorithm), so every size takes O(n log n).
#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <unsupported/Eigen/FFT>

#include "kernels/heap.h"
#include "kernels/support.h"

namespace tirc::kernels {
namespace {

template <class T, int lanes>
struct Lanes {
  using Vector [[gnu::vector_size(lanes * sizeof(T))]] = T;
  static constexpr int64_t count = lanes;

  Lanes() = default;
  Lanes(double value) : all(static_cast<T>(value) - Vector{}) {}
  Lanes& operator+=(Lanes b) { return all += b.all, *this; }
  Lanes& operator-=(Lanes b) { return all -= b.all, *this; }
  Lanes& operator*=(Lanes b) { return all *= b.all, *this; }
  friend Lanes operator+(Lanes a, Lanes b) { return a += b; }
  friend Lanes operator-(Lanes a, Lanes b) { return a -= b; }
  friend Lanes operator*(Lanes a, Lanes b) { return a *= b; }
  friend Lanes operator-(Lanes a) { return a.all = -a.all, a; }

  Vector all;
};

bool is_smooth(int64_t n) {
  for (const int64_t factor : {2, 3, 5})
    while (n % factor == 0) n /= factor;
  return n == 1;
}

int64_t smooth_size_for(int64_t n) {
  if (is_smooth(n)) return n;
  int64_t size = 2 * n - 1;
  while (!is_smooth(size)) ++size;
  return size;
}

// exp(-πi * numerator / denominator)
template <class L>
std::complex<L> turn(int64_t numerator, int64_t denominator) {
  const double angle = -std::numbers::pi * numerator / denominator;
  return {std::cos(angle), std::sin(angle)};
}

// The complex transform of one size. Threads share it: only radices above 5 write to Eigen's plan.
template <class L>
class Plan {
 public:
  using Complex = std::complex<L>;

  explicit Plan(int64_t n) : n_(n), size_(smooth_size_for(n)) {
    if (size_ == 1) return;
    radices_.make_twiddles(static_cast<int>(size_), false);
    radices_.factorize(static_cast<int>(size_));
    if (size_ == n_) return;
    std::vector<Complex> taps(size_);
    chirp_.resize(n_);
    for (int64_t k = 0; k < n_; ++k) {
      chirp_[k] = turn<L>(k * k % (2 * n_), n_);
      taps[k] = taps[(size_ - k) % size_] = conj(chirp_[k]) * L(1.0 / size_);
    }
    filter_.resize(size_);
    transform_smooth(taps.data(), filter_.data());
  }

  // Both have room for smooth_size_for(n) values, and `x` is overwritten.
  void transform(Complex* x, Complex* y) const {
    if (size_ == n_) return transform_smooth(x, y);
    for (int64_t k = 0; k < size_; ++k) y[k] = k < n_ ? x[k] * chirp_[k] : Complex{};
    transform_smooth(y, x);
    // Conjugating before and after makes the transform its own inverse.
    for (int64_t k = 0; k < size_; ++k) x[k] = conj(x[k] * filter_[k]);
    transform_smooth(x, y);
    for (int64_t k = 0; k < n_; ++k) y[k] = conj(y[k]) * chirp_[k];
  }

 private:
  [[gnu::noinline]] void transform_smooth(const Complex* x, Complex* y) const {
    if (size_ == 1)
      *y = *x;
    else
      radices_.work(0, y, x, 1, 1);
  }

  int64_t n_;
  int64_t size_;
  mutable Eigen::internal::kiss_cpx_fft<L> radices_;
  std::vector<Complex> chirp_;
  std::vector<Complex> filter_;
};

// The lines that share a vector. Each is `length` elements of a tensor, and as many vectors that
// lie `step` apart.
template <class L>
struct Lines {
  [[gnu::noinline]] void load(const Tensor& from, L* to, int64_t step) const {
    const int64_t length = from.shape[from.rank - 1];
    visit_float(from, [&]<class T>(T) {
      const T* starts[L::count];
      for (int64_t lane = 0; lane < L::count; ++lane)
        starts[lane] = data<T>(from) + (first + std::min(lane, count - 1)) * length;
      for (int64_t k = 0; k < length; ++k) {
        L values;
        for (int64_t lane = 0; lane < L::count; ++lane) values.all[lane] = starts[lane][k];
        to[k * step] = values;
      }
    });
  }

  [[gnu::noinline]] void store(const L* from, int64_t step, const Tensor& to) const {
    const int64_t length = to.shape[to.rank - 1];
    visit_float(to, [&]<class T>(T) {
      for (int64_t lane = 0; lane < count; ++lane) {
        T* line = data<T>(to) + (first + lane) * length;
        for (int64_t k = 0; k < length; ++k) line[k] = from[k * step].all[lane];
      }
    });
  }

  int64_t first;
  int64_t count;
};

enum class Kind { complex, real, inverse_real };

// A real line of even length is transformed as half as many complex numbers.
int64_t complex_points(Kind kind, int64_t n) {
  return kind != Kind::complex && n % 2 == 0 ? n / 2 : n;
}

template <class L>
class Transform {
 public:
  using Complex = std::complex<L>;

  Transform(const TircCall& call, Kind kind, int64_t n)
      : in_(call.operands), out_(call.results), n_(n), plan_(complex_points(kind, n)) {
    if (complex_points(kind, n) == n) return;
    untangling_.resize(n / 4 + 1);
    for (int64_t k = 0; k <= n / 4; ++k) untangling_[k] = turn<L>(4 * k + n, 2 * n);
  }

  void complex(Lines<L> lines, Complex* x, Complex* y) const {
    load(lines, x);
    plan_.transform(x, y);
    store(lines, y);
  }

  void real(Lines<L> lines, Complex* x, Complex* y) const {
    const bool is_even = n_ % 2 == 0;
    if (!is_even) std::fill_n(x, n_, Complex{});
    lines.load(in_[0], parts(x), is_even ? 1 : 2);
    plan_.transform(x, y);
    if (is_even) {
      y[n_ / 2] = y[0];
      untangle(y, 0.5);
    }
    clear_imaginary_ends(y);
    store(lines, y);
  }

  // The line is the transform of its spectrum's conjugate, conjugated.
  void inverse_real(Lines<L> lines, Complex* x, Complex* y) const {
    const bool is_even = n_ % 2 == 0;
    load(lines, x);
    clear_imaginary_ends(x);
    for (int64_t k = 1; 2 * k < n_; ++k) {
      if (!is_even) x[n_ - k] = x[k];
      x[k] = conj(x[k]);
    }
    if (is_even) untangle(x, 1);
    plan_.transform(x, y);
    for (int64_t k = 0; is_even && k < n_ / 2; ++k) y[k] = conj(y[k]);
    lines.store(parts(y), is_even ? 1 : 2, out_[0]);
  }

 private:
  static L* parts(Complex* x) { return reinterpret_cast<L*>(x); }

  void load(Lines<L> lines, Complex* x) const {
    for (const int part : {0, 1}) lines.load(in_[part], parts(x) + part, 2);
  }

  void store(Lines<L> lines, Complex* y) const {
    for (const int part : {0, 1}) lines.store(parts(y) + part, 2, out_[part]);
  }

  void clear_imaginary_ends(Complex* half_spectrum) const {
    half_spectrum[0].imag(0);
    if (n_ % 2 == 0) half_spectrum[n_ / 2].imag(0);
  }

  // Turns the spectrum of a line's pairs into its own half spectrum, or the conjugates back.
  void untangle(Complex* x, L scale) const {
    for (int64_t k = 0; k <= n_ / 4; ++k) {
      const Complex low = x[k] * scale, high = conj(x[n_ / 2 - k]) * scale;
      const Complex even = low + high, odd = (low - high) * untangling_[k];
      x[n_ / 2 - k] = conj(even - odd);
      x[k] = even + odd;
    }
  }

  const Tensor* in_;
  const Tensor* out_;
  int64_t n_;
  Plan<L> plan_;
  std::vector<Complex> untangling_;
};

template <class L>
Fault transform_lines(const TircCall& call, Kind kind, int64_t n, int64_t lines) {
  constexpr int64_t most_points = 1 << 28;  // Eigen counts eight times as far, in an int.
  const int64_t room = smooth_size_for(complex_points(kind, n)) + 1;
  const int64_t room_bytes = room * int64_t{sizeof(std::complex<L>)};
  if (room > most_points || !heap_has_room(4 * room_bytes)) return out_of_memory;
  const Transform<L> transform(call, kind, n);
  const Work work{ceil_div(lines, L::count), 2 * room_bytes, 100 * lines * room,
                  2 * size_bytes(call.operands[0]) + 2 * size_bytes(call.results[0])};
  return parallel(call, work, [&](int64_t begin, int64_t end, void* scratch) {
    auto* x = static_cast<std::complex<L>*>(scratch);
    for (int64_t first = begin * L::count; first < end * L::count; first += L::count) {
      const Lines<L> some{first, std::min(L::count, lines - first)};
      if (kind == Kind::complex) transform.complex(some, x, x + room);
      if (kind == Kind::real) transform.real(some, x, x + room);
      if (kind == Kind::inverse_real) transform.inverse_real(some, x, x + room);
    }
  });
}

Fault transform(const TircCall& call, Kind kind, const Tensor& whole_lines) {
  if (element_count(whole_lines) == 0) return nullptr;
  const int64_t n = whole_lines.shape[whole_lines.rank - 1], lines = element_count(whole_lines) / n;
  constexpr int vector_bytes = std::min(EIGEN_MAX_STATIC_ALIGN_BYTES, 32);
  // The complex transform is rounded only once, at its end.
  if (whole_lines.dtype != TIRC_ABI_F32 || kind == Kind::complex)
    return transform_lines<Lanes<double, vector_bytes / sizeof(double)>>(call, kind, n, lines);
  // Idle lanes would only crowd a long line out of the cache.
  if (lines <= 2) return transform_lines<Lanes<float, 1>>(call, kind, n, lines);
  return transform_lines<Lanes<float, vector_bytes / sizeof(float)>>(call, kind, n, lines);
}

Fault fft(const TircCall& call) { return transform(call, Kind::complex, call.operands[0]); }

Fault real_fft(const TircCall& call) { return transform(call, Kind::real, call.operands[0]); }

Fault inverse_real_fft(const TircCall& call) {
  return transform(call, Kind::inverse_real, call.results[0]);
}

}  // namespace
}  // namespace tirc::kernels

TIRC_KERNEL(fft, tirc::kernels::fft)
TIRC_KERNEL(real_fft, tirc::kernels::real_fft)
TIRC_KERNEL(inverse_real_fft, tirc::kernels::inverse_real_fft)
