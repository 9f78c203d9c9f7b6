#include "lowering/choose/precision.h"

#include <algorithm>
#include <cmath>

#include "ir/ops/product.h"
#include "lowering/choose/tiles.h"

namespace tirc::lowering {
namespace {

// Fewer are the colours of a picture, and an error there reaches every later layer.
constexpr int64_t least_channels = 16;
// Digits are not given away for less than this.
constexpr double least_gain = 1.1;

// What quantising and scaling back take, beside the sums.
constexpr double cycles_per_row = 24;
constexpr double cycles_per_left_vector = 3;
constexpr double cycles_per_copied_vector = 1.5;
constexpr double cycles_per_result_vector = 2;

// Nothing for a product that has no one constant matrix, or is known to be touchy.
std::optional<ProductSize> size_if_suited(const Node& node, const Estimator& estimate) {
  const Tensor* weights = node.operands[1].constant();
  if (weights == nullptr || weights->element_count() == 0) return {};
  const Dims& shape = node.result().shape();
  const int64_t rows = estimate(product(std::span(shape).first(shape.size() - 1)));
  const int64_t columns = shape.back().value();
  const int64_t depth = weights->element_count() / columns;
  if (const auto* conv = node.op.as<Conv2d>()) {
    const bool is_gate = shape[1] == 1 && shape[2] == 1 && has_one_tap(node);
    if (conv->groups != 1 || weights->shape()[1] < least_channels || is_gate) return {};
  } else if (depth != weights->shape().end()[-2] || depth < least_channels) {
    return {};
  }
  const std::span values(weights->data<float>(), weights->element_count());
  if (depth > deepest_integer_sum ||
      !std::ranges::all_of(values, [](float value) { return std::isfinite(value); }))
    return {};
  return ProductSize{rows, depth, columns};
}

// Whether the step multiplies these numbers by any bytes, with no sum saturating.
bool takes_exactly(const DotStep& step, const Grid& left) {
  if (left.high - left.low > 255 || std::max(-left.low, left.high) > 255) return false;
  return step.widening.empty() || left.high - left.low < 128;
}

double cycles_on(const Target& target, const DotStep& step, const ProductSize& size,
                 bool copies_windows) {
  const RegisterTile tile = choose_tile(target, step, size, most_tile_rows(1));
  double cycles = cycles_of(target, tile, size);
  if (step.is_integer()) {
    const auto vectors = [&](int64_t count) {
      return static_cast<double>(ceil_quotient(count, tile.lanes));
    };
    const double per_left =
        cycles_per_left_vector + (copies_windows ? cycles_per_copied_vector : 0);
    cycles += static_cast<double>(size.rows) * (cycles_per_row + vectors(size.depth) * per_left +
                                                vectors(size.columns) * cycles_per_result_vector);
  }
  return cycles_with_weights(target, step, cycles, size.depth * size.columns);
}

}  // namespace

std::optional<ProductChoice> choose_integers(const Node& product, const Target& target,
                                             DType narrowest, const Estimator& estimate,
                                             bool is_exact,
                                             const std::optional<WinogradChoice>& winograd) {
  if (narrowest == DType::f32) return {};
  const std::optional<ProductSize> size = size_if_suited(product, estimate);
  if (!size) return {};
  std::optional<ProductGrids> grids = grids_of(product);
  if (is_exact && !grids) return {};

  const bool copies = product.op.as<Conv2d>() != nullptr && !has_one_tap(product);
  const DotStep* best = nullptr;
  double best_cycles = (winograd ? winograd->cycles
                                 : cycles_on(target, *target.dot_step(DType::f32), *size, copies)) /
                       least_gain;
  for (const DotStep& step : target.dot_steps) {
    if (!step.is_integer() || size_bytes(step.right) < size_bytes(narrowest) ||
        (grids && !takes_exactly(step, grids->left)))
      continue;
    if (const double cycles = cycles_on(target, step, *size, copies);
        cycles < best_cycles || target.apart) {
      best = &step;
      best_cycles = cycles;
    }
  }
  if (best == nullptr) return {};
  return ProductChoice{Algorithm::matrix, best, {}, std::move(grids)};
}

}  // namespace tirc::lowering
