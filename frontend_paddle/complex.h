// Complex tensors, as pairs of real ones of one type.
#pragma once

#include "frontend_paddle/call.h"

namespace tirc::paddle {

struct Complex {
  Complex(Expr real, Expr imaginary) : real(real), imaginary(imaginary) {}
  explicit Complex(Expr real);
  Datum datum() const;  // Broadcasts the parts together.

  template <class F>
  Complex each(F f) const {
    const Expr first = f(real);
    return {first, f(imaginary)};
  }
  Complex conjugate() const { return {real, -imaginary}; }
  Complex times_i() const { return {-imaginary, real}; }
  Complex over_i() const { return {imaginary, -real}; }

  Expr real;
  Expr imaginary;
};

// A real tensor is taken too.
Complex complex_input(Call& op, Call::Name name = "x");

Complex operator+(Complex a, Complex b);
Complex operator+(Complex a, Term b);
Complex operator-(Complex a, Complex b);
Complex operator-(Complex a);
Complex operator*(Complex a, Complex b);
Complex operator*(Complex a, Term b);
Complex operator/(Complex a, Complex b);
Complex reciprocal(Complex z);
Expr abs(Complex z);
Expr angle(Complex z);
Complex polar(Expr magnitude, Expr angle);
Complex exp(Complex z);
Complex log(Complex z);
Complex sqrt(Complex z);

}  // namespace tirc::paddle
