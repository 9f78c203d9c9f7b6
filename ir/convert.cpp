#include "ir/convert.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>

namespace tirc {
namespace {

struct Bool {
  uint8_t byte;
  explicit operator int64_t() const { return byte != 0 ? 1 : 0; }
};

#ifdef __aarch64__
using NativeHalf = __fp16;  // GCC 12 has no _Float16 there.
#else
using NativeHalf = _Float16;
#endif

struct Half {
  uint16_t bits;
  static Half of(float x) { return std::bit_cast<Half>(static_cast<NativeHalf>(x)); }
  // The library's conversion is several times slower, and whole models are stored in f16.
  explicit operator double() const {
    const uint32_t shifted = (bits & 0x7fffU) << 13;
    const float magnitude = shifted >= 0x0f800000U ? std::bit_cast<float>(shifted | 0x7f800000U)
                                                   : std::bit_cast<float>(shifted) * 0x1p112F;
    return std::bit_cast<float>(std::bit_cast<uint32_t>(magnitude) | (bits & 0x8000U) << 16);
  }
};

struct BrainFloat {
  uint16_t bits;
  static BrainFloat of(float x) {
    const auto wide = std::bit_cast<uint32_t>(x);
    const uint32_t rounded = std::isnan(x) ? wide | 0x400000U : wide + 0x7fffU + (wide >> 16 & 1);
    return {static_cast<uint16_t>(rounded >> 16)};
  }
  explicit operator double() const { return std::bit_cast<float>(uint32_t{bits} << 16); }
};

template <class F>
void visit_stored(DType dtype, F f) {
  // clang-format off
  switch (dtype) {
    case DType::boolean: return f(Bool{});
    case DType::i8: return f(int8_t{});
    case DType::u8: return f(uint8_t{});
    case DType::i16: return f(int16_t{});
    case DType::i32: return f(int32_t{});
    case DType::i64: return f(int64_t{});
    case DType::f16: return f(Half{});
    case DType::bf16: return f(BrainFloat{});
    case DType::f32: return f(float{});
    case DType::f64: return f(double{});
  }
  // clang-format on
}

template <class Integer>
Integer truncated(double x) {
  constexpr Integer lowest = std::numeric_limits<Integer>::lowest();
  constexpr auto limit = -static_cast<double>(lowest);
  return x > -limit && x < limit ? static_cast<Integer>(x) : lowest;
}

template <class To, class Wide>
To narrowed(Wide x) {
  if constexpr (std::is_same_v<To, Bool>) {
    return {x != 0};
  } else if constexpr (std::is_class_v<To>) {
    return To::of(static_cast<float>(x));
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<Wide>) {
    return static_cast<To>(truncated<std::conditional_t<sizeof(To) == 8, int64_t, int32_t>>(x));
  } else {
    return static_cast<To>(x);
  }
}

template <class Wide>
[[gnu::noinline]] void store(const Wide* values, int64_t count, DType to, std::byte* target) {
  visit_stored(to, [&]<class To>(To) {
    std::transform(values, values + count, reinterpret_cast<To*>(target), narrowed<To, Wide>);
  });
}

}  // namespace

// Every value passes exactly through f64 or i64, which takes 30 loops rather than 100.
void convert(DType from, const void* source, DType to, void* target, int64_t count) {
  visit_stored(from, [&]<class From>(From) {
    constexpr bool integral = std::is_integral_v<From> || std::is_same_v<From, Bool>;
    using Wide = std::conditional_t<integral, int64_t, double>;
    constexpr int64_t chunk = 512;
    Wide values[chunk];
    for (int64_t first = 0; first < count; first += chunk) {
      const int64_t n = std::min(chunk, count - first);
      for (int64_t i = 0; i < n; ++i) {
        From x;  // Weights in a mapped file may be unaligned.
        std::memcpy(&x, static_cast<const std::byte*>(source) + (first + i) * sizeof x, sizeof x);
        values[i] = static_cast<Wide>(x);
      }
      store(values, n, to, static_cast<std::byte*>(target) + first * size_bytes(to));
    }
  });
}

Tensor converted(const Tensor& x, DType to) {
  if (x.dtype() == to) return x;
  Tensor result(to, x.shape());
  convert(x.dtype(), x.bytes(), to, result.bytes(), x.element_count());
  return result;
}

}  // namespace tirc
