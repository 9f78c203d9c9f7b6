#include "frontend_paddle/ops/formula.h"

#include "ir/ops/gather.h"

namespace tirc::paddle {

Expr reduce_away(Reduce::Kind kind, Expr x, const Ints& axes) {
  return squeeze(reduce(kind, x, axes), axes);
}

Expr reduce_all(Reduce::Kind kind, Expr x) { return reduce_away(kind, x, axis_range(0, x.rank())); }

Expr zeros_like(Expr x, const Dims& shape) { return full(scalar_like(x, 0), shape); }

Expr power(Term base, Term exponent) { return binary(Binary::power, base, exponent); }

Expr softplus_of(Expr x) { return maximum(0, x) + log(1 + exp(-abs(x))); }

Expr take_strictly(Expr x, Expr indices, int64_t axis) {
  return take(x, without_wrapping(cast(indices, DType::i64), x.dim(axis)), axis);
}

Expr pick(Expr x, Expr indices, int64_t axis) {
  return emit(TakeAlongAxis{axis}, {x, without_wrapping(cast(indices, DType::i64), x.dim(axis))});
}

Exprs repeat(Expr count, const Exprs& state, const Turn& turn) {
  const auto without_number = [&](const Values& values) {
    Exprs rest;
    for (size_t i = 1; i < values.size(); ++i) rest.push_back(count.sibling(values[i]));
    return rest;
  };
  Values initial{dim_value(count, 0)};
  initial.insert(initial.end(), state.begin(), state.end());
  return without_number(count.builder().loop(count > 0, initial, [&](const Values& now) {
    const Expr number = count.sibling(now[0]), following = number + 1;
    Values next{following < count, following};
    for (const Expr& value : turn(number, without_number(now))) next.push_back(value);
    return next;
  }));
}

}  // namespace tirc::paddle
