#include <cmath>
#include <limits>

#include "frontend_paddle/ops/families.h"
#include "frontend_paddle/ops/formula.h"

namespace tirc::paddle {
namespace {

constexpr auto one_operand = "X -> Out";
constexpr auto two_operands = "X Y -> Out";
constexpr double infinity = std::numeric_limits<double>::infinity();

// Paddle 3 computes a real function of integers in float32.
Expr real_input(Call& op, std::string_view name = "x") {
  const Expr x = op.input(name);
  return is_float(x.dtype()) ? x : cast(x, DType::f32);
}

Converter real_function(std::string_view name, Unary::Kind kind) {
  return {name, name, one_operand, [kind](Call& op) { return unary(kind, real_input(op)); }};
}

// Paddle's float32 kernel takes eight elements at a time through the reciprocal root, which turns
// infinity into NaN. Only those left over at the end get the true root.
Expr convert_sqrt(Call& op) {
  const Expr x = real_input(op);
  constexpr int64_t lanes = 8;
  const Dim count = x.element_count(), in_vectors = floor_div(count, lanes) * lanes;
  if (x.dtype() != DType::f32 || in_vectors == 0) return sqrt(x);
  const Expr lost = x - x;
  if (in_vectors == count) return sqrt(x) + lost;
  return sqrt(x) + select(reshape(iota(x, count), x.shape()) < dim_value(x, in_vectors), lost, 0);
}

Expr rounded(Unary::Kind kind, Expr x) { return is_float(x.dtype()) ? unary(kind, x) : x; }

Expr convert_round(Call& op) {
  const auto kind = op.is_legacy() ? Unary::round_away : Unary::round_even;
  const int64_t decimals = op.integer("decimals", 0);
  const Expr x = op.input();
  if (decimals == 0 || !is_float(x.dtype())) return rounded(kind, x);
  const double unit = std::pow(10.0, std::abs(static_cast<double>(decimals)));
  return decimals > 0 ? unary(kind, x * unit) / unit : unary(kind, x / unit) * unit;
}

Expr truncated(Expr x) {
  return is_float(x.dtype()) ? select(x < 0, unary(Unary::ceil, x), unary(Unary::floor, x)) : x;
}

Expr convert_sign(Call& op) {
  const Expr x = op.input();
  return select(x > 0, 1, select(x < 0, -1, abs(x)));  // abs(x) is 0 or NaN.
}

// A float beats an integer; among equals in that, a tensor beats a scalar, then the wider wins.
DType promoted(Expr x, Expr y) {
  const auto standing = [](Expr e) {
    return std::tuple(is_float(e.dtype()), e.dtype() != DType::boolean, e.rank() > 0, e.dtype());
  };
  return standing(x) < standing(y) ? y.dtype() : x.dtype();
}

// The legacy `axis` is where the lower rank's first axis meets the other's.
Expr aligned(Expr x, int64_t rank, int64_t axis) {
  if (x.rank() >= rank || axis == -1) return x;
  if (axis < 0) axis += rank - x.rank() + 1;
  if (axis < 0 || axis > rank) throw invalid("axis {} is out of range for rank {}", axis, rank);
  Dims shape = x.shape();
  while (axis + std::ssize(shape) > rank && shape.back() == 1) shape.pop_back();
  if (axis + std::ssize(shape) > rank)
    throw invalid("{} does not fit in rank {} from axis {}", to_string(x.type()), rank, axis);
  shape.resize(rank - axis, 1);
  return reshape(x, shape);
}

std::pair<Expr, Expr> operands(Call& op) {
  const Expr x = op.input("x"), y = op.input("y");
  const int64_t axis = op.integer("axis", -1);
  const DType dtype = promoted(x, y);
  return {aligned(cast(x, dtype), y.rank(), axis), aligned(cast(y, dtype), x.rank(), axis)};
}

// On bools, the integer result is taken as a truth.
Expr arithmetic(Binary::Kind kind, Expr x, Expr y) {
  if (x.dtype() != DType::boolean || kind >= Binary::bit_and) return binary(kind, x, y);
  if (kind == Binary::add) return x | y;
  if (kind == Binary::multiply) return x & y;
  return cast(binary(kind, cast(x, DType::i32), cast(y, DType::i32)), DType::boolean);
}

Converter elementwise(std::string_view json, std::string_view legacy, Binary::Kind kind) {
  return {json, legacy, two_operands, [kind](Call& op) {
            const auto [x, y] = operands(op);
            return arithmetic(kind, x, y);
          }};
}

// Whether the builder follows `result` as an expression of sizes. Its operands are then whole
// numbers, on which the plain op is exact.
bool is_of_sizes(Expr result) {
  return result.constant() == nullptr && cast(result, DType::i64).known_dims();
}

// Floats go through the remainder, so that a quotient is not rounded up to a whole number first.
Expr convert_floor_divide(Call& op) {
  const auto [x, y] = operands(op);
  const Expr plain = binary(Binary::floor_divide, x, y);
  if (!is_float(x.dtype()) || is_of_sizes(plain)) return plain;
  const Expr rest = binary(Binary::modulo, abs(x), abs(y));
  const Expr times = unary(Unary::round_even, (abs(x) - rest) / abs(y));
  const Expr below_zero = -times - cast(not_equal(rest, 0), x.dtype());
  return select(equal(y, 0), plain, select(not_equal(x < 0, y < 0), below_zero, times));
}

// Floats are equal when they are very close.
Expr nearly_equal(Call& op, Expr x, Expr y) {
  const Expr same = equal(x, y);
  if (!is_float(x.dtype()) || is_of_sizes(same)) return same;
  const double room = op.is_legacy() ? 1e-8 : 1e-15;
  const bool rounds_down = x.dtype() == DType::f32 && static_cast<float>(room) < room;
  return same | (rounds_down ? abs(x - y) <= room : abs(x - y) < room);
}

Expr convert_equal(Call& op) {
  const auto [x, y] = operands(op);
  return nearly_equal(op, x, y);
}

// Paddle 3 passes on a NaN from either side, and Paddle 2 only from the second.
Converter extremum(std::string_view json, std::string_view legacy, Binary::Kind kind) {
  return {json, legacy, two_operands, [kind](Call& op) {
            const auto [x, y] = operands(op);
            if (op.is_legacy() || !is_float(x.dtype())) return binary(kind, x, y);
            return select(not_equal(x, x), x, binary(kind, x, y));
          }};
}

// A NaN on one side gives the other.
Converter number_extremum(std::string_view json, std::string_view legacy, Binary::Kind kind) {
  return {json, legacy, two_operands, [kind](Call& op) {
            const auto [x, y] = operands(op);
            return select(not_equal(y, y), x, binary(kind, x, y));
          }};
}

Converter logical(std::string_view name, Binary::Kind kind) {
  return {name, name, two_operands, [kind](Call& op) {
            return binary(kind, cast(op.input("x"), DType::boolean),
                          cast(op.input("y"), DType::boolean));
          }};
}

bool is_constant(Expr scalar, double value) {
  return scalar.constant() != nullptr && scalar.constant()->real_at(0) == value;
}

Expr convert_scale(Call& op) {
  const Expr x = op.input();
  const Expr factor = op.scalar("scale", x.dtype(), 1), bias = op.scalar("bias", x.dtype(), 0);
  const auto times = [&](Expr e) {
    return is_constant(factor, 1) ? e : arithmetic(Binary::multiply, e, factor);
  };
  const auto plus = [&](Expr e) {
    return is_constant(bias, 0) ? e : arithmetic(Binary::add, e, bias);
  };
  return op.flag("bias_after_scale", true) ? plus(times(x)) : times(plus(x));
}

Expr convert_pow(Call& op) {
  const Expr x = op.input();
  const Expr exponent = op.scalar("y", x.dtype(), 1);
  if (is_constant(exponent, 1)) return x;
  if (is_constant(exponent, 2)) return x * x;
  if (is_constant(exponent, 3)) return x * x * x;
  return binary(Binary::power, x, exponent);
}

Expr convert_atan2(Call& op) {
  const auto [x, y] = operands(op);
  const DType dtype = is_float(x.dtype()) ? x.dtype() : DType::f64;
  return binary(Binary::atan2, cast(x, dtype), cast(y, dtype));
}

Expr convert_add_n(Call& op) {
  Expr total;
  for (const Expr& x : op.inputs()) total = total ? total + x : x;
  return total;
}

Expr convert_isclose(Call& op) {
  const Expr x = op.input("x"), y = op.input("y");
  const Expr room = op.scalar("atol", x.dtype()) + op.scalar("rtol", x.dtype()) * abs(y);
  const Expr close = equal(x, y) | ((abs(x - y) <= room) & (abs(y) < infinity));
  return op.flag("equal_nan") ? close | (not_equal(x, x) & not_equal(y, y)) : close;
}

Expr convert_allclose(Call& op) { return reduce_all(Reduce::min, convert_isclose(op)); }

// Tensors of different shapes are unequal, even where they would broadcast.
Expr convert_equal_all(Call& op) {
  const Expr x = op.input("x"), y = cast(op.input("y"), x.dtype());
  if (x.rank() != y.rank()) return cast(scalar_like(x, 0), DType::boolean);
  const Dim count = min(x.element_count(), y.element_count());
  const auto start = [&](Expr of) { return reshape(slice(flatten(of), 0, 0, count), {count}); };
  return reduce_all(Reduce::min, equal(shape_of(x), shape_of(y))) &
         reduce_all(Reduce::min, nearly_equal(op, start(x), start(y)));
}

// Paddle 1 asks of the whole tensor.
Expr any_of(Expr truths) { return reshape(reduce_all(Reduce::max, truths), {1}); }

Expr convert_cast(Call& op) {
  const auto dtype = op.dtype();
  if (!dtype) throw invalid("'dtype' is missing");
  return cast(op.input(), *dtype);
}

Expr convert_clip(Call& op) {
  const Expr x = op.input();
  return clamp(x, op.scalar("min", x.dtype()), op.scalar("max", x.dtype()));
}

Expr convert_masked_fill(Call& op) {
  return select(op.input("mask"), cast(op.input("value"), op.input().dtype()), op.input());
}

}  // namespace

Converters arithmetic_converters() {
  return {
      {"abs", "abs", one_operand, [](Call& op) { return abs(op.input()); }},
      real_function("acos", Unary::acos),
      real_function("acosh", Unary::acosh),
      real_function("asin", Unary::asin),
      real_function("asinh", Unary::asinh),
      real_function("atan", Unary::atan),
      real_function("atanh", Unary::atanh),
      real_function("cos", Unary::cos),
      real_function("cosh", Unary::cosh),
      real_function("erf", Unary::erf),
      real_function("exp", Unary::exp),
      real_function("expm1", Unary::expm1),
      real_function("log", Unary::log),
      real_function("log10", Unary::log10),
      real_function("log1p", Unary::log1p),
      real_function("log2", Unary::log2),
      real_function("sigmoid", Unary::sigmoid),
      real_function("sin", Unary::sin),
      real_function("sinh", Unary::sinh),
      {"sqrt", "sqrt", one_operand, convert_sqrt},
      real_function("tan", Unary::tan),
      real_function("tanh", Unary::tanh),
      {"rsqrt", "rsqrt", one_operand, [](Call& op) { return 1 / sqrt(real_input(op)); }},
      {"reciprocal", "reciprocal", one_operand, [](Call& op) { return 1 / real_input(op); }},
      {"square", "square", one_operand, [](Call& op) { return op.input() * op.input(); }},
      {"ceil", "ceil", one_operand, [](Call& op) { return rounded(Unary::ceil, op.input()); }},
      {"floor", "floor", one_operand, [](Call& op) { return rounded(Unary::floor, op.input()); }},
      {"round", "round", one_operand, convert_round},
      {"rint", "", one_operand, [](Call& op) { return rounded(Unary::round_even, op.input()); }},
      {"trunc", "trunc", one_operand, [](Call& op) { return truncated(op.input()); }},
      {"sign", "sign", one_operand, convert_sign},
      {"isfinite", "isfinite_v2", one_operand,
       [](Call& op) { return abs(real_input(op)) < infinity; }},
      {"isinf", "isinf_v2", one_operand,
       [](Call& op) { return equal(abs(real_input(op)), infinity); }},
      {"isnan", "isnan_v2", one_operand,
       [](Call& op) { return not_equal(op.input(), op.input()); }},
      {"isclose", "isclose", "x:Input y:Other rtol:Rtol|rtol atol:Atol|atol -> Out",
       convert_isclose},
      {"allclose", "allclose", "x:Input y:Other rtol:Rtol|rtol atol:Atol|atol -> Out",
       convert_allclose},
      {"equal_all", "equal_all", two_operands, convert_equal_all},
      {"", "isinf", one_operand,
       [](Call& op) { return any_of(equal(abs(real_input(op)), infinity)); }},
      {"", "isnan", one_operand,
       [](Call& op) { return any_of(not_equal(op.input(), op.input())); }},
      {"cast", "cast transfer_dtype", "X dtype:out_dtype -> Out", convert_cast, "in_dtype"},
      {"clip", "clip", "X min:Min|min max:Max|max -> Out", convert_clip},
      {"scale", "scale", "X scale:ScaleTensor|scale bias:BiasTensor|bias -> Out", convert_scale},
      {"increment", "increment", "X value:step -> Out",
       [](Call& op) { return op.input() + op.real("value", 1); }},
      {"pow", "pow", "X y:FactorTensor|factor -> Out", convert_pow},
      {"lerp", "lerp", "X Y Weight -> Out",
       [](Call& op) { return op.input() + op.input("weight") * (op.input("y") - op.input()); }},
      {"add_n", "sum", one_operand, convert_add_n},
      {"atan2", "atan2", "x:X1 y:X2 -> Out", convert_atan2},
      elementwise("add", "elementwise_add grad_add", Binary::add),
      elementwise("subtract", "elementwise_sub minus", Binary::subtract),
      elementwise("multiply", "elementwise_mul", Binary::multiply),
      elementwise("divide", "elementwise_div", Binary::divide),
      {"trunc_divide", "", two_operands,
       [](Call& op) {
         const auto [x, y] = operands(op);
         return truncated(x / y);
       }},
      {"floor_divide", "elementwise_floordiv", two_operands, convert_floor_divide},
      elementwise("remainder", "elementwise_mod", Binary::modulo),
      elementwise("elementwise_pow", "elementwise_pow", Binary::power),
      extremum("maximum", "elementwise_max", Binary::maximum),
      extremum("minimum", "elementwise_min", Binary::minimum),
      number_extremum("fmax", "elementwise_fmax", Binary::maximum),
      number_extremum("fmin", "elementwise_fmin", Binary::minimum),
      {"equal", "equal", two_operands, convert_equal},
      {"not_equal", "not_equal", two_operands, [](Call& op) { return ~convert_equal(op); }},
      elementwise("less_than", "less_than", Binary::less),
      elementwise("less_equal", "less_equal", Binary::less_equal),
      elementwise("greater_than", "greater_than", Binary::greater),
      elementwise("greater_equal", "greater_equal", Binary::greater_equal),
      elementwise("bitwise_and", "bitwise_and", Binary::bit_and),
      elementwise("bitwise_or", "bitwise_or", Binary::bit_or),
      elementwise("bitwise_xor", "bitwise_xor", Binary::bit_xor),
      {"bitwise_not", "bitwise_not", one_operand, [](Call& op) { return ~op.input(); }},
      logical("logical_and", Binary::bit_and),
      logical("logical_or", Binary::bit_or),
      logical("logical_xor", Binary::bit_xor),
      {"logical_not", "logical_not", one_operand,
       [](Call& op) { return ~cast(op.input(), DType::boolean); }},
      {"where", "where", "Condition X Y -> Out",
       [](Call& op) { return select(op.input("condition"), op.input("x"), op.input("y")); }},
      {"masked_fill", "", "X Mask Value -> Out", convert_masked_fill},
  };
}

}  // namespace tirc::paddle
