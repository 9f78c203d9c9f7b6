#include "lowering/emit/math.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <stdexcept>

namespace tirc::lowering {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
// ln 2 in two parts, the first short enough that its multiples are exact.
constexpr double ln2_high = 0.693359375;
constexpr double ln2_low = std::numbers::ln2 - ln2_high;

// The coefficients, lowest first, are minimax fits with a relative error of 1e-7 or less.
Val polynomial(Val x, std::initializer_list<double> coefficients) {
  auto coefficient = std::rbegin(coefficients);
  Val sum = *coefficient;
  while (++coefficient != std::rend(coefficients)) sum = multiply_add(sum, x, *coefficient);
  return sum;
}

Val clamp_keeping_nan(Val x, double lowest, double highest) { return min(highest, max(lowest, x)); }
Val is_nan(Val x) { return x != x; }  // NOLINT(misc-redundant-expression)

// e^x as fraction * 2^exponent.
struct Exponential {
  Val fraction;
  Val exponent;
};

Exponential split_exponential(Val x) {
  // Adding this leaves the nearest integer in the low bits.
  constexpr double rounder = 0x1.8p23;
  const Val shifted = multiply_add(x, std::numbers::log2e, rounder);
  const Val n = shifted - rounder;
  const Val r = multiply_add(n, -ln2_low, multiply_add(n, -ln2_high, x));
  return {polynomial(r, {1, 1, 0.499992316, 0.166671146, 0.0418901471, 0.00831252146}),
          shifted.bits_as(DType::i32)};
}

Val power_of_two(Val exponent) { return ((exponent + 127) << 23).bits_as(DType::f32); }

Val exp_f32(Val x) {
  const auto [fraction, biased] = split_exponential(clamp_keeping_nan(x, -104, 89));
  // In two halves, so that the result overflows and underflows where it should.
  const Val exponent = biased - 0x4b400000;
  const Val half = exponent >> 1;
  return fraction * power_of_two(half) * power_of_two(exponent - half);
}

Val sigmoid_f32(Val x) {
  const auto [fraction, exponent] = split_exponential(clamp_keeping_nan(-x, -87, 88.3));
  return 1.0 / multiply_add(fraction, power_of_two(exponent), 1.0);
}

// x P(x²) / Q(x²), and exactly ±1 from `limit` on.
Val saturating(Val x, double limit, std::initializer_list<double> p,
               std::initializer_list<double> q) {
  const Val square = x * x;
  return select(square >= limit * limit, intrinsic("copysign", {1.0, x}),
                x * polynomial(square, p) / polynomial(square, q));
}

Val erf_f32(Val x) {
  return saturating(
      x, 3.92,
      {1.12837915, 0.190407086, 0.0527488098, 0.00376564485, 0.000284883581, 2.05008546e-6},
      {1, 0.502076627, 0.114109372, 0.0149692722, 0.00116254271, 3.80917411e-5});
}

Val tanh_f32(Val x) {
  return clamp_keeping_nan(
      saturating(x, 9.02, {1, 0.13379719, 0.00349403574, 2.05834995e-5, 1.33190948e-8},
                 {1, 0.467130342, 0.0258710778, 0.000328309472, 7.76202932e-7}),
      -1, 1);
}

// With x = m 2^e and m within a factor √2 of 1, ln m = 2 atanh((m - 1) / (m + 1)).
Val log_f32(Val x) {
  constexpr int root_half_bits = 0x3f3504f3;
  const Val bits = x.bits_as(DType::i32);
  const Val exponent = (bits - root_half_bits) >> 23;
  const Val m = (bits - (exponent << 23)).bits_as(DType::f32);
  const Val s = (m - 1.0) / (m + 1.0);
  const Val e = exponent.to(DType::f32);
  const Val series = s * polynomial(s * s, {2, 0.666667765, 0.39977527, 0.29872155});
  const Val result = multiply_add(e, ln2_high, multiply_add(e, ln2_low, series));
  const Val special =
      select(x == 0.0, x.code().constant(DType::f32, -infinity), select(x < 0.0, std::nan(""), x));
  return select((x > 0.0) & (x < infinity), result, special);
}

// Where truncation rounded up, a floored quotient is 1 less and its remainder a divisor more.
Val rounded_up(Val remainder, Val divisor) {
  return (remainder != 0) & ((remainder < 0) ^ (divisor < 0));
}

Val truncated_quotient(Val a, Val b) {
  if (a.dtype() == DType::u8) return a / b;
  // The lowest value over -1 would trap.
  const Val negates = b == -1;
  return select(negates, -a, a / select(negates, 1, b));
}

Val integer_division(Binary::Kind kind, Val a, Val b) {
  Code& code = a.code();
  code.return_if(any(b == 0), [&] { return code.string_address("an integer is divided by zero"); });
  const Val quotient = truncated_quotient(a, b);
  if (kind == Binary::divide) return quotient;
  const Val remainder = a - quotient * b;
  const Val over = rounded_up(remainder, b);
  return kind == Binary::modulo ? select(over, remainder + b, remainder)
                                : select(over, quotient - 1, quotient);
}

Val real_division(Binary::Kind kind, Val a, Val b) {
  if (kind == Binary::divide) return a / b;
  if (kind == Binary::floor_divide) return intrinsic("floor", {a / b});
  const Val remainder = libm("fmod", {a, b});
  return select(rounded_up(remainder, b), remainder + b, remainder);
}

Val real_to_integer(Val x, DType to) {
  const DType wide = to == DType::i64 ? to : DType::i32;
  const double limit = wide == DType::i64 ? 0x1p63 : 0x1p31;
  return select((x >= -limit) & (x < limit), x, -limit).to(wide).to(to);
}

// The 16-bit floats are converted by hand: LLVM would call a library for them on older CPUs.
Val widened(Val x) {
  const Val bits = x.bits_as(DType::i16).to(DType::i32);
  if (x.dtype() == DType::bf16) return (bits << 16).bits_as(DType::f32);
  const Val magnitude = bits & 0x7fff;
  const Val normal =
      (magnitude << 13) + (select(magnitude >= 0x7c00, 224, 112).to(DType::i32) << 23);
  const Val subnormal = (magnitude.to(DType::f32) * 0x1p-24).bits_as(DType::i32);
  return (select(magnitude < 0x400, subnormal, normal) | ((bits & 0x8000) << 16))
      .bits_as(DType::f32);
}

Val narrowed(Val x, DType to) {
  const Val bits = x.bits_as(DType::i32);
  const auto rounded = [](Val value, int dropped) {
    return (value + ((1 << (dropped - 1)) - 1) + ((value >> dropped) & 1)) >> dropped;
  };
  Val result;
  if (to == DType::bf16) {
    result = select(is_nan(x), (bits >> 16) | 0x40, rounded(bits, 16));
  } else {
    const Val magnitude = intrinsic("fabs", {x});
    const Val normal = rounded(magnitude.bits_as(DType::i32) - (112 << 23), 13);
    const Val subnormal = (magnitude + 0.5).bits_as(DType::i32) - 0x3f000000;
    result = select(magnitude >= 65520.0, 0x7c00, select(magnitude < 0x1p-14, subnormal, normal));
    result = select(is_nan(x), 0x7e00, result) | ((bits >> 16) & 0x8000);
  }
  return result.to(DType::i16).bits_as(to);
}

Val floor_quotient(Dim dim, Val a, Val b) {
  const Dim divisor = dim.operands()[1];
  if (divisor.is_constant() && dim.operands()[0].lower_bound() >= 0) return unsigned_quotient(a, b);
  if (divisor.is_constant()) {
    // For a negative a, ~a is -a - 1, and the floored quotient is ~(~a / b).
    const Val sign = a >> 63;
    return unsigned_quotient(a ^ sign, b) ^ sign;
  }
  if (dim.operands()[0].lower_bound() >= 0 && divisor.lower_bound() >= 0)
    return select(b == 0, 0, unsigned_quotient(a, max(b, 1)));
  const Val safe = select(b == 0, 1, b);
  const Val quotient = truncated_quotient(a, safe);
  return select(b == 0, 0, select(rounded_up(a - quotient * safe, safe), quotient - 1, quotient));
}

}  // namespace

