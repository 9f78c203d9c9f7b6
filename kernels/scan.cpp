#include <algorithm>
#include <cmath>

#include "kernels/support.h"

namespace tirc::kernels {
namespace {

// Each is one line's state: `start` takes its first element, and `add` each later one.
template <class T>
struct Product {
  T value;
  void start(T x) { value = x; }
  void add(T x, int64_t) { value *= x; }
};

// The sum is kept relative to the peak so far, so no element waits for the logarithm before it.
template <class T>
struct LogSumExp {
  T value;
  T peak;
  double sum;
  void start(T x) { value = peak = x, sum = 1; }
  void add(T x, int64_t) {
    const T ratio = x == peak ? 1 : std::exp(-std::abs(x - peak));
    sum = x > peak ? sum * ratio + 1 : sum + ratio;
    peak = x > peak ? x : peak;
    value = peak + std::log(static_cast<T>(sum));
  }
};

template <class T, bool is_max>
struct Extreme {
  T value;
  int64_t position;
  void start(T x) { value = x, position = 0; }
  void add(T x, int64_t i) {
    if (std::isnan(x) || (is_max ? x >= value : x <= value)) value = x, position = i;
  }
};

constexpr int64_t most_adjacent = 64;

// Scans `width` adjacent lines together, from the element `at`.
template <class T, class State>
[[gnu::always_inline]] inline void scan_lines(const TircCall& call, Around around, int64_t at,
                                              int64_t width, State* states) {
  const T* x = data<T>(call.operands[0]);
  T* values = data<T>(call.results[0]);
  int64_t* positions = data<int64_t>(call.results[call.result_count - 1]);
  for (int64_t i = 0; i < around.size; ++i, at += around.inner) {
    for (int64_t j = 0; j < width; ++j) {
      i == 0 ? states[j].start(x[at + j]) : states[j].add(x[at + j], i);
      values[at + j] = states[j].value;
      if constexpr (requires { states->position; }) positions[at + j] = states[j].position;
    }
  }
}

template <class T, class State>
Fault scan_with(const TircCall& call) {
  const Tensor& x = call.operands[0];
  const Around around(x, call.attrs[1].integer);
  const int64_t blocks = ceil_div(around.inner, most_adjacent);
  const Work work{around.outer * blocks, 0, 30 * element_count(x), 2 * size_bytes(x)};
  return parallel(call, work, [&](int64_t begin, int64_t end, void*) {
    for (int64_t unit = begin; unit < end; ++unit) {
      const int64_t first = unit % blocks * most_adjacent;
      const int64_t at = unit / blocks * around.size * around.inner + first;
      if (around.inner == 1) {
        State in_registers;
        scan_lines<T>(call, around, at, 1, &in_registers);
      } else {
        State states[most_adjacent];
        scan_lines<T>(call, around, at, std::min(most_adjacent, around.inner - first), states);
      }
    }
  });
}

Fault scan(const TircCall& call) {
  enum Kind { product, log_sum_exp, max, min };
  const int64_t kind = call.attrs[0].integer;
  if (kind == log_sum_exp) {
    return visit_float(call.operands[0],
                       [&]<class T>(T) { return scan_with<T, LogSumExp<T>>(call); });
  }
  return visit_number(call.operands[0], [&]<class T>(T) {
    return kind == product ? scan_with<T, Product<T>>(call)
           : kind == max   ? scan_with<T, Extreme<T, true>>(call)
                           : scan_with<T, Extreme<T, false>>(call);
  });
}

}  // namespace
}  // namespace tirc::kernels

TIRC_KERNEL(scan, tirc::kernels::scan)
