// Copies of runs of bytes, in the widest vectors of the ISA level being built. Sources and targets
// never overlap, and no byte outside a run is read or written.
#pragma once

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace tirc::kernels {
// Each ISA level keeps its own code.
namespace {

#if defined(__AVX512F__)
using Vector = __m512i;
inline void stream(char* to, Vector v) { _mm512_stream_si512(reinterpret_cast<Vector*>(to), v); }
#elif defined(__AVX2__)
using Vector = __m256i;
inline void stream(char* to, Vector v) { _mm256_stream_si256(reinterpret_cast<Vector*>(to), v); }
#elif defined(__x86_64__)
using Vector = __m128i;
inline void stream(char* to, Vector v) { _mm_stream_si128(reinterpret_cast<Vector*>(to), v); }
#else
// ARM cores notice by themselves when whole lines are written, and then bypass the cache.
using Vector [[gnu::vector_size(16)]] = char;
inline void stream(char* to, Vector v) { std::memcpy(to, &v, sizeof v); }
#endif

inline void finish_streaming() {
#ifdef __x86_64__
  _mm_sfence();
#endif
}

constexpr int64_t vector_bytes = sizeof(Vector);
constexpr int64_t turn_bytes = 4 * vector_bytes;  // What a long copy moves at a time.
constexpr int64_t line_bytes = 64;

// A plain memcpy of a constant size would use vectors of 16 bytes only.
template <int64_t bytes>
inline void move(char* __restrict to, const char* __restrict from) {
  if constexpr (bytes > vector_bytes) {
    move<bytes / 2>(to, from);
    move<bytes / 2>(to + bytes / 2, from + bytes / 2);
  } else {
    typedef char Chunk __attribute__((vector_size(bytes), aligned(1), may_alias));
    *reinterpret_cast<Chunk*>(to) = *reinterpret_cast<const Chunk*>(from);
  }
}

inline int64_t bytes_to_boundary(const char* address, int64_t alignment) {
  return static_cast<int64_t>(-reinterpret_cast<uintptr_t>(address) & (alignment - 1));
}

// Of at least one turn. The stores in the middle are aligned, and the ends overlap them.
inline void copy_long(char* to, const char* from, int64_t bytes) {
  const char* end = from + bytes;
  char* to_end = to + bytes;
  if (((reinterpret_cast<uintptr_t>(to) | bytes) & (vector_bytes - 1)) == 0) [[likely]] {
    do {
      move<turn_bytes>(to, from);
      to += turn_bytes;
      from += turn_bytes;
    } while (from < end - turn_bytes);
    return move<turn_bytes>(to_end - turn_bytes, end - turn_bytes);
  }
  move<vector_bytes>(to, from);
  int64_t at = bytes_to_boundary(to + 1, vector_bytes) + 1;
  for (; at + turn_bytes <= bytes; at += turn_bytes) move<turn_bytes>(to + at, from + at);
  for (; at + vector_bytes < bytes; at += vector_bytes) move<vector_bytes>(to + at, from + at);
  move<vector_bytes>(to_end - vector_bytes, end - vector_bytes);
}

// Writes whole cache lines past the cache, which saves reading them. Follow with finish_streaming.
inline void copy_streaming(char* to, const char* from, int64_t bytes) {
  int64_t at = std::min(bytes, bytes_to_boundary(to, line_bytes));
  std::memcpy(to, from, at);
  for (; at + line_bytes <= bytes; at += line_bytes) {
    for (int64_t i = 0; i < line_bytes; i += vector_bytes) {
      Vector v;
      std::memcpy(&v, from + at + i, sizeof v);
      stream(to + at + i, v);
    }
  }
  std::memcpy(to + at, from + at, bytes - at);
}

// Spreads `count` adjacent runs of `bytes` so that they are `stride` apart. A short run is one
// move, or two that overlap, chosen once for all the runs.
template <int64_t width = 2 * vector_bytes>
inline void spread_short(char* to, int64_t stride, const char* from, int64_t bytes, int64_t count) {
  if (bytes == width) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; ++i) move<width>(to + i * stride, from + i * width);
  } else if (bytes > width) {
#pragma GCC unroll 2
    for (; count > 0; --count, to += stride, from += bytes) {
      move<width>(to, from);
      move<width>(to + bytes - width, from + bytes - width);
    }
  } else if constexpr (width > 1) {
    spread_short<width / 2>(to, stride, from, bytes, count);
  }
}

inline void copy_run(char* to, const char* from, int64_t bytes) {
  // The library knows which processors are faster with `rep movsb`, which is slow to start.
  constexpr int64_t library_bytes = 32 << 10;
  if (bytes >= turn_bytes && bytes < library_bytes) [[likely]]
    return copy_long(to, from, bytes);
  std::memcpy(to, from, bytes);
}

inline void spread(char* to, int64_t stride, const char* from, int64_t bytes, int64_t count) {
  if (bytes <= turn_bytes) return spread_short(to, stride, from, bytes, count);
  for (; count > 0; --count, to += stride, from += bytes) copy_long(to, from, bytes);
}

}  // namespace
}  // namespace tirc::kernels