Val apply(Unary::Kind kind, Val x) {
  const bool single = x.dtype() == DType::f32;
  switch (kind) {
    case Unary::negate:
      return -x;
    case Unary::abs:
      return is_float(x.dtype()) ? intrinsic("fabs", {x}) : select(x < 0, -x, x);
    case Unary::bit_not:
      return ~x;
    case Unary::floor:
    case Unary::ceil:
    case Unary::sqrt:
      return intrinsic(Unary{kind}.name(), {x});
    case Unary::round_even:
      return intrinsic("roundeven", {x});
    case Unary::round_away:
      return intrinsic("round", {x});
    case Unary::sigmoid:
      return single ? sigmoid_f32(x) : 1.0 / (1.0 + libm("exp", {-x}));
    default:
      break;
  }
  if (single && kind == Unary::exp) return exp_f32(x);
  if (single && kind == Unary::log) return log_f32(x);
  if (single && kind == Unary::erf) return erf_f32(x);
  if (single && kind == Unary::tanh) return tanh_f32(x);
  return libm(Unary{kind}.name(), {x});
}

bool is_vectorised(Unary::Kind kind, DType dtype) {
  constexpr std::array instructions{Unary::negate,     Unary::abs,  Unary::bit_not,
                                    Unary::floor,      Unary::ceil, Unary::round_even,
                                    Unary::round_away, Unary::sqrt};
  constexpr std::array polynomials{Unary::exp, Unary::log, Unary::erf, Unary::tanh, Unary::sigmoid};
  return std::ranges::count(instructions, kind) != 0 ||
         (dtype == DType::f32 && std::ranges::count(polynomials, kind) != 0);
}

