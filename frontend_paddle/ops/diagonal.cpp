// Ops that write along a diagonal, or list a triangle.
#include <algorithm>

#include "frontend_paddle/ops/families.h"

namespace tirc::paddle {
namespace {

// The order that moves the op's two axes to the end.
Ints matrices_last(Call& op, int64_t rank, int64_t first, int64_t second) {
  first = op.axis("dim1", rank, first), second = op.axis("dim2", rank, second);
  if (first == second) throw invalid("its two axes are both axis {}", first);
  Ints order = axis_range(0, rank);
  std::erase_if(order, [&](int64_t axis) { return axis == first || axis == second; });
  order.insert(order.end(), {first, second});
  return order;
}

Expr moved_back(Expr x, const Ints& order) {
  Ints inverse(order.size());
  for (int64_t i = 0; i < std::ssize(order); ++i) inverse[order[i]] = i;
  return transpose(x, inverse);
}

// Matrices of `rows` by `columns`, with the lines of `values` on a diagonal.
Expr on_diagonal(Expr values, Dim offset, Dim rows, Dim columns, Term background) {
  Dims before(values.rank(), 0), after = before;
  before.back() = max(offset, 0);
  after.back() = max(columns - before.back() - values.dim(-1), 0);
  const Expr line = slice(pad(values, before, after), values.rank() - 1, 0, columns);
  const Expr offsets = iota(values, columns) - unsqueeze(iota(values, rows), 1);
  return select(equal(offsets, dim_value(values, offset)), unsqueeze(line, -2), background);
}

Expr convert_diag_embed(Call& op) {
  const Expr x = op.input();
  const Dim offset = op.integer("offset", 0), size = x.dim(-1) + max(offset, -offset);
  return moved_back(on_diagonal(x, offset, size, size, 0), matrices_last(op, x.rank() + 1, -2, -1));
}

Expr convert_fill_diagonal_tensor(Call& op) {
  const Ints order = matrices_last(op, op.input().rank(), 0, 1);
  const Expr x = transpose(op.input(), order);
  const Dim offset = op.integer("offset", 0), rows = x.dim(-2), columns = x.dim(-1);
  const Dim count = max(min(rows + min(offset, 0), columns - max(offset, 0)), 0);
  const Expr values =
      reshape(op.input("y"), joined(dims_between(x.shape(), 0, x.rank() - 2), {count}));
  return moved_back(on_diagonal(values, offset, rows, columns, x), order);
}

// Paddle steps through the flat tensor. With `wrap`, a tall matrix's diagonal starts again.
Expr convert_fill_diagonal(Call& op) {
  const Expr x = op.input(), offset = op.scalar("offset", DType::i64, 0);
  Dim step = 0;
  for (int64_t axis = 0; axis < x.rank(); ++axis) step = step + size_between(x, axis + 1, x.rank());
  const Dim count = x.element_count(), width = x.dim(1);
  const Expr origin = reshape(iota(x, count), x.shape()) - offset;
  const auto rest = [&](Dim by) {
    return binary(Binary::modulo, origin, dim_value(x, max(by, 1)));
  };
  const Expr column = rest(width) + offset;
  const Expr end = dim_value(x, op.flag("wrap") ? count : min(count, width * width));
  const Expr is_set = (origin >= 0) & (origin < end) & equal(rest(step), 0) & (column >= 0) &
                      (column < dim_value(x, width));
  return select(is_set, op.scalar("value", x.dtype(), 0), x);
}

Expr triangle_indices(Call& op, bool lower) {
  constexpr int64_t most_elements = int64_t{1} << 26;
  const int64_t rows = op.integer(lower ? "rows" : "row"),
                columns = op.integer(lower ? "cols" : "col");
  if (rows < 0 || columns < 0) throw invalid("its matrix is {} by {}", rows, columns);
  if (rows > most_elements / std::max<int64_t>(columns, 1))
    throw unsupported("a matrix of over {} elements", most_elements);
  const int64_t offset = op.integer("offset", 0);
  Ints places, second;
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      if (lower ? column - row > offset : column - row < offset) continue;
      places.push_back(row);
      second.push_back(column);
    }
  }
  places.insert(places.end(), second.begin(), second.end());
  return op.constant(
      Tensor::of_ints(op.dtype().value_or(DType::i64), {2, std::ssize(second)}, places));
}

}  // namespace

Converters diagonal_converters() {
  constexpr auto bounded = "The matrix has at most 2^26 elements.";
  return {
      {"diag_embed", "diag_embed", "x:Input -> Out", convert_diag_embed},
      {"fill_diagonal", "fill_diagonal", "X -> Out", convert_fill_diagonal},
      {"fill_diagonal_tensor", "fill_diagonal_tensor", "X Y -> Out", convert_fill_diagonal_tensor},
      {"tril_indices", "tril_indices", "-> out",
       [](Call& op) { return triangle_indices(op, true); }, "", bounded},
      {"triu_indices", "triu_indices", "-> out",
       [](Call& op) { return triangle_indices(op, false); }, "", bounded},
  };
}

}  // namespace tirc::paddle
