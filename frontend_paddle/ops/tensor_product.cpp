#include <algorithm>

#include "frontend_paddle/ops/families.h"

namespace tirc::paddle {
namespace {

// Paddle's default axis stands for the first of size 3.
Expr convert_cross(Call& op) {
  constexpr int64_t default_axis = 9;
  const Exprs both = broadcast_together({op.input("x"), op.input("y")});
  const Dims shape = both[0].shape();
  int64_t axis = op.integer("axis", default_axis);
  if (axis == default_axis) axis = std::ranges::find(shape, Dim(3)) - shape.begin();
  axis = normalize_axis(axis, both[0].rank());
  Dims checked = shape;
  checked[axis] = 3;
  const auto at = [&](int which, int64_t i) {
    return element(reshape(both[which], checked), axis, i % 3);
  };
  Exprs components;
  for (int64_t i = 0; i < 3; ++i)
    components.push_back(at(0, i + 1) * at(1, i + 2) - at(0, i + 2) * at(1, i + 1));
  return stack(components, axis);
}

Expr convert_kron(Call& op) {
  const int64_t rank = std::max(op.input("x").rank(), op.input("y").rank());
  const Expr x = to_rank(op.input("x"), rank), y = to_rank(op.input("y"), rank);
  Dims outer, inner, shape;
  for (int64_t axis = 0; axis < rank; ++axis) {
    outer.insert(outer.end(), {x.dim(axis), 1});
    inner.insert(inner.end(), {1, y.dim(axis)});
    shape.push_back(x.dim(axis) * y.dim(axis));
  }
  return reshape(reshape(x, outer) * reshape(y, inner), shape);
}

// Multiplies across the largest inner size first, which keeps what remains small.
Expr convert_multi_dot(Call& op) {
  Exprs chain = op.inputs();
  Ints added;
  if (chain.front().rank() == 1) added.push_back(0), chain.front() = unsqueeze(chain.front(), 0);
  if (chain.back().rank() == 1) added.push_back(1), chain.back() = unsqueeze(chain.back(), 1);
  for (const Expr& matrix : chain) expect_rank(matrix, 2, "a factor");
  while (chain.size() > 1) {
    const auto left = std::max_element(chain.begin(), chain.end() - 1, [](Expr a, Expr b) {
      return a.dim(1).upper_bound() < b.dim(1).upper_bound();
    });
    *left = matmul(left[0], left[1]);
    chain.erase(left + 1);
  }
  return squeeze(chain[0], added);
}

}  // namespace

Converters tensor_product_converters() {
  return {
      {"cross", "cross", "X Y axis:dim -> Out", convert_cross, "",
       "The default axis is the first whose size is fixed at 3."},
      {"kron", "kron", "X Y -> Out", convert_kron},
      {"multi_dot", "multi_dot", "X -> Out", convert_multi_dot},
  };
}

}  // namespace tirc::paddle
