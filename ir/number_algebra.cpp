#include "ir/number_algebra.h"

#include <cmath>

#include "ir/ops/elementwise.h"

namespace tirc {
namespace {

using Number = Tracker::Number;
using Element = Tracker::Element;

constexpr int64_t max_whole_f32 = 1 << 24;

Element whole(Dim value) { return Number{value}; }
Dim magnitude(Dim a) { return if_negative(a, -a, a); }

Dim truncating_div(Dim a, Dim b) {
  const Dim q = if_negative(a, -floor_div(-a, magnitude(b)), floor_div(a, magnitude(b)));
  return if_negative(b, -q, q);
}

// For a truth of 0 or 1. That of a comparison is looked into, so that the choice is one test.
Dim choose(Dim truth, Dim then, Dim otherwise) {
  if (truth.kind() != Dim::Kind::if_negative || !to_ints(truth.operands().subspan(1))) {
    return if_negative(-truth, then, otherwise);
  }
  const std::span<const Dim> parts = truth.operands();
  return if_negative(parts[0], parts[1] == 0 ? otherwise : then, parts[2] == 0 ? otherwise : then);
}

Dim truth_of(Dim a) {
  return a.lower_bound() >= 0 && a.upper_bound() <= 1 ? a : if_equal(a, 0, 0, 1);
}

Element unary(Unary::Kind kind, DType dtype, const Number& a) {
  if (a.factor != 1) {
    const bool truncates = kind == Unary::floor && a.factor > 0 && a.value.lower_bound() >= 0;
    return truncates ? whole(scale(a.value, a.factor)) : std::nullopt;
  }
  switch (kind) {
    case Unary::negate:
      return Number{-a.value, a.divisor};
    case Unary::abs:
      return Number{magnitude(a.value), a.divisor};
    case Unary::bit_not:
      return whole((dtype == DType::boolean ? 1 : -1) - a.value);
    case Unary::floor:
      return whole(floor_div(a.value, a.divisor));
    case Unary::ceil:
      return whole(ceil_div(a.value, a.divisor));
    case Unary::round_even:
    case Unary::round_away:
      return a.is_whole() ? whole(a.value) : std::nullopt;
    default:
      return std::nullopt;
  }
}

Element logic(Binary::Kind kind, Dim a, Dim b) {
  if (kind == Binary::bit_and) return whole(min(a, b));
  return whole(kind == Binary::bit_or ? max(a, b) : if_equal(a, b, 0, 1));
}

Element binary_of_wholes(Binary::Kind kind, DType dtype, Dim a, Dim b) {
  switch (kind) {
    case Binary::add:
      return whole(a + b);
    case Binary::subtract:
      return whole(a - b);
    case Binary::multiply:
      return whole(a * b);
    case Binary::divide:
      if (!is_float(dtype)) return b == 0 ? std::nullopt : whole(truncating_div(a, b));
      return b.is_constant() && b.value() > 0 ? Element(Number{a, b.value()}) : std::nullopt;
    case Binary::floor_divide:
    case Binary::modulo:
      if (b == 0 || (is_float(dtype) && b.lower_bound() <= 0)) return std::nullopt;
      return whole(kind == Binary::modulo ? floor_mod(a, b) : floor_div(a, b));
    case Binary::maximum:
      return whole(max(a, b));
    case Binary::minimum:
      return whole(min(a, b));
    case Binary::bit_and:
    case Binary::bit_or:
    case Binary::bit_xor:
      return dtype == DType::boolean ? logic(kind, a, b) : std::nullopt;
    case Binary::equal:
      return whole(if_equal(a, b, 1, 0));
    case Binary::not_equal:
      return whole(if_equal(a, b, 0, 1));
    case Binary::less:
      return whole(if_negative(a - b, 1, 0));
    case Binary::less_equal:
      return whole(if_negative(b - a, 0, 1));
    case Binary::greater:
      return whole(if_negative(b - a, 1, 0));
    case Binary::greater_equal:
      return whole(if_negative(a - b, 0, 1));
    default:
      return std::nullopt;
  }
}

// Only the steps that round nothing more than the fraction itself records.
Element fraction_with_whole(Binary::Kind kind, const Number& fraction, Dim other) {
  const bool sums = kind == Binary::add || kind == Binary::subtract;
  const bool scales = kind == Binary::multiply || kind == Binary::divide;
  if ((sums && other == 0) || (scales && other == 1)) return fraction;
  const bool is_exact = (fraction.divisor & (fraction.divisor - 1)) == 0;
  if (kind == Binary::multiply && fraction.value == 1 && is_exact) {
    return Number{other, fraction.divisor, fraction.factor};
  }
  return std::nullopt;
}

Element binary(Binary::Kind kind, DType dtype, const Number& a, const Number& b) {
  if (a.is_whole() && b.is_whole()) return binary_of_wholes(kind, dtype, a.value, b.value);
  if (b.is_whole()) return fraction_with_whole(kind, a, b.value);
  const bool commutes = kind == Binary::add || kind == Binary::multiply;
  return a.is_whole() && commutes ? fraction_with_whole(kind, b, a.value) : std::nullopt;
}

Element cast(DType from, DType to, const Number& a) {
  if (to == DType::boolean) return a.is_whole() ? whole(truth_of(a.value)) : std::nullopt;
  if (is_float(to)) return a.is_whole() || from == to ? Element(a) : std::nullopt;
  if (a.is_whole()) return a;
  return whole(a.factor != 1 ? scale(a.value, a.factor) : truncating_div(a.value, a.divisor));
}

Element select(const Element& condition, const Element& then, const Element& otherwise) {
  if (!condition) return std::nullopt;
  if (condition->value.is_constant()) return condition->value == 0 ? otherwise : then;
  if (!then || !otherwise || !then->is_whole() || !otherwise->is_whole()) return std::nullopt;
  return whole(choose(condition->value, then->value, otherwise->value));
}

}  // namespace

Element number_of(const Tensor& tensor, int64_t flat_index) {
  if (!is_float(tensor.dtype())) return whole(tensor.int_at(flat_index));
  const double real = tensor.real_at(flat_index);
  if (!(std::abs(real) <= max_whole_f32)) return std::nullopt;
  if (real == std::floor(real)) return whole(static_cast<int64_t>(real));
  if (int exponent = 0; std::frexp(real, &exponent) == 0.5 && exponent > -24) {
    return Number{1, int64_t{1} << (1 - exponent)};
  }
  if (tensor.dtype() != DType::f32) return std::nullopt;
  return Number{1, 1, static_cast<float>(real)};
}

bool fits(const Number& number, DType dtype) {
  const int64_t low = number.value.lower_bound();
  const int64_t high = number.value.upper_bound();
  const auto always_within = [&](int64_t from, int64_t to) { return low >= from && high <= to; };
  const auto may_be_within = [&](int64_t from, int64_t to) { return high >= from && low <= to; };
  switch (dtype) {
    case DType::boolean:
    case DType::i64:
      return true;
    case DType::i8:
      return always_within(INT8_MIN, INT8_MAX);
    case DType::u8:
      return always_within(0, UINT8_MAX);
    case DType::i16:
      return always_within(INT16_MIN, INT16_MAX);
    case DType::i32:  // Paddle's own type for shapes: a model whose sizes wrap in it cannot run.
      return may_be_within(INT32_MIN, INT32_MAX);
    case DType::f32:
    case DType::f64:
      // One size is taken to be whole in a float; a product of sizes, with its wider range, is not.
      return always_within(-Dim::max_size * 1024, Dim::max_size * 1024) &&
             may_be_within(-max_whole_f32, max_whole_f32);
    default:
      return false;
  }
}

Element apply(const Op& elementwise, DType dtype, const Tracker::Elements& operands) {
  if (elementwise.as<Select>()) return select(operands[0], operands[1], operands[2]);
  for (const Element& operand : operands) {
    if (!operand) return std::nullopt;
  }
  if (const auto* op = elementwise.as<Unary>()) return unary(op->kind, dtype, *operands[0]);
  if (const auto* op = elementwise.as<Cast>()) return cast(dtype, op->to, *operands[0]);
  if (const auto* op = elementwise.as<Binary>()) {
    return binary(op->kind, dtype, *operands[0], *operands[1]);
  }
  return std::nullopt;
}

}  // namespace tirc
