// Measures what bounds every kernel on this machine, on one core: the float32 FMA peak, and the
// bandwidth of reading and of copying at each level of the memory hierarchy.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstring>
#include <limits>
#include <tuple>
#include <vector>

namespace {

#if defined(__AVX512F__)
constexpr int vector_bytes = 64;
#elif defined(__AVX__)
constexpr int vector_bytes = 32;
#else
constexpr int vector_bytes = 16;
#endif
using Vector [[gnu::vector_size(vector_bytes)]] = float;

// Makes the compiler compute the value, and forget what it is.
void keep(Vector& value) { asm volatile("" : "+v"(value)); }

// Other processes only ever slow a trial, so the fastest is the truest.
template <class Work>
double fastest_seconds(int trials, Work work) {
  double best = std::numeric_limits<double>::infinity();
  for (int trial = 0; trial < trials; ++trial) {
    const auto start = std::chrono::steady_clock::now();
    work();
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    best = std::min(best, took.count());
  }
  return best;
}

// Independent chains of FMAs. They are arguments, as an array would not stay in registers.
template <class... Vectors>
[[gnu::noipa]] Vector run_chains(int steps, Vector factor, Vectors... chains) {
  for (int step = 0; step < steps; ++step) ((chains = chains * factor + factor), ...);
  return (chains + ...);
}

double fma_gflops() {
  constexpr int chains = 12;  // Enough to hide the latency, and few enough for 16 registers.
  constexpr int steps = 500'000;
  const double seconds = fastest_seconds(200, [] {
    std::apply([](auto... zeros) { run_chains(steps, Vector{}, zeros...); },
               std::array<Vector, chains>{});
  });
  return 2.0 * chains * steps * (vector_bytes / 4.0) / seconds / 1e9;
}

void read_all(const std::vector<Vector>& data) {
#pragma GCC unroll 8
  for (Vector value : data) keep(value);
}

void copy_first_half_to_second(std::vector<Vector>& data) {
  const size_t half = data.size() / 2;
  std::memcpy(data.data() + half, data.data(), half * sizeof(Vector));
  asm volatile("" : : "r"(data.data()) : "memory");
}

// Counts bytes read plus bytes written, so both kinds of pass move the whole working set.
template <class Pass>
double gigabytes_per_second(size_t size_bytes, Pass pass) {
  std::vector<Vector> data(size_bytes / sizeof(Vector));
  const size_t passes = std::max<size_t>(1, (64 << 20) / size_bytes);
  const double seconds = fastest_seconds(10, [&] {
    for (size_t i = 0; i < passes; ++i) pass(data);
  });
  return static_cast<double>(passes * size_bytes) / seconds / 1e9;
}

}  // namespace

// With any argument, it measures only the peak.
int main(int argc, char**) {
  fmt::print("FMA peak: {:.1f} GFLOP/s with {}-bit vectors\n", fma_gflops(), vector_bytes * 8);
  if (argc > 1) return 0;
  fmt::print("{:>12} {:>10} {:>10}\n", "working set", "read GB/s", "copy GB/s");
  for (const size_t kilobytes : {16, 256, 4 << 10, 512 << 10}) {
    fmt::print("{:>9} KB {:>10.1f} {:>10.1f}\n", kilobytes,
               gigabytes_per_second(kilobytes << 10, read_all),
               gigabytes_per_second(kilobytes << 10, copy_first_half_to_second));
  }
}
