// Ops on each element. Operands have one dtype, and broadcast as in NumPy. Integers wrap.
#pragma once

#include "ir/op.h"

namespace tirc {

struct Unary {
  // clang-format off
  enum Kind {
    negate, abs,  // Any number.
    bit_not,      // Integers; for bool, the logical not.
    // Floats only from here on.
    floor, ceil, round_even, round_away, sqrt, exp, expm1, log, log1p, log2, log10, sigmoid, erf,
    sin, cos, tan, asin, acos, atan, sinh, cosh, tanh, asinh, acosh, atanh,
  };
  // clang-format on
  static constexpr OpInfo info{"unary", Fusion::elementwise};
  Kind kind = negate;
  std::string_view name() const;  // The kind's.
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

struct Binary {
  // clang-format off
  enum Kind {
    add, subtract, multiply,
    divide,        // Integers truncate. For them, a zero divisor is a fault, here and in the next two.
    floor_divide,  // Floats: floor(a / b).
    modulo,        // Has the divisor's sign.
    power,         // Integers: computed in f64 and rounded to the nearest.
    maximum,       // a > b ? a : b, so b when either is NaN.
    minimum,       // a < b ? a : b.
    atan2,
    bit_and, bit_or, bit_xor,  // Integers and bool.
    // These give bool, and take it too.
    equal, not_equal, less, less_equal, greater, greater_equal,
  };
  // clang-format on
  static constexpr OpInfo info{"binary", Fusion::elementwise};
  Kind kind = add;
  bool is_comparison() const { return kind >= equal; }
  std::string_view name() const;  // The kind's.
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

// (condition, then, otherwise)
struct Select {
  static constexpr OpInfo info{"select", Fusion::elementwise};
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

// To bool: x != 0. Float to integer truncates as x86 does: to i64 for i64, and otherwise to i32 and
// then wrapping; NaN or a value out of that range gives that type's lowest. To a narrower float: to
// the nearest, ties to even; f16 and bf16 go through f32 both ways.
struct Cast {
  static constexpr OpInfo info{"cast", Fusion::elementwise};
  DType to = DType::f32;
  Attrs attrs() { return {attr("to", to)}; }
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

}  // namespace tirc
