#include <limits>

#include "frontend_paddle/complex.h"
#include "frontend_paddle/ops/families.h"
#include "frontend_paddle/ops/linear_algebra.h"
#include "frontend_paddle/rank.h"
#include "ir/ops/internal/orthogonal.h"

namespace tirc::paddle {
namespace {

void convert_qr(Call& op) {
  enum Mode { reduced, complete, only_r };
  const size_t mode = op.choice("mode", {"reduced", "complete", "r"});
  const Exprs factors = emit_many(Qr{mode == complete}, {op.input()});
  op.bind(0, mode == only_r ? full(scalar_like(factors[0], 0), {0}) : factors[0]);
  op.bind(1, factors[1]);
}

void convert_svd(Call& op) {
  const Svd::Vectors asked = op.flag("full_matrices") ? Svd::complete : Svd::thin;
  const bool has_vectors = op.is_used(0) || op.is_used(2);
  const Exprs parts = emit_many(Svd{has_vectors ? asked : Svd::none}, {op.input()});
  op.bind(1, parts[0]);
  if (!has_vectors) return;
  op.bind(0, parts[1]);
  op.bind(2, transposed(parts[2]));
}

// A complex matrix's real form has each of its values twice.
Expr every_other(Expr values) { return slice(values, values.rank() - 1, 0, far_end, 2); }

Expr singular_values(Call& op) {
  if (op.datum().kind != Datum::complex) return emit(Svd{}, {op.input()});
  return every_other(emit(Svd{}, {real_form(complex_input(op))}));
}

// Of the symmetric or Hermitian matrix that has that triangle.
Expr eigenvalues(Call& op, bool is_upper) {
  const Complex a = is_upper ? complex_input(op).each(transposed) : complex_input(op);
  if (op.datum().kind != Datum::complex) return emit(SymmetricEigen{}, {a.real});
  const Expr below = triangle(a.imaginary, false);
  return every_other(emit(SymmetricEigen{}, {real_form({a.real, below - transposed(below)})}));
}

void convert_eigh(Call& op) {
  const bool is_upper = op.choice("UPLO", {"L", "U"}) + op.choice("uplo", {"L", "U"}) != 0;
  if (!op.is_used(1)) return op.bind(0, eigenvalues(op, is_upper));
  const Expr a = is_upper ? transposed(op.input()) : op.input();
  const Exprs parts = emit_many(SymmetricEigen{true}, {a});
  op.bind(0, parts[0]);
  op.bind(1, parts[1]);
}

// Paddle iterates on the transpose here, and doing the same more often gives its order.
Datum convert_eigvals(Call& op) {
  const Exprs parts = emit_many(GeneralEigen{}, {transposed(op.input())});
  return Complex(parts[0], parts[1]).datum();
}

void convert_eig(Call& op) {
  const Exprs parts = emit_many(GeneralEigen{op.is_used(1)}, {op.input()});
  for (size_t i = 0; i < parts.size(); i += 2)
    op.bind(i / 2, Complex(parts[i], parts[i + 1]).datum());
}

double epsilon_of(Expr x) {
  return x.dtype() == DType::f32 ? std::numeric_limits<float>::epsilon()
                                 : std::numeric_limits<double>::epsilon();
}

// Counts the singular values above both `absolute` and `relative` times the largest.
Expr rank_of(Call& op, Expr absolute, Expr relative) {
  const Expr values = op.flag("hermitian") ? abs(eigenvalues(op, false)) : singular_values(op);
  const Expr largest = reduce(Reduce::max, values, {values.rank() - 1});
  const Expr above = values > maximum(unsqueeze(absolute, -1), unsqueeze(relative, -1) * largest);
  const Expr ones = cast(above, op.is_legacy() ? DType::i32 : DType::i64);
  return squeeze(reduce(Reduce::sum, ones, {ones.rank() - 1}), {ones.rank() - 1});
}

Expr default_tolerance(Expr a) {
  return dim_value(a, max(a.dim(normalize_axis(-2, a.rank())), a.dim(-1)), a.dtype()) *
         epsilon_of(a);
}

Expr convert_matrix_rank(Call& op) {
  const Expr a = complex_input(op).real, zero = scalar_like(a, 0);
  const bool is_default = op.flag("use_default_tol", true), is_given = op.is_tensor("tol");
  const Expr absolute = is_given     ? cast(op.input("tol"), a.dtype())
                        : is_default ? zero
                                     : op.scalar("tol", a.dtype(), 0);
  return rank_of(op, absolute, is_default ? default_tolerance(a) : zero);
}

Expr convert_matrix_rank_by_both(Call& op) {
  const Expr a = complex_input(op).real, absolute = cast(op.input("atol"), a.dtype());
  return rank_of(op, absolute,
                 op.has("rtol") ? cast(op.input("rtol"), a.dtype())
                                : select(equal(absolute, 0), default_tolerance(a), 0));
}

// Paddle has them only for tall matrices of full rank. `rank` is null if it does not look.
Expr residuals(Call& op, Expr errors, Dim columns, Expr rank) {
  const int64_t rows = errors.rank() - 2;
  const Expr sums = squeeze(reduce(Reduce::sum, errors * errors, {rows}), {rows});
  Dim test = errors.dim(rows) - columns - 1;
  if (rank && test.upper_bound() >= 0) {
    const Expr lowest = reduce(Reduce::min, cast(flatten(rank), DType::i64), {0});
    test = min(test, op.builder().read_dims(lowest).at(0) - columns);
  }
  if (test.upper_bound() < 0) return full(scalar_like(sums, 0), {0});
  if (sums.rank() > 1) return assume_rank(op, sums, test);
  return slice(sums, 0, 0, if_negative(test, 0, sums.dim(0)));
}

// Every driver finds the least solution. `gels` takes the rank to be full.
void convert_lstsq(Call& op) {
  enum Driver { gels, gelsy };
  const size_t driver = op.choice("driver", {"gels", "gelsy", "gelsd", "gelss"});
  const Expr a = op.input("x"), b = op.input("y"), given = op.scalar("rcond", a.dtype(), 0);
  const Exprs parts = emit_many(Svd{Svd::thin}, {a});
  const Expr values = parts[0], cutoff = select(given < 0, epsilon_of(a), given);
  const int64_t last = values.rank() - 1;
  const Expr kept =
      values > reduce(Reduce::max, values, {last}) * (driver == gels ? given * 0 : cutoff);
  const Expr weights = unsqueeze(select(kept, 1 / values, 0), -1);
  const Expr x = matmul(parts[2], weights * matmul(transposed(parts[1]), b));
  const Expr rank = squeeze(reduce(Reduce::sum, cast(kept, DType::i32), {last}), {last});
  op.bind(0, x);
  if (driver == gelsy)
    op.bind(1, full(scalar_like(a, 0), {0}));
  else if (op.is_used(1))
    op.bind(1, residuals(op, matmul(a, x) - b, a.dim(-1), driver == gels ? Expr() : rank));
  op.bind(2, rank);
  op.bind(3, values);
}

}  // namespace

Converters decomposition_converters() {
  constexpr auto eigen = "X -> Eigenvalues Eigenvectors";
  constexpr auto signs = "A vector's sign may differ from Paddle's.";
  constexpr auto order = "The order, and a vector's sign, may differ from Paddle's.";
  return {
      {"eig", "eig", eigen, convert_eig, "", order},
      {"eigh eigvalsh", "eigh eigvalsh", eigen, convert_eigh, "", signs},
      {"eigvals", "eigvals", "X -> Out", convert_eigvals, "",
       "The order may differ from Paddle's."},
      {"lstsq", "lstsq", "X Y rcond:rcond -> Solution Residuals Rank SingularValues", convert_lstsq,
       "", "Every driver uses singular values. A batch of one keeps its axis."},
      {"matrix_rank matrix_rank_tol", "matrix_rank", "X tol:TolTensor|tol -> Out",
       convert_matrix_rank},
      {"matrix_rank_atol_rtol", "", "X Atol Rtol -> Out", convert_matrix_rank_by_both},
      {"qr", "qr", "X -> Q R", convert_qr},
      {"svd", "svd", "X -> U S VH", convert_svd, "", signs},
      {"svdvals", "", "X -> Out", singular_values},
  };
}

}  // namespace tirc::paddle
