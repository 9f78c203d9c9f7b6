#include "frontend_paddle/ops/complex_functions.h"

#include <limits>
#include <numbers>
#include <unordered_map>

#include "frontend_paddle/complex.h"
#include "frontend_paddle/ops/linear_algebra.h"
#include "ir/ops/creation.h"
#include "ir/ops/internal/elimination.h"
#include "ir/ops/internal/scan.h"
#include "ir/ops/numeric.h"

namespace tirc::paddle {
namespace {

using paddle::cast, paddle::sigmoid, paddle::solve, paddle::tanh;

constexpr double infinity = std::numeric_limits<double>::infinity();

Complex cast(Complex z, DType dtype) {
  return z.each([&](Expr part) { return cast(part, dtype); });
}

Complex cosh(Complex z) {
  return {unary(Unary::cosh, z.real) * unary(Unary::cos, z.imaginary),
          unary(Unary::sinh, z.real) * unary(Unary::sin, z.imaginary)};
}

Complex sinh(Complex z) {
  return {unary(Unary::sinh, z.real) * unary(Unary::cos, z.imaginary),
          unary(Unary::cosh, z.real) * unary(Unary::sin, z.imaginary)};
}

// By the addition formula, in which nothing overflows.
Complex tanh(Complex z) {
  const Expr a = tanh(z.real), b = unary(Unary::tan, z.imaginary);
  return Complex(a, b) / Complex(scalar_like(a, 1), a * b);
}

// Kahan's forms, which do not cancel.
Complex asin(Complex z) {
  const Complex below = sqrt(-z + 1), above = sqrt(z + 1);
  return {binary(Binary::atan2, z.real, (below * above).real),
          unary(Unary::asinh, (below.conjugate() * above).imaginary)};
}

Complex acosh(Complex z) {
  const Complex below = sqrt(z + -1), above = sqrt(z + 1);
  return {unary(Unary::asinh, (below.conjugate() * above).real),
          binary(Binary::atan2, below.imaginary, above.real) * 2};
}

Complex atanh(Complex z) { return (log(z + 1) - log(-z + 1)) * 0.5; }

Complex expm1(Complex z) {
  const Expr half_sine = unary(Unary::sin, z.imaginary * 0.5);
  return {unary(Unary::expm1, z.real) * unary(Unary::cos, z.imaginary) - half_sine * half_sine * 2,
          exp(z).imaginary};
}

Complex sigmoid(Complex z) { return reciprocal(exp(-z) + 1); }

Complex sign(Complex z) {
  const Expr size = abs(z);
  return z.each([&](Expr part) { return select(equal(size, 0), size, part / size); });
}

Complex power(Complex z, Complex exponent) {
  const Expr is_zero = equal(z.real, 0) & equal(z.imaginary, 0);
  const Complex result = exp(log(z) * exponent);
  const Expr at_zero = cast(equal(abs(exponent), 0), z.real.dtype());
  return {select(is_zero, at_zero, result.real), select(is_zero, 0, result.imaginary)};
}

Convert of_one(Complex (*function)(Complex)) {
  return [=](Call& op) { return function(complex_input(op)).datum(); };
}

std::pair<Complex, Complex> operands(Call& op) {
  if (op.integer("axis", -1) != -1) throw unsupported("an axis, with complex operands");
  const Complex x = complex_input(op, "x"), y = complex_input(op, "y");
  const bool is_wide = x.real.dtype() == DType::f64 || y.real.dtype() == DType::f64;
  const DType dtype = is_wide ? DType::f64 : DType::f32;
  return {cast(x, dtype), cast(y, dtype)};
}

Datum convert_divide(Call& op) {
  const auto [x, y] = operands(op);
  if (op.datum("y").kind == Datum::complex) return (x / y).datum();
  return Complex(x.real / y.real, x.imaginary / y.real).datum();
}

Datum convert_power(Call& op) {
  const auto [x, y] = operands(op);
  return power(x, y).datum();
}

Datum convert_constant_power(Call& op) {
  const Complex z = complex_input(op);
  return power(z, Complex(op.scalar("y", z.real.dtype(), 1))).datum();
}

Expr convert_equal(Call& op) {
  const auto [x, y] = operands(op);
  return equal(x.real, y.real) & equal(x.imaginary, y.imaginary);
}

template <class F>
Convert either_part(F test) {
  return [=](Call& op) {
    const Complex found = complex_input(op).each(test);
    return found.real | found.imaginary;
  };
}

Expr convert_isfinite(Call& op) {
  const Complex z = complex_input(op);
  return (abs(z.real) < infinity) & (abs(z.imaginary) < infinity);
}

Datum convert_scale(Call& op) {
  const Complex z = complex_input(op);
  const DType dtype = z.real.dtype();
  const Expr bias = op.scalar("bias", dtype, 0);
  const auto times = [&](Complex w) {
    if (!op.is_tensor("scale")) return w * op.scalar("scale", dtype, 1);
    const auto scalar = [&](Expr part) { return cast(reshape(part, {}), dtype); };
    const Complex factor = complex_input(op, "scale").each(scalar);
    return op.datum("scale").kind == Datum::complex ? w * factor : w * factor.real;
  };
  return (op.flag("bias_after_scale", true) ? times(z) + bias : times(z + bias)).datum();
}

// Multiplies the magnitudes and adds the angles, in f64.
template <class Multiply, class Add>
Datum multiply_many(Complex z, Multiply multiply, Add add) {
  const Complex wide = cast(z, DType::f64);
  const Expr magnitude = multiply(abs(wide));
  return cast(polar(magnitude, add(angle(wide))), z.real.dtype()).datum();
}

Datum convert_prod(Call& op) {
  const Complex z = complex_input(op);
  const int64_t rank = z.real.rank();
  const bool all = op.flag("reduce_all") || op.ints("axis").empty() || rank == 0;
  const Ints axes = all ? axis_range(0, rank) : normalize_axes(op.ints("axis"), rank);
  const auto by = [&](Reduce::Kind kind) {
    return [&, kind](Expr x) {
      return squeeze(reduce(kind, x, axes), op.flag("keepdim") ? Ints{} : axes);
    };
  };
  return multiply_many(z, by(Reduce::product), by(Reduce::sum));
}

Datum convert_cumprod(Call& op) {
  const Complex z = complex_input(op);
  const int64_t axis = op.axis("dim", z.real.rank(), -1);
  return multiply_many(
      z, [&](Expr x) { return emit(Scan{Scan::product, axis}, {x}); },
      [&](Expr x) { return emit(Cumsum{axis}, {x}); });
}

Datum convert_eye(Call& op) {
  const bool is_wide = op.text("dtype") == "complex128";  // No legacy program has a complex one.
  const Dim rows = op.dim("num_rows"), columns = op.dim("num_columns");
  const Eye eye{rows, if_negative(columns, rows, columns), is_wide ? DType::f64 : DType::f32};
  return Complex({op.builder(), op.builder().call(eye)}).datum();
}

// From the real parts' rows above the imaginary parts'.
Datum unstacked(Expr x, Dim rows) {
  return Complex(slice(x, x.rank() - 2, 0, rows), slice(x, x.rank() - 2, rows, rows * 2)).datum();
}

Datum solve(Complex a, Complex b) {
  const Expr stacked = concatenate({b.real, b.imaginary}, normalize_axis(-2, b.real.rank()));
  return unstacked(solve(real_form(a), stacked, Solve::general), a.real.dim(-1));
}

Datum convert_matrix_power(Call& op) {
  const Complex a = complex_input(op);
  const Expr whole = matrix_power(real_form(a), op.integer("n"));
  return unstacked(slice(whole, whole.rank() - 1, 0, a.real.dim(-1)), a.real.dim(-1));
}

Datum convert_inverse(Call& op) {
  const Complex a = complex_input(op);
  return solve(a, Complex(identity_like(a.real)));
}

Datum convert_triangular_solve(Call& op) {
  Complex a =
      complex_input(op).each([&](Expr part) { return triangle(part, op.flag("upper", true)); });
  if (op.flag("unitriangular")) a = {with_diagonal(a.real, 1), with_diagonal(a.imaginary, 0)};
  return solve(op.flag("transpose") ? a.each(transposed) : a, complex_input(op, "y"));
}

std::vector<std::pair<std::string_view, Convert>> complex_functions() {
  using std::numbers::log10e, std::numbers::log2e, std::numbers::pi;
  return {
      {"abs", [](Call& op) { return abs(complex_input(op)); }},
      {"acos", of_one([](Complex z) { return -asin(z) + pi / 2; })},
      {"acosh", of_one(acosh)},
      {"asin", of_one(asin)},
      {"asinh", of_one([](Complex z) { return asin(z.times_i()).over_i(); })},
      {"atan", of_one([](Complex z) { return atanh(z.times_i()).over_i(); })},
      {"atanh", of_one(atanh)},
      {"cos", of_one([](Complex z) { return cosh(z.times_i()); })},
      {"cosh", of_one(cosh)},
      {"cumprod", convert_cumprod},
      {"divide", convert_divide},
      {"elementwise_pow", convert_power},
      {"equal", convert_equal},
      {"exp", of_one(paddle::exp)},
      {"expm1", of_one(expm1)},
      {"eye", convert_eye},
      {"inverse", convert_inverse},
      {"isfinite", convert_isfinite},
      {"isinf", either_part([](Expr part) { return equal(abs(part), infinity); })},
      {"isnan", either_part([](Expr part) { return not_equal(part, part); })},
      {"log", of_one(paddle::log)},
      {"log10", of_one([](Complex z) { return log(z) * log10e; })},
      {"log1p", of_one([](Complex z) { return log(z + 1); })},
      {"log2", of_one([](Complex z) { return log(z) * log2e; })},
      {"logsigmoid", of_one([](Complex z) { return log(sigmoid(z)); })},
      {"matrix_power", convert_matrix_power},
      {"not_equal", [](Call& op) { return ~convert_equal(op); }},
      {"pow", convert_constant_power},
      {"prod", convert_prod},
      {"reciprocal", of_one(reciprocal)},
      {"scale", convert_scale},
      {"sigmoid", of_one(sigmoid)},
      {"sign", of_one(sign)},
      {"silu", of_one([](Complex z) { return z * sigmoid(z); })},
      {"sin", of_one([](Complex z) { return sinh(z.times_i()).over_i(); })},
      {"sinh", of_one(sinh)},
      {"softsign", of_one([](Complex z) { return z * (1 / (abs(z) + 1)); })},
      {"sqrt", of_one(paddle::sqrt)},
      {"square", of_one([](Complex z) { return z * z; })},
      {"tan", of_one([](Complex z) { return tanh(z.times_i()).over_i(); })},
      {"tanh", of_one(tanh)},
      {"triangular_solve", convert_triangular_solve},
  };
}

}  // namespace

const Convert* complex_function(const Converter* converter) {
  static const auto by_converter = [] {
    std::unordered_map<const Converter*, Convert> result;
    for (const auto& [name, convert] : complex_functions())
      result.emplace(find_json_converter(name), convert);
    return result;
  }();
  const auto found = by_converter.find(converter);
  return found == by_converter.end() ? nullptr : &found->second;
}

}  // namespace tirc::paddle
