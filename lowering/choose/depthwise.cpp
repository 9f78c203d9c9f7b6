#include "lowering/choose/depthwise.h"

#include <algorithm>
#include <bit>

namespace tirc::lowering {
namespace {

constexpr int64_t strip_rows = 16;
constexpr int64_t least_strip_pixel_bytes = 512;

// A tile's pixels, one row of the filter and an input share the registers.
std::vector<int> tile_widths(const Target& target, const Window& window) {
  const auto taps = static_cast<int>(std::min<int64_t>(window.size[1], 7));
  const int widest = std::min(target.registers.count - taps - 2, 10);
  const Dim width = window.result_shape[2];
  if (!width.is_constant()) return {std::min(widest, 8), 4, 1};
  const int64_t tiles = ceil_div(width, widest).value();
  return {static_cast<int>(ceil_div(width, tiles).value())};
}

}  // namespace

DepthwiseTiling choose_depthwise(const Target& target, const DotStep& step, const Window& window,
                                 bool by_rows, const Estimator& estimate) {
  const int64_t channels = window.result_shape[3].value();
  const auto lanes = static_cast<int>(std::min<uint64_t>(
      target.registers.lanes(step.sum), std::bit_floor(static_cast<uint64_t>(channels))));
  DepthwiseTiling tiling{{&step, 1, 1, lanes}, tile_widths(target, window)};
  // Long rows would push each other out of the cache before the next window reads them again.
  if (!by_rows && channels * size_bytes(step.left) >= least_strip_pixel_bytes)
    tiling.strip_rows = strip_rows;
  // A smaller image is still in the second-level cache from the kernel that wrote it.
  tiling.looks_ahead = estimate(product(window.image_shape) * size_bytes(step.left)) >=
                       target.caches.second_level_bytes * 3 / 4;
  return tiling;
}

}  // namespace tirc::lowering
