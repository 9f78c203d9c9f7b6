#include <numbers>

#include "frontend_paddle/complex.h"
#include "frontend_paddle/ops/families.h"

namespace tirc::paddle {
namespace {

Datum convert_as_complex(Call& op) {
  const Expr x = op.input();
  const int64_t last = normalize_axis(-1, x.rank());
  const Expr pairs = reshape(x, joined(dims_between(x.shape(), 0, last), {2}));
  return Complex(element(pairs, last, 0), element(pairs, last, 1)).datum();
}

Expr convert_as_real(Call& op) {
  const Complex z = complex_input(op);
  return stack({z.real, z.imaginary}, z.real.rank());
}

Datum convert_conj(Call& op) {
  return op.datum().kind == Datum::complex ? complex_input(op).conjugate().datum() : op.input();
}

Expr convert_angle(Call& op) {
  if (op.datum().kind == Datum::complex) return angle(complex_input(op));
  const Expr x = op.input(), turn = select(x < 0, std::numbers::pi, scalar_like(x, 0));
  return op.is_legacy() ? turn : select(equal(x, x), turn, x);
}

}  // namespace

Converters complex_parts_converters() {
  constexpr auto plain = "X -> Out";
  return {
      {"angle", "angle", plain, convert_angle},
      {"as_complex", "as_complex", plain, convert_as_complex},
      {"as_real", "as_real", plain, convert_as_real},
      {"complex", "complex", "X Y -> Out",
       [](Call& op) { return Complex(op.input("x"), op.input("y")).datum(); }},
      {"conj", "conj", plain, convert_conj},
      {"imag", "imag", plain, [](Call& op) { return complex_input(op).imaginary; }},
      {"real", "real", plain, [](Call& op) { return complex_input(op).real; }},
  };
}

}  // namespace tirc::paddle
