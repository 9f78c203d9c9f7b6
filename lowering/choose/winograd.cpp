#include "lowering/choose/winograd.h"

#include <algorithm>

#include "lowering/choose/blocking.h"

namespace tirc::lowering {
namespace {

struct CostModel {
  const Target& target;
  const DotStep& step;
  const Estimator& estimate;

  double direct_cycles(const Window& window, int64_t ins, int64_t outs, int64_t groups) const {
    const ProductSize size{estimate(product(std::span(window.result_shape).first(3))),
                           window.size[0] * window.size[1] * ins, outs};
    const RegisterTile tile =
        choose_tile(target, step, size, most_tile_rows(1), groups == 1 ? ins : 1);
    // Each group copies its own windows, at about a vector a cycle.
    const int64_t copying = groups > 1 ? size.rows * size.depth * groups / tile.lanes : 0;
    return cycles_with_weights(target, step,
                               cycles_of(target, tile, size) + static_cast<double>(copying),
                               size.depth * outs);
  }

  // Fills in the blocking, and returns the cycles that the kernel should take.
  double choose_blocks(WinogradShape& shape, int64_t outs) const {
    const Dim patches = product(shape.patch_counts());
    const ProductSize size{estimate(patches), shape.depth(), outs};
    RegisterTile tile = choose_tile(target, step, {size.rows, size.depth, outs / shape.groups},
                                    most_tile_rows(1), shape.groups == 1 ? size.depth : 1);
    while (shape.groups > 1 && outs / shape.groups % tile.columns() != 0) --tile.vectors;
    const int64_t points = shape.points();
    const int64_t weights = shape.filter_points() * shape.depth() * outs;
    const int64_t weight_bytes = weights * size_bytes(step.right);
    const int64_t cache_bytes = target.caches.second_level_bytes;
    const int64_t tile_bytes =
        points * tile.rows *
        (shape.row_elements() * size_bytes(step.left) + tile.columns() * size_bytes(step.sum));
    // Weights beyond the cache are fetched for each block, so a block needs many patches.
    const int64_t least_rows = weight_bytes > 4 * cache_bytes ? 24 : 12;
    const int64_t block_tiles =
        std::max(cache_bytes / 4 / tile_bytes, ceil_quotient(least_rows, tile.rows));
    shape.blocking = {{tile, outs, true},
                      block_tiles,
                      weight_bytes > cache_bytes / 2
                          ? prefetch_lines(tile, std::min(size.rows, block_tiles * tile.rows))
                          : 0,
                      if_negative(6 * patches - outs, 1, 0)};
    const int64_t passes = shape.axes[0].side() > 1 && shape.axes[1].side() > 1 ? 2 : 1;
    const int64_t transforms =
        (2 + passes) * points * size.rows * (shape.row_elements() + outs) / tile.lanes;
    return cycles_with_weights(
               target, step, static_cast<double>(points) * cycles_of(target, tile, size), weights) +
           static_cast<double>(transforms);
  }
};

// A stride saves less. On few channels, and so on large images, the direct kernel in a chain wins.
bool suits(const Window& window, int axis, int64_t ins) {
  return window.strides[axis] == 1 || (window.strides[axis] == 2 && window.size[axis] == 3 &&
                                       window.dilations[axis] == 1 && ins >= 64);
}

// The cheapest way to cover a window's taps with so many interpolation points.
WinogradAxis choose_axis(int64_t window_taps, int64_t dilation, int64_t stride, int64_t side) {
  if (window_taps == 1) return {};
  if (stride == 2) return {.results = side - 1, .taps = 3, .stride = 2};
  WinogradAxis best;
  for (int64_t taps = 2; taps < side; ++taps) {
    const WinogradAxis axis{side - taps + 1, taps, ceil_div(window_taps, taps).value(), dilation};
    if (taps == 2 || axis.pieces * best.results <= best.pieces * axis.results) best = axis;
  }
  return best;
}

}  // namespace

std::optional<WinogradChoice> choose_winograd(const Target& target, const DotStep& step,
                                              const Window& window, int64_t ins, int64_t groups,
                                              const Estimator& estimate) {
  const int64_t outs = window.result_shape[3].value();
  if (window.size == Ints{1, 1} || !suits(window, 0, ins) || !suits(window, 1, ins) ||
      std::min(ins * groups, outs) < 16 ||
      (groups > 1 && outs / groups % target.registers.lanes(step.sum) != 0))
    return std::nullopt;

  const CostModel model{target, step, estimate};
  std::optional<WinogradChoice> best;
  double best_cycles = 0.9 * model.direct_cycles(window, ins, outs, groups);
  for (const int64_t side : {4, 6}) {
    WinogradShape shape{window, {}, ins * groups, groups};
    for (const int axis : {0, 1})
      shape.axes[axis] =
          choose_axis(window.size[axis], window.dilations[axis], window.strides[axis], side);
    if (groups > 1 && shape.pieces() > 1) continue;
    if (const double cycles = model.choose_blocks(shape, outs); cycles < best_cycles) {
      best = {shape, cycles};
      best_cycles = cycles;
    }
  }
  return best;
}

}  // namespace tirc::lowering
