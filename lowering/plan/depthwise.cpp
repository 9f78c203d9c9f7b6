#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "lowering/plan/product.h"

namespace tirc::lowering {
namespace {

constexpr int64_t least_distant_bytes = 384
                                        << 10;  // Such an image is not in the second-level cache.
constexpr int64_t strip_rows = 16;
constexpr int64_t least_strip_pixel_bytes = 512;

// A tile's pixels, one row of the filter and an input share the registers.
std::vector<int> tile_widths(const Target& target, const Window& window) {
  const auto taps = static_cast<int>(std::min<int64_t>(window.size[1], 7));
  const int widest = std::min(target.vector_registers - taps - 2, 10);
  const Dim width = window.result_shape[2];
  if (!width.is_constant()) return {std::min(widest, 8), 4, 1};
  const int64_t tiles = ceil_div(width, widest).value();
  return {static_cast<int>(ceil_div(width, tiles).value())};
}

}  // namespace

DepthwiseKernel plan_depthwise(ProductDraft& product, bool by_rows) {
  Planner& planner = product.planner;
  Draft& draft = product.draft;
  const View* image = planner.memory().find(product.left);
  if (image == nullptr || image->strides[3] != 1) planner.dense(product.left);

  DepthwiseKernel kernel{window_of(product.anchor), *draft.read(product.left)};
  const Ints& size = kernel.window.size;
  const int64_t taps = size[0] * size[1];
  const int64_t channels = product.right.dim(0).value();
  kernel.lanes = static_cast<int>(std::min<int64_t>(
      lanes_of(planner.target()), std::bit_floor(static_cast<uint64_t>(channels))));
  kernel.filter =
      product.add_weight(pack({product.right.constant()->data<float>(), multiples(taps, 1), taps},
                              {{1, 1, kernel.lanes}, channels, true}));
  kernel.tile_widths = tile_widths(planner.target(), kernel.window);
  for (const Dim& extent : product.shape) kernel.position.push_back(draft.new_index(extent));
  kernel.store = product.epilogue(kernel.position, kernel.position);
  product.name = fmt::format("depthwise_{}x{}_{}", size[0], size[1], channels);
  // Long rows would push each other out of the cache before the next window reads them again.
  const int64_t pixel_bytes = channels * size_bytes(DType::f32);
  if (!by_rows && pixel_bytes >= least_strip_pixel_bytes) kernel.strip_rows = strip_rows;
  kernel.looks_ahead = product.estimate(size_bytes(product.left.type())) >= least_distant_bytes;
  return kernel;
}

}  // namespace tirc::lowering
