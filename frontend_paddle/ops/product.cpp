#include "frontend_paddle/ops/families.h"
#include "ir/ops/numeric.h"

namespace tirc::paddle {
namespace {

Expr swap_last_two(Expr x) { return move_axis(x, -1, -2); }

// NumPy's rule: a vector is a row on the left and a column on the right, and loses that axis again.
Expr convert_matmul(Call& op) {
  const Expr x = op.input("x"), y = op.input("y");
  const bool transpose_x = op.flag("transpose_x"), transpose_y = op.flag("transpose_y");
  const Expr left = x.rank() == 1 ? unsqueeze(x, 0) : transpose_x ? swap_last_two(x) : x;
  const Expr right = y.rank() == 1 ? unsqueeze(y, 1) : transpose_y ? swap_last_two(y) : y;
  const Expr result = matmul(left, right);
  Ints added;
  if (x.rank() == 1) added.push_back(result.rank() - 2);
  if (y.rank() == 1) added.push_back(result.rank() - 1);
  return squeeze(result, added);
}

Expr times(Expr x, double factor) { return factor == 1 ? x : x * factor; }

Expr convert_first_matmul(Call& op) {
  if (const int64_t heads = op.integer("head_number", 1); heads != 1)
    throw unsupported("head_number={}", heads);
  return times(convert_matmul(op), op.real("alpha", 1));
}

Expr convert_mul(Call& op) {
  const Expr x = op.input("x"), y = op.input("y");
  const int64_t rows = op.integer("x_num_col_dims", 1), inner = op.integer("y_num_col_dims", 1);
  const Dims leading = dims_between(x.shape(), 0, rows);
  const Expr left = reshape(x, joined(leading, {size_between(x, rows, x.rank())}));
  const Expr right =
      reshape(cast(y, x.dtype()), {size_between(y, 0, inner), size_between(y, inner, y.rank())});
  return reshape(matmul(left, right), joined(leading, dims_between(y.shape(), inner, y.rank())));
}

// As in BLAS, a factor of 0 leaves its term out, even a NaN.
Expr convert_addmm(Call& op) {
  const auto term = [&](Expr x, Call::Name name) {
    const double factor = op.real(name, 1);
    return factor == 0 ? full(scalar_like(x, 0), x.shape()) : times(x, factor);
  };
  return term(convert_matmul(op), "alpha") + term(op.input("input"), "beta");
}

Expr convert_linear(Call& op) {
  const Expr x = op.input(), weight = op.input("weight");
  const Expr right = op.flag("transpose_weight") ? swap_last_two(weight) : weight;
  const Expr result =
      x.rank() == 1 ? squeeze(matmul(unsqueeze(x, 0), right), {0}) : matmul(x, right);
  return op.has("bias") ? result + op.input("bias") : result;
}

Expr convert_dot(Call& op) {
  const Expr products = op.input("x") * op.input("y");
  const int64_t last = normalize_axis(-1, products.rank());
  return squeeze(reduce(Reduce::sum, products, {last}), {last});
}

}  // namespace

Converters product_converters() {
  return {
      {"addmm baddbmm", "addmm", "Input X Y Alpha Beta -> Out", convert_addmm},
      {"dot", "dot", "X Y -> Out", convert_dot},
      {"inverse", "inverse", "x:Input -> Output",
       [](Call& op) { return emit(Inverse{}, {op.input()}); }},
      {"linear_v2", "", "X Weight Bias -> Out", convert_linear},
      {"matmul bmm mv", "matmul_v2 bmm mv",
       "X y:Y|Vec transpose_x:trans_x transpose_y:trans_y -> Out", convert_matmul},
      {"legacy_matmul", "matmul", "X Y transpose_x:transpose_X transpose_y:transpose_Y -> Out",
       convert_first_matmul, "", "`head_number` is 1."},
      {"matmul_with_flatten", "mul", "X Y -> Out", convert_mul},
  };
}

}  // namespace tirc::paddle
