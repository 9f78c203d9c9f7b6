#include "frontend_paddle/complex.h"

#include <cmath>

namespace tirc::paddle {

Complex::Complex(Expr real) : real(real), imaginary(full(scalar_like(real, 0), real.shape())) {}

Datum Complex::datum() const {
  const Exprs parts = broadcast_together({real, imaginary});
  Datum result = Datum::complex;
  result.value = parts[0];
  result.imaginary = parts[1];
  return result;
}

Complex complex_input(Call& op, Call::Name name) {
  const Datum x = op.datum(name);
  return x.kind == Datum::complex ? Complex(x.value, x.imaginary) : Complex(op.input(name));
}

Complex operator+(Complex a, Complex b) { return {a.real + b.real, a.imaginary + b.imaginary}; }

Complex operator+(Complex a, Term b) { return {a.real + b, a.imaginary}; }

Complex operator-(Complex a, Complex b) { return {a.real - b.real, a.imaginary - b.imaginary}; }

Complex operator-(Complex a) { return {-a.real, -a.imaginary}; }

Complex operator*(Complex a, Complex b) {
  return {a.real * b.real - a.imaginary * b.imaginary, a.real * b.imaginary + a.imaginary * b.real};
}

Complex operator*(Complex a, Term b) { return {a.real * b, a.imaginary * b}; }

// Scaling the divisor keeps its square from overflowing or vanishing.
Complex operator/(Complex a, Complex b) {
  const Expr scale = maximum(abs(b.real), abs(b.imaginary));
  const Complex unit = b.each([&](Expr part) { return part / scale; });
  const Expr divisor = unit.real * b.real + unit.imaginary * b.imaginary;
  const Complex quotient = (a * unit.conjugate()).each([&](Expr part) { return part / divisor; });
  return {select(equal(scale, 0), a.real / scale, quotient.real),
          select(equal(scale, 0), a.imaginary / scale, quotient.imaginary)};
}

Complex reciprocal(Complex z) { return Complex(scalar_like(z.real, 1)) / z; }

// Scaled by a power of two where the squares would overflow or vanish.
Expr abs(Complex z) {
  const bool is_f32 = z.real.dtype() == DType::f32;
  const double limit = std::ldexp(1, is_f32 ? 50 : 500), step = std::ldexp(1, is_f32 ? 80 : 600);
  const Expr size = abs(z.real) + abs(z.imaginary);
  const auto by_size = [&](double factor) {
    return select(size > limit, 1 / factor, select(size < 1 / limit, factor, scalar_like(size, 1)));
  };
  const Complex scaled = z * by_size(step);
  return sqrt(scaled.real * scaled.real + scaled.imaginary * scaled.imaginary) * by_size(1 / step);
}

Expr angle(Complex z) { return binary(Binary::atan2, z.imaginary, z.real); }

Complex polar(Expr magnitude, Expr angle) {
  return {magnitude * unary(Unary::cos, angle), magnitude * unary(Unary::sin, angle)};
}

Complex exp(Complex z) { return polar(exp(z.real), z.imaginary); }

Complex log(Complex z) { return {log(abs(z)), angle(z)}; }

Complex sqrt(Complex z) {
  const Expr larger = sqrt((abs(z) + abs(z.real)) * 0.5);
  const Expr smaller = select(equal(larger, 0), larger, abs(z.imaginary) / (larger * 2));
  const Expr imaginary = select(z.real < 0, larger, smaller);
  // Dividing tells -0 from 0, on the two sides of the cut.
  return {select(z.real < 0, smaller, larger), select(1 / z.imaginary < 0, -imaginary, imaginary)};
}

}  // namespace tirc::paddle
