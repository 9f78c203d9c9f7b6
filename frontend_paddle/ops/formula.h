// Steps that the formulas of several families share.
#pragma once

#include <functional>

#include "frontend_paddle/expr.h"

namespace tirc::paddle {

Expr reduce_away(Reduce::Kind kind, Expr x, const Ints& axes);  // Drops the axes.
Expr reduce_all(Reduce::Kind kind, Expr x);                     // To rank 0.
Expr zeros_like(Expr x, const Dims& shape);
Expr power(Term base, Term exponent);
Expr softplus_of(Expr x);  // log(1 + exp(x)), which does not overflow.
// A negative index is a fault.
Expr take_strictly(Expr x, Expr indices, int64_t axis);
// Along one axis, with `indices` of x's rank. A negative index is a fault.
Expr pick(Expr x, Expr indices, int64_t axis);

// Applies `turn` to the state `count` times. It gets the turn's number as an i64[].
using Turn = std::function<Exprs(Expr number, const Exprs& state)>;
Exprs repeat(Expr count, const Exprs& state, const Turn& turn);

}  // namespace tirc::paddle
