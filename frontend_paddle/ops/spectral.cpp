#include "frontend_paddle/ops/families.h"
#include "ir/ops/numeric.h"

namespace tirc::paddle {
namespace {

Datum complex_input(Call& op) {
  Datum x = op.datum();
  if (x.kind == Datum::complex) return x;
  x.value = op.input();
  x.imaginary = full(scalar_like(x.value, 0), x.value.shape());
  x.kind = Datum::complex;
  x.lod = {};
  return x;
}

template <class F>
void change_parts(Datum& x, F f) {
  x.value = f(x.value);
  x.imaginary = f(x.imaginary);
}

void transform_axis(Datum& x, int64_t axis, bool forward) {
  change_parts(x, [&](Expr part) { return move_axis(part, axis, -1); });
  if (!forward) std::swap(x.value, x.imaginary);
  const Exprs parts = emit_many(Fft{}, {x.value, x.imaginary});
  x.value = parts[forward ? 0 : 1];
  x.imaginary = parts[forward ? 1 : 0];
  change_parts(x, [&](Expr part) { return move_axis(part, -1, axis); });
}

void convert_fft(Call& op) {
  enum Normalization { backward, ortho, forwards };
  const size_t normalization = op.choice("normalization", {"backward", "ortho", "forward"});
  const bool forward = op.flag("forward", true), onesided = op.flag("onesided");
  Datum x = complex_input(op);
  const Ints axes = normalize_axes(op.ints("axes"), x.value.rank());
  Dim points = 1;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    const Dim size = x.value.dim(*axis);
    points = points * size;
    transform_axis(x, *axis, forward);
    if (onesided && axis == axes.rbegin())
      change_parts(x, [&](Expr part) { return slice(part, *axis, 0, floor_div(size, 2) + 1); });
  }
  if (normalization != (forward ? backward : forwards)) {
    const Expr count = dim_value(x.value, points, x.value.dtype());
    change_parts(x,
                 [&](Expr part) { return part / (normalization == ortho ? sqrt(count) : count); });
  }
  op.bind(0, x);
}

}  // namespace

Converters spectral_converters() {
  return {
      {"fft_r2c fft_c2c", "fft_r2c fft_c2c", "X -> Out", convert_fft, "",
       "Only `abs` and the ops of this table take the complex result."},
      {"as_real", "as_real", "X -> Out",
       [](Call& op) {
         const Datum x = complex_input(op);
         return stack({x.value, x.imaginary}, x.value.rank());
       }},
      {"imag", "imag", "X -> Out", [](Call& op) { return complex_input(op).imaginary; }},
      {"real", "real", "X -> Out", [](Call& op) { return complex_input(op).value; }},
  };
}

}  // namespace tirc::paddle
