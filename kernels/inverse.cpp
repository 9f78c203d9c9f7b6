// Gauss-Jordan elimination in place, in f64. Eigen's LU would allocate.
#include <algorithm>
#include <cmath>

#include "kernels/support.h"

namespace tirc::kernels {
namespace {

// Clears a column but for its pivot, and leaves that column of the inverse in its place.
void eliminate(double* a, int64_t n, int64_t column) {
  double* pivot_row = a + column * n;
  const double pivot = pivot_row[column];
  pivot_row[column] = 1;
  for (double* row = a; row < a + n * n; row += n) {
    if (row == pivot_row) continue;
    const double factor = row[column] / pivot;
    row[column] = 0;
    for (int64_t j = 0; j < n; ++j) row[j] -= factor * pivot_row[j];
  }
  for (int64_t j = 0; j < n; ++j) pivot_row[j] /= pivot;
}

bool invert(double* a, int64_t n, int64_t* swaps) {
  for (int64_t column = 0; column < n; ++column) {
    int64_t best = column;
    for (int64_t i = column + 1; i < n; ++i) {
      if (std::abs(a[i * n + column]) > std::abs(a[best * n + column])) best = i;
    }
    if (a[best * n + column] == 0) return false;
    swaps[column] = best;
    if (best != column) std::swap_ranges(a + column * n, a + (column + 1) * n, a + best * n);
    eliminate(a, n, column);
  }
  // Swapping rows of a matrix swaps columns of its inverse.
  for (int64_t column = n - 1; column >= 0; --column) {
    for (int64_t i = 0; i < n; ++i) std::swap(a[i * n + column], a[i * n + swaps[column]]);
  }
  return true;
}

Fault inverse(const TircCall& call) {
  const Tensor& x = call.operands[0];
  const int64_t n = x.shape[x.rank - 1];
  const Work work{extent(x, 0, x.rank - 2), 8 * n * (n + 1), 2 * n * element_count(x),
                  2 * size_bytes(x)};
  return parallel(call, work, [&](int64_t begin, int64_t end, void* scratch) {
    auto* a = static_cast<double*>(scratch);
    return visit_float(x, [&]<class T>(T) -> Fault {
      for (int64_t at = begin * n * n; at < end * n * n; at += n * n) {
        std::copy_n(data<T>(x) + at, n * n, a);
        if (!invert(a, n, reinterpret_cast<int64_t*>(a + n * n)))
          return "a matrix is not invertible";
        std::copy_n(a, n * n, data<T>(call.results[0]) + at);
      }
      return nullptr;
    });
  });
}

}  // namespace
}  // namespace tirc::kernels

TIRC_KERNEL(inverse, tirc::kernels::inverse)
