#include "frontend_paddle/ops/families.h"

namespace tirc::paddle {
namespace {

Expr diagonal(Call& op) {
  const Expr x = op.input();
  int64_t first = op.axis("axis1", x.rank(), 0), second = op.axis("axis2", x.rank(), 1);
  // Paddle 2's trace takes the earlier axis for the rows.
  if (op.is_legacy() && op.type() == "trace" && first > second) std::swap(first, second);
  const int64_t offset = op.integer("offset", 0);
  Ints order = axis_range(0, x.rank());
  std::erase_if(order, [&](int64_t axis) { return axis == first || axis == second; });
  order.insert(order.end(), {first, second});
  const Expr matrices = transpose(x, order);
  const Dim row = max(-Dim(offset), 0), column = max(offset, 0), width = matrices.dim(-1);
  const Dim count = max(min(matrices.dim(-2) - row, width - column), 0);
  const Dims flat =
      joined(dims_between(matrices.shape(), 0, x.rank() - 2), {matrices.dim(-2) * width});
  const Expr positions =
      iota(x, count) * dim_value(x, width + 1) + dim_value(x, row * width + column);
  return take(reshape(matrices, flat), positions, x.rank() - 2);
}

Expr convert_trace(Call& op) {
  const Expr x = diagonal(op);
  return squeeze(reduce(Reduce::sum, x, {x.rank() - 1}), {x.rank() - 1});
}

// A matrix's diagonal, or the matrix with a vector on it.
Expr convert_diag(Call& op) {
  const double background = op.real("padding_value", 0);
  if (op.input().rank() == 2) return diagonal(op);
  const Dim offset = op.integer("offset", 0);
  const Expr columns = pad(flatten(op.input()), {max(offset, 0)}, {max(-offset, 0)});
  const Expr positions = iota(columns, columns.dim(0));
  return select(equal(positions - unsqueeze(positions, 1), dim_value(columns, offset)), columns,
                background);
}

Expr convert_bilinear(Call& op) {
  const Expr rows = matmul(op.input("x"), op.input("weight"));  // [outputs, batch, y's width]
  const Expr result =
      transpose(squeeze(reduce(Reduce::sum, rows * op.input("y"), {2}), {2}), {1, 0});
  return op.has("bias") ? result + op.input("bias") : result;
}

// Divides a weight by its largest singular value, as power iteration estimates it.
Expr convert_spectral_norm(Call& op) {
  constexpr int64_t max_iterations = 1000;
  const Expr weight = op.input("weight"),
             moved = move_axis(weight, op.axis("dim", weight.rank(), 0), 0);
  const Expr matrix = reshape(moved, {moved.dim(0), size_between(moved, 1, moved.rank())});
  const double epsilon = op.real("eps", 1e-12);
  const int64_t iterations = op.integer("power_iters", 1);
  if (iterations > max_iterations) throw unsupported("power_iters={}", iterations);
  const auto unit = [&](Expr e) { return e / (sqrt(reduce(Reduce::sum, e * e, {0})) + epsilon); };
  Expr u = unsqueeze(flatten(op.input("u")), 1), v = unsqueeze(flatten(op.input("v")), 1);
  for (int64_t i = 0; i < iterations; ++i) {
    v = unit(matmul(transpose(matrix, {1, 0}), u));
    u = unit(matmul(matrix, v));
  }
  return weight / reshape(reduce(Reduce::sum, u * matmul(matrix, v), {0}), {});
}

}  // namespace

Converters matrix_converters() {
  return {
      {"bilinear", "bilinear_tensor_product", "X Y Weight Bias -> Out", convert_bilinear},
      {"diag", "diag_v2", "X -> Out", convert_diag},
      {"diagonal", "diagonal", "x:Input -> Out", diagonal},
      {"spectral_norm", "spectral_norm", "Weight U V -> Out", convert_spectral_norm, "",
       "At most 1000 iterations."},
      {"trace", "trace", "x:Input -> Out", convert_trace},
  };
}

}  // namespace tirc::paddle
