#include "frontend_paddle/ops/linear_algebra.h"

#include "ir/ops/numeric.h"

namespace tirc::paddle {
namespace {

// Each element's column less its row.
Expr offsets(Expr any, Dim rows, Dim columns) {
  return iota(any, columns) - unsqueeze(iota(any, rows), 1);
}

Expr offsets(Expr a) { return offsets(a, a.dim(normalize_axis(-2, a.rank())), a.dim(-1)); }

}  // namespace

Expr transposed(Expr a) { return move_axis(a, -1, -2); }

Dims batch_of(Expr a) { return dims_between(a.shape(), 0, a.rank() - 2); }

Expr identity_like(Expr a) {
  const Dim size = a.dim(normalize_axis(-1, a.rank()));
  return cast(equal(offsets(a, size, size), 0), a.dtype());
}

Expr triangle(Expr a, bool upper) {
  return select(upper ? offsets(a) >= 0 : offsets(a) <= 0, a, 0);
}

Expr with_diagonal(Expr a, double value) { return select(equal(offsets(a), 0), value, a); }

Expr solve(Expr a, Expr b, Solve::Form form) {
  const Dims batch = Inference({}).broadcast(batch_of(a), batch_of(b));
  const auto spread = [&](Expr x) {
    return broadcast_to(x, joined(batch, {x.dim(-2), x.dim(-1)}));
  };
  if (product(batch_of(a)) != 1 || product(batch) == 1)
    return emit(Solve{form}, {spread(a), spread(b)});
  // One matrix is factored once, with every right-hand side beside the others.
  const Expr rows_first = move_axis(spread(b), -2, 0);
  const Expr columns = reshape(rows_first, {b.dim(-2), product(batch) * b.dim(-1)});
  const Expr x = emit(Solve{form}, {reshape(a, {a.dim(-2), a.dim(-1)}), columns});
  return move_axis(reshape(x, rows_first.shape()), 0, -2);
}

Expr matrix_power(Expr a, int64_t n) {
  Expr square = n < 0 ? emit(Inverse{}, {a}) : a, result;
  for (int64_t rest = n; rest != 0; rest /= 2) {
    if (rest % 2 != 0) result = result ? matmul(result, square) : square;
    if (rest / 2 != 0) square = matmul(square, square);
  }
  return result ? result : broadcast_to(identity_like(square), square.shape());
}

Expr real_form(Complex a) {
  const int64_t rows = normalize_axis(-2, a.real.rank());
  const Expr top = concatenate({a.real, -a.imaginary}, rows + 1);
  return concatenate({top, concatenate({a.imaginary, a.real}, rows + 1)}, rows);
}

}  // namespace tirc::paddle
