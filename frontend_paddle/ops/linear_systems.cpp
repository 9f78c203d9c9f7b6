#include "frontend_paddle/ops/families.h"
#include "frontend_paddle/ops/linear_algebra.h"

namespace tirc::paddle {
namespace {

Expr diagonal_of(Expr a) {
  const Dim rows = a.dim(-2), width = a.dim(-1);
  const Expr flat = reshape(a, joined(batch_of(a), {rows * width}));
  return take(flat, iota(a, min(rows, width)) * dim_value(a, width + 1), a.rank() - 2);
}

Expr reduce_last(Reduce::Kind kind, Expr x) {
  return squeeze(reduce(kind, x, {x.rank() - 1}), {x.rank() - 1});
}

Expr determinant(Call& op) {
  const Expr given = op.input();
  const Expr a = reshape(given, joined(batch_of(given), {given.dim(-1), given.dim(-1)}));
  const Exprs factors = emit_many(Lu{}, {a});
  const Expr pivots = diagonal_of(factors[0]);
  const Expr kept_its_row = equal(factors[1], iota(a, a.dim(-1)));
  return reduce_last(Reduce::product, select(kept_its_row, pivots, -pivots));
}

// As in Paddle, this is the logarithm of a determinant that may have overflowed.
Exprs sign_and_logarithm(Call& op) {
  const Expr value = determinant(op);
  return {cast(value > 0, value.dtype()) - cast(value < 0, value.dtype()), log(abs(value))};
}

void convert_slogdet_apart(Call& op) {
  const Exprs both = sign_and_logarithm(op);
  op.bind(0, both[0]);
  op.bind(1, both[1]);
}

// `y` is vectors if it has the shape of x's rows.
Expr convert_solve(Call& op) {
  const Expr a = op.input("x"), b = op.input("y");
  bool is_vectors = b.rank() == a.rank() - 1;
  for (int64_t axis = 0; is_vectors && axis < b.rank(); ++axis) {
    const Dim gap = a.dim(axis) - b.dim(axis);
    is_vectors = gap == 0 || !(a.dim(axis).is_constant() || b.dim(axis).is_constant());
  }
  if (!is_vectors && b.rank() != 1) return solve(a, b, Solve::general);
  const Expr x = solve(a, unsqueeze(b, -1), Solve::general);
  return squeeze(x, {x.rank() - 1});
}

Expr convert_triangular_solve(Call& op) {
  const Expr a = op.flag("unitriangular") ? with_diagonal(op.input(), 1) : op.input();
  const bool is_transposed = op.flag("transpose");
  return solve(is_transposed ? transposed(a) : a, op.input("y"),
               op.flag("upper", true) != is_transposed ? Solve::upper : Solve::lower);
}

Expr convert_cholesky(Call& op) {
  if (!op.flag("upper")) return emit(Cholesky{}, {op.input()});
  return transposed(emit(Cholesky{}, {transposed(op.input())}));
}

Expr convert_cholesky_solve(Call& op) {
  const Expr lower = op.flag("upper") ? transposed(op.input("y")) : op.input("y");
  return solve(transposed(lower), solve(lower, op.input("x"), Solve::lower), Solve::upper);
}

// LAPACK counts rows from 1, and reports the first pivot that is zero.
void convert_lu(Call& op) {
  if (!op.flag("pivot", true)) throw invalid("Paddle has no LU without pivoting on a CPU");
  const Exprs factors = emit_many(Lu{}, {op.input()});
  const Expr pivots = diagonal_of(factors[0]), none = dim_value(pivots, pivots.dim(-1) + 1);
  const Expr steps = iota(pivots, pivots.dim(-1)) + 1;
  const Expr first_zero = reduce_last(Reduce::min, select(equal(pivots, 0), steps, none));
  op.bind(0, factors[0]);
  op.bind(1, cast(factors[1] + 1, DType::i32));
  op.bind(2, cast(select(first_zero >= none, 0, first_zero), DType::i32));
}

// The P of a = P L U.
Expr permutation(Expr factors, Expr pivots) {
  const Dim rows = factors.dim(normalize_axis(-2, factors.rank()));
  const Expr order = emit(RowOrder{rows}, {cast(pivots, DType::i64) - 1});
  return cast(equal(unsqueeze(iota(order, rows), 1), unsqueeze(order, -2)), factors.dtype());
}

void convert_lu_unpack(Call& op) {
  const Expr a = op.input("x");
  op.bind(0, permutation(a, op.input("y")));
  const Dim k = min(a.dim(-2), a.dim(-1));
  op.bind(1, with_diagonal(triangle(slice(a, a.rank() - 1, 0, k), false), 1));
  op.bind(2, triangle(slice(a, a.rank() - 2, 0, k), true));
}

Expr convert_lu_solve(Call& op) {
  const Expr b = op.input("b"), upper = op.input("lu"), lower = with_diagonal(upper, 1);
  const Expr p = permutation(upper, op.input("pivots"));
  if (op.choice("trans", {"N", "T", "C"}) == 0)
    return solve(upper, solve(lower, matmul(transposed(p), b), Solve::lower), Solve::upper);
  return matmul(p,
                solve(transposed(lower), solve(transposed(upper), b, Solve::lower), Solve::upper));
}

}  // namespace

Converters linear_systems_converters() {
  constexpr auto two = "X Y -> Out";
  return {
      {"cholesky", "cholesky", "X -> Out", convert_cholesky},
      {"cholesky_solve", "cholesky_solve", two, convert_cholesky_solve},
      {"det", "determinant", "x:Input -> Out", determinant},
      {"lu", "lu", "X pivot:pivots -> Out Pivots Infos", convert_lu},
      {"lu_solve", "", "B Lu Pivots -> Out", convert_lu_solve},
      {"lu_unpack", "lu_unpack", "X y:Pivots -> Pmat L U", convert_lu_unpack,
       "unpack_ludata unpack_pivots"},
      {"matrix_power", "matrix_power", "X -> Out",
       [](Call& op) { return matrix_power(op.input(), op.integer("n")); }},
      {"slogdet", "slogdeterminant", "x:Input -> Out",
       [](Call& op) { return stack(sign_and_logarithm(op), 0); }},
      {"slogdet_v2", "", "X -> Sign Logdet", convert_slogdet_apart},
      {"solve", "solve", two, convert_solve, "",
       "`y` is a batch of vectors if it has the shape of `x` less an axis, and an open size is "
       "taken to equal only another open one."},
      {"triangular_solve", "triangular_solve", two, convert_triangular_solve},
  };
}

}  // namespace tirc::paddle
