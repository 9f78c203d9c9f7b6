// The product of a few rows with a matrix that is read where it lies. Eigen's general product would
// pack the matrix on every call, and allocate to do it.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cstdint>

namespace tirc::kernels {
// Each ISA level keeps its own code.
namespace {

// y[rows, columns] = x[rows, depth] · w[depth, columns]. Rows of x and y are `stride` apart.
template <class T>
struct ThinProduct {
  static constexpr int64_t max_rows = 4;
  static constexpr int lanes = EIGEN_MAX_STATIC_ALIGN_BYTES / sizeof(T);

  const T* x;
  T* y;
  int64_t stride;
  const T* w;
  int64_t w_stride;
  int64_t depth;
  int64_t columns;

  // Callers that repeat a product alternate `backwards`, so as to start with the part of w that is
  // still in the cache. The order of a sum depends on it, but not on `rows`.
  void run(int64_t rows, bool backwards) const {
    for (int64_t row = 0; row < rows; ++row) std::fill_n(y + row * stride, columns, 0);
    // Walking down the columns of a large matrix defeats the prefetcher and crowds a few cache
    // sets, so it is taken in bands of as many rows as the cache has ways.
    const bool large = depth * w_stride * sizeof(T) >= 256 << 10;
    const int64_t band = large ? 8 : depth;
    const int64_t bands = large ? (depth + band - 1) / band : 1;
    for (int64_t i = 0; i < bands; ++i) {
      const int64_t first = (backwards ? bands - 1 - i : i) * band;
      const ThinProduct part{
          x + first, y, stride, w + first * w_stride, w_stride, std::min(band, depth - first),
          columns};
      part.add(rows, backwards && !large);
    }
  }

 private:
  void add(int64_t rows, bool backwards) const {
    // clang-format off
    switch (rows) {
      case 1: return sweep<1, 8>(0, backwards);
      case 2: return sweep<2, 4>(0, backwards);
      case 3: return sweep<3, 3>(0, backwards);
      default: return sweep<4, 3>(0, backwards);
    }
    // clang-format on
  }

  template <int rows, int vectors, int width>
  void add_tile(int64_t column) const {
    using Lanes = Eigen::Array<T, width, 1>;
    const auto result = [&](int i) {
      return Eigen::Map<Lanes>(y + i / vectors * stride + column + i % vectors * width);
    };
    Lanes sums[rows * vectors];
#pragma GCC unroll 16
    for (int i = 0; i < rows * vectors; ++i) sums[i] = result(i);
    for (int64_t k = 0; k < depth; ++k) {
#pragma GCC unroll 16
      for (int i = 0; i < rows * vectors; ++i) {
        const Eigen::Map<const Lanes> weights(w + k * w_stride + column + i % vectors * width);
        sums[i] += x[i / vectors * stride + k] * weights;
      }
    }
#pragma GCC unroll 16
    for (int i = 0; i < rows * vectors; ++i) result(i) = sums[i];
  }

  // Takes the columns from `first` on, and leaves to narrower tiles those that fill none of its
  // own.
  template <int rows, int vectors, int width = lanes>
  [[gnu::flatten, gnu::noinline]] void sweep(int64_t first, bool backwards) const {
    constexpr int64_t span = vectors * width;
    const ThinProduct local = *this;  // Vector stores could be changing the members.
    const int64_t tiles = (columns - first) / span;
    for (int64_t i = 0; i < tiles; ++i) {
      local.add_tile<rows, vectors, width>(first + (backwards ? tiles - 1 - i : i) * span);
    }
    if constexpr (span > 1) {
      first += tiles * span;
      if (first < columns) sweep<rows, (vectors + 1) / 2, (vectors > 1 ? width : 1)>(first, false);
    }
  }
};

}  // namespace
}  // namespace tirc::kernels
