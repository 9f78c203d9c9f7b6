// The functions of glibc that an artifact may import and that Windows lacks or defines otherwise.
// Within their namespace they hide those of the C library.
#pragma once

#include <malloc.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

#include <algorithm>

namespace tirc::artifact_format {

// Windows frees aligned blocks with a function of their own, so all are aligned ones.
inline void* aligned_alloc(size_t alignment, size_t bytes) {
  return _aligned_malloc(bytes, std::max<size_t>(alignment, 16));
}
inline void* malloc(size_t bytes) { return aligned_alloc(16, bytes); }
inline void* realloc(void* block, size_t bytes) { return _aligned_realloc(block, bytes, 16); }
inline void free(void* block) { _aligned_free(block); }
inline void* calloc(size_t count, size_t size) {
  size_t bytes = 0;
  void* block = __builtin_mul_overflow(count, size, &bytes) ? nullptr : malloc(bytes);
  return block != nullptr ? memset(block, 0, bytes) : nullptr;
}
inline int bcmp(const void* a, const void* b, size_t bytes) { return memcmp(a, b, bytes); }

// Linux's long has 64 bits.
inline int64_t lrint(double x) { return llrint(x); }
inline int64_t lrintf(float x) { return llrintf(x); }
inline int64_t lround(double x) { return llround(x); }
inline int64_t lroundf(float x) { return llroundf(x); }

inline double exp10(double x) { return pow(10.0, x); }
inline float exp10f(float x) { return static_cast<float>(exp10(x)); }

inline double lgamma_r(double x, int* sign) {
  *sign = x < 0 && fmod(floor(x), 2.0) != 0 ? -1 : 1;
  return lgamma(x);
}
inline float lgammaf_r(float x, int* sign) { return static_cast<float>(lgamma_r(x, sign)); }

}  // namespace tirc::artifact_format
