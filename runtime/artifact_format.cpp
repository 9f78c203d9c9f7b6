#include "runtime/artifact_format.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "runtime/system/calls.h"
#ifdef _WIN32
#include "runtime/system/windows_libc.h"
#endif

namespace tirc::artifact_format {
namespace {

struct Import {
  std::string_view name;
  void* address;
};

// The types choose the C function among the overloads that C++ adds.
template <class T>
using Unary = T(T);
template <class T>
using Binary = T(T, T);
template <class T>
using Ternary = T(T, T, T);
template <class T>
using Scale = T(T, int);
template <class T>
using Split = T(T, int*);
template <class T>
using SplitWhole = T(T, T*);
template <class T>
using SinCos = void(T, T*, T*);
template <class T>
using ToInt = int(T);
template <class T>
using ToLong = int64_t(T);
template <class T>
using ToLongLong = long long(T);

// Windows and old versions of glibc lack it. The remainder is exact, and takes the even quotient.
double roundeven(double x) { return isfinite(x) ? copysign(x - remainder(x, 1.0), x) : x; }
float roundevenf(float x) { return static_cast<float>(roundeven(static_cast<double>(x))); }

template <class Result, class... Args>
auto without_noexcept(Result (*function)(Args...)) -> decltype(function);

}  // namespace

uint64_t checksum(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

// clang-format off
#define IMPORT(Type, name) {#name, reinterpret_cast<void*>(runtime::for_artifact<Type*, &name>())}
#define LIBC(name) IMPORT(std::remove_pointer_t<decltype(without_noexcept(&name))>, name)
#define LIBM(Type, name) IMPORT(Type<double>, name), IMPORT(Type<float>, name##f)

void* find_import(std::string_view name) {
  const Import imports[] = {
    LIBC(memcpy), LIBC(memmove), LIBC(memset), LIBC(memcmp), LIBC(bcmp), LIBC(strlen), LIBC(abort),
    LIBC(malloc), LIBC(calloc), LIBC(realloc), LIBC(aligned_alloc), LIBC(free),
    LIBM(Unary, floor), LIBM(Unary, ceil), LIBM(Unary, trunc), LIBM(Unary, round),
    LIBM(Unary, roundeven), LIBM(Unary, rint), LIBM(Unary, nearbyint), LIBM(Unary, fabs),
    LIBM(ToLong, lrint), LIBM(ToLong, lround), LIBM(ToLongLong, llrint), LIBM(ToLongLong, llround),
    LIBM(Unary, sqrt), LIBM(Unary, cbrt), LIBM(Binary, hypot), LIBM(Binary, pow),
    LIBM(Unary, exp), LIBM(Unary, exp2), LIBM(Unary, exp10), LIBM(Unary, expm1),
    LIBM(Unary, log), LIBM(Unary, log2), LIBM(Unary, log10), LIBM(Unary, log1p),
    LIBM(Unary, logb), LIBM(ToInt, ilogb),
    LIBM(Unary, sin), LIBM(Unary, cos), LIBM(Unary, tan), LIBM(SinCos, sincos),
    LIBM(Unary, asin), LIBM(Unary, acos), LIBM(Unary, atan), LIBM(Binary, atan2),
    LIBM(Unary, sinh), LIBM(Unary, cosh), LIBM(Unary, tanh),
    LIBM(Unary, asinh), LIBM(Unary, acosh), LIBM(Unary, atanh),
    LIBM(Unary, erf), LIBM(Unary, erfc), LIBM(Unary, tgamma), LIBM(Unary, lgamma),
    IMPORT(Split<double>, lgamma_r), IMPORT(Split<float>, lgammaf_r),
    LIBM(Binary, fmod), LIBM(Binary, remainder), LIBM(Binary, fmin), LIBM(Binary, fmax),
    LIBM(Binary, fdim), LIBM(Binary, copysign), LIBM(Binary, nextafter), LIBM(Ternary, fma),
    LIBM(Scale, ldexp), LIBM(Scale, scalbn), LIBM(Split, frexp), LIBM(SplitWhole, modf),
  };
  // clang-format on
  for (const Import& candidate : imports)
    if (candidate.name == name) return candidate.address;
  return nullptr;
}

int host_isa_level() {
  for (const int level : {aarch64_level, 4, 3, 2})
    if (host_runs(level)) return level;
  return 1;
}

std::string isa_name(int level) {
  if (level == v3_vnni_level) return "x86-64-v3-vnni";
  if (level == v4_vnni_level) return "x86-64-v4-vnni";
  if (level == aarch64_level) return "aarch64";
  if (level == aarch64_dotprod_level) return "aarch64-dotprod";
  return level < 2 ? "x86-64" : "x86-64-v" + std::to_string(level);
}

}  // namespace tirc::artifact_format