Val decay(Val x) {
  if (x.dtype() != DType::f32) return libm("exp", {x});
  const auto [fraction, exponent] = split_exponential(x);
  return fraction * power_of_two(exponent);
}

Val apply(Binary::Kind kind, Val a, Val b) {
  const bool real = is_float(a.dtype());
  switch (kind) {
    case Binary::add:
      return a + b;
    case Binary::subtract:
      return a - b;
    case Binary::multiply:
      return a * b;
    case Binary::divide:
    case Binary::floor_divide:
    case Binary::modulo:
      return real ? real_division(kind, a, b) : integer_division(kind, a, b);
    case Binary::power:
      if (real) return libm("pow", {a, b});
      return convert(intrinsic("roundeven", {libm("pow", {a.to(DType::f64), b.to(DType::f64)})}),
                     DType::i64)
          .to(a.dtype());
    case Binary::maximum:
      return max(a, b);
    case Binary::minimum:
      return min(a, b);
    case Binary::atan2:
      return libm("atan2", {a, b});
    case Binary::bit_and:
      return a & b;
    case Binary::bit_or:
      return a | b;
    case Binary::bit_xor:
      return a ^ b;
    case Binary::equal:
      return a == b;
    case Binary::not_equal:
      return a != b;
    case Binary::less:
      return a < b;
    case Binary::less_equal:
      return a <= b;
    case Binary::greater:
      return a > b;
    case Binary::greater_equal:
      return a >= b;
  }
  throw std::logic_error("unknown binary op");
}

Val apply(Combine combine, Val total, Val x) {
  if (combine == Combine::sum) return total + x;
  if (combine == Combine::product) return total * x;
  const Val extreme = combine == Combine::min ? min(x, total) : max(x, total);
  if (combine == Combine::max_of_numbers || !is_float(x.dtype())) return extreme;
  return select(is_nan(x), x, extreme);
}

Val convert(Val x, DType to) {
  const auto is_half = [](DType dtype) { return dtype == DType::f16 || dtype == DType::bf16; };
  if (is_half(x.dtype())) return convert(widened(x), to);
  if (is_half(to)) return narrowed(x.to(DType::f32), to);
  return is_float(x.dtype()) && is_integer(to) ? real_to_integer(x, to) : x.to(to);
}

Val dim_step(Dim dim, const Vals& operands) {
  Val result = operands[0];
  const std::span<const Val> others = std::span(operands).subspan(1);
  switch (dim.kind()) {
    case Dim::Kind::sum:
      result = result.code().constant(DType::i64, dim.value());
      for (size_t i = 0; i < operands.size(); ++i) {
        const int64_t coefficient = dim.coefficients()[i];
        const Val term = coefficient == 1 ? operands[i] : operands[i] * coefficient;
        result = result.constant() == 0 ? term : result + term;
      }
      return result;
    case Dim::Kind::product:
      for (const Val& factor : others) result = result * factor;
      return result;
    case Dim::Kind::floor_div:
      return floor_quotient(dim, operands[0], operands[1]);
    case Dim::Kind::min:
      return min(operands[0], operands[1]);
    case Dim::Kind::max:
      return max(operands[0], operands[1]);
    case Dim::Kind::broadcast:
      for (const Val& size : others) result = select(result == 1, size, result);
      return result;
    case Dim::Kind::if_negative:
      return select(operands[0] < 0, operands[1], operands[2]);
    default:
      return convert(operands[0].to(DType::f32) * static_cast<double>(dim.factor()), DType::i64);
  }
}

}  // namespace tirc::lowering
