#include <algorithm>
#include <functional>
#include <limits>

#include "kernels/support.h"

namespace tirc::kernels {
namespace {

constexpr int64_t block = 64;

// Few blocks hold a new best, and a vector test passes over the others.
template <class T, class Beats>
int64_t search_line(const T* x, int64_t size, T best, Beats beats) {
  int64_t position = 0;
  for (int64_t first = 0; first < size; first += block) {
    if (first + block <= size) {
      int32_t better = 0;
#pragma GCC unroll 1
      for (int64_t i = 0; i < block; ++i) better += beats(x[first + i], best) ? 1 : 0;
      if (better == 0) continue;
    }
    for (int64_t i = first; i < std::min(first + block, size); ++i) {
      position = beats(x[i], best) ? i : position;
      best = beats(x[i], best) ? x[i] : best;
    }
  }
  return position;
}

// Up to a block of adjacent lines at once.
template <class T, class Beats>
void search_columns(const T* x, const Around& around, int64_t count, T worst, Beats beats,
                    int64_t* __restrict positions) {
  T best[block];
  std::fill_n(best, count, worst);
  std::fill_n(positions, count, 0);
  for (int64_t i = 0; i < around.size; ++i, x += around.inner) {
    for (int64_t j = 0; j < count; ++j) {
      const bool better = beats(x[j], best[j]);
      positions[j] ^= (positions[j] ^ i) & -int64_t{better};
      best[j] = better ? x[j] : best[j];
    }
  }
}

template <class T, class Beats>
Fault search(const TircCall& call, T worst, Beats beats) {
  const Tensor& x = call.operands[0];
  const Around around(x, call.attrs[1].integer);
  const int64_t blocks = ceil_div(around.inner, block);
  const Work work{
      .units = around.outer * blocks, .flops = element_count(x), .bytes = size_bytes(x)};
  return parallel(call, work, [&](int64_t begin, int64_t end, void*) {
    for (int64_t unit = begin; unit < end; ++unit) {
      const int64_t outer = unit / blocks;
      const int64_t column = unit % blocks * block;
      const T* from = data<T>(x) + outer * around.size * around.inner + column;
      int64_t* to = data<int64_t>(call.results[0]) + outer * around.inner + column;
      if (around.inner == 1) {
        *to = search_line(from, around.size, worst, beats);
      } else {
        search_columns(from, around, std::min(block, around.inner - column), worst, beats, to);
      }
    }
  });
}

Fault arg_reduce(const TircCall& call) {
  return visit_number(call.operands[0], [&]<class T>(T) {
    const bool largest = call.attrs[0].integer == 0;
    return largest ? search(call, std::numeric_limits<T>::lowest(), std::greater<T>{})
                   : search(call, std::numeric_limits<T>::max(), std::less<T>{});
  });
}

}  // namespace
}  // namespace tirc::kernels

TIRC_KERNEL(arg_reduce, tirc::kernels::arg_reduce)
