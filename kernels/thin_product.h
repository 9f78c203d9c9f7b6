// The product of a few rows with a matrix that is read where it lies. Eigen's general product would
// pack the matrix on every call, and allocate to do it.
#pragma once

#include <Eigen/Core>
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
  // still in the cache. The result is the same.
  void run(int64_t rows, bool backwards) const {
    // clang-format off
    switch (rows) {
      case 1: return sweep<1, 8>(backwards);
      case 2: return sweep<2, 4>(backwards);
      case 3: return sweep<3, 3>(backwards);
      default: return sweep<4, 3>(backwards);
    }
    // clang-format on
  }

 private:
  template <int rows, int vectors, int width>
  void tile(int64_t column) const {
    using Lanes = Eigen::Array<T, width, 1>;
    Lanes sums[rows * vectors];
#pragma GCC unroll 16
    for (Lanes& sum : sums) sum.setZero();
    for (int64_t k = 0; k < depth; ++k) {
#pragma GCC unroll 16
      for (int i = 0; i < rows * vectors; ++i) {
        const Eigen::Map<const Lanes> weights(w + k * w_stride + column + i % vectors * width);
        sums[i] += x[i / vectors * stride + k] * weights;
      }
    }
#pragma GCC unroll 16
    for (int i = 0; i < rows * vectors; ++i) {
      Eigen::Map<Lanes>(y + i / vectors * stride + column + i % vectors * width) = sums[i];
    }
  }

  // The last tile steps back to end with the last column, and repeats a few.
  template <int rows, int vectors, int width = lanes>
  [[gnu::flatten, gnu::noinline]] void sweep(bool backwards) const {
    constexpr int64_t span = vectors * width;
    if constexpr (span > 1) {
      if (columns < span) return sweep<rows, 1, (vectors > 1 ? width : 1)>(backwards);
    }
    const int64_t tiles = (columns + span - 1) / span;
    for (int64_t i = 0; i < tiles; ++i) {
      tile<rows, vectors, width>(std::min((backwards ? tiles - 1 - i : i) * span, columns - span));
    }
  }
};

}  // namespace
}  // namespace tirc::kernels
