// Shifts, as products and quotients with powers of two. A shift by less than 0, or by the width or
// more, moves every bit out.
#include <cmath>

#include "frontend_paddle/ops/families.h"

namespace tirc::paddle {
namespace {

class Shift {
 public:
  explicit Shift(Call& op) : x(op.input("x")), width(8 * size_bytes(x.dtype())), op_(op) {
    if (!is_integer(x.dtype())) throw invalid("expected integers, got {}", to_string(x.type()));
    const Expr given = cast(op.input("y"), DType::i64), all = dim_value(x, width);
    amount = select(given < 0, all, minimum(given, all));
  }

  // f(amount), as the bits of an integer of x's dtype.
  Expr bits(const std::function<uint64_t(int64_t)>& f) const {
    Ints table;
    for (int64_t k = 0; k <= width; ++k) table.push_back(static_cast<int64_t>(f(k)));
    return take(cast(integers(x, to_dims(table)), x.dtype()), amount, 0);
  }

  // Floats are exact for all but the widest integers, and divide in vectors.
  Expr arithmetic_right() const {
    if (x.dtype() == DType::i64) {
      const Expr divisor = bits([](int64_t k) { return uint64_t{1} << std::min<int64_t>(k, 62); });
      return select(amount > 62, -cast(x < 0, x.dtype()), binary(Binary::floor_divide, x, divisor));
    }
    std::vector<double> table;
    for (int k = 0; k <= width; ++k) table.push_back(std::ldexp(1, -k));
    const DType real = x.dtype() == DType::i32 ? DType::f64 : DType::f32;
    const Expr factor = take(op_.constant(Tensor::of_reals(real, {width + 1}, table)), amount, 0);
    return cast(unary(Unary::floor, cast(x, real) * factor), x.dtype());
  }

  Expr x;
  int64_t width;
  Expr amount;  // From 0 to the width.

 private:
  Call& op_;
};

Expr convert_left_shift(Call& op) {
  const Shift shift(op);
  return shift.x * shift.bits([&](int64_t k) { return k == shift.width ? 0 : uint64_t{1} << k; });
}

Expr convert_right_shift(Call& op) {
  const Shift shift(op);
  if (op.flag("is_arithmetic", true)) return shift.arithmetic_right();
  return shift.arithmetic_right() & shift.bits([&](int64_t k) {
    return k == shift.width ? 0 : ~uint64_t{0} >> (64 - shift.width + k);
  });
}

}  // namespace

Converters bit_converters() {
  return {
      {"bitwise_left_shift", "", "X Y -> Out", convert_left_shift, "is_arithmetic"},
      {"bitwise_right_shift", "", "X Y -> Out", convert_right_shift},
  };
}

}  // namespace tirc::paddle
