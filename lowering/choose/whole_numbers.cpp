#include "lowering/choose/whole_numbers.h"

#include <algorithm>
#include <cmath>

#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"
#include "ir/ops/pool.h"
#include "ir/ops/product.h"

namespace tirc::lowering {
namespace {

constexpr int most_ops_followed = 24;
constexpr double widest_grid = 1 << 15;
// In steps. Scales that were folded into the weights have each left a rounding error.
constexpr double slack = 1e-3;

// What is known of a value's elements, NaN aside.
struct Elements {
  double low = -HUGE_VAL;
  double high = HUGE_VAL;
  double step = 0;  // If set, each is a multiple of it.
};

bool is_multiple(double value, double step) {
  return std::abs(value / step - std::nearbyint(value / step)) <= slack;
}

bool picks_elements(const Node& node) {
  const auto* pool = node.as<Pool2d>();
  return node.as<Reshape>() != nullptr || node.as<Transpose>() != nullptr ||
         node.as<Slice>() != nullptr || (pool != nullptr && pool->kind == PoolKind::max);
}

Elements with_constant(Elements x, Binary::Kind kind, double constant) {
  if (!std::isfinite(constant)) return {};
  if (kind == Binary::maximum || kind == Binary::minimum) {
    const auto limit = [&](double end) {
      return kind == Binary::maximum ? std::max(end, constant) : std::min(end, constant);
    };
    return {limit(x.low), limit(x.high), x.step != 0 && is_multiple(constant, x.step) ? x.step : 0};
  }
  if ((kind != Binary::multiply && kind != Binary::divide) || constant <= 0) return {};
  const double factor = kind == Binary::multiply ? constant : 1 / constant;
  return {x.low * factor, x.high * factor, x.step * factor};
}

Elements elements_of(Value value, int ops_left) {
  const Node* node = value.node();
  if (node == nullptr || node->operands.empty() || ops_left == 0) return {};
  const auto operand = [&](size_t i) { return elements_of(node->operands[i], ops_left - 1); };
  if (picks_elements(*node)) return operand(0);
  if (const auto* unary = node->as<Unary>()) {
    if (unary->kind != Unary::round_even && unary->kind != Unary::round_away) return {};
    const Elements x = operand(0);
    return {std::ceil(x.low - 0.5 - slack), std::floor(x.high + 0.5 + slack), 1};
  }
  const auto* binary = node->as<Binary>();
  if (binary == nullptr) return {};
  const size_t side =
      binary->kind != Binary::divide && node->operands[0].constant() != nullptr ? 0 : 1;
  const Tensor* constant = node->operands[side].constant();
  if (constant == nullptr || constant->element_count() != 1) return {};
  return with_constant(operand(1 - side), binary->kind, constant->real_at(0));
}

std::optional<Grid> grid_of(Value value) {
  const auto [low, high, step] = elements_of(value, most_ops_followed);
  if (step < 1e-30 || step > 1e30 || std::max(-low, high) > widest_grid * step) return {};
  return Grid{step, std::llround(std::min(low, 0.0) / step),
              std::llround(std::max(high, 0.0) / step)};
}

// A column that has a scale of its own reaches 127 steps. One that shares a scale may reach any.
std::optional<float> step_of(const float* column, int64_t depth, int64_t stride) {
  double lowest = 0, highest = 0;
  for (int64_t k = 0; k < depth; ++k) {
    lowest = std::min<double>(lowest, column[k * stride]);
    highest = std::max<double>(highest, column[k * stride]);
  }
  if (lowest == highest) return 1;
  for (int steps = 1; steps <= (-lowest > highest ? 128 : 127); ++steps) {
    const auto step = static_cast<float>(std::max(-lowest, highest) / steps);
    int64_t k = 0;
    while (k < depth && is_multiple(column[k * stride], step)) ++k;
    if (k == depth && std::isnormal(step) && highest < 127.5 * step) return step;
  }
  return {};
}

}  // namespace

std::optional<ProductGrids> grids_of(const Node& product) {
  const std::optional<Grid> left = grid_of(product.operands[0]);
  if (!left) return {};
  const Tensor& weights = *product.operands[1].constant();
  const int64_t columns = product.result().dim(-1).value();
  const int64_t depth = weights.element_count() / columns;
  const bool is_matmul = product.op.as<Matmul>() != nullptr;
  ProductGrids grids{*left};
  for (int64_t column = 0; column < columns; ++column) {
    const float* first = weights.data<float>() + column * (is_matmul ? 1 : depth);
    const std::optional<float> step = step_of(first, depth, is_matmul ? columns : 1);
    if (!step) return {};
    grids.column_steps.push_back(*step);
  }
  return grids;
}

}  // namespace tirc::lowering
