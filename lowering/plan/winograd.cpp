// Chooses Winograd's algorithm for 3x3 convolutions, and transforms their filters.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "ir/ops/product.h"
#include "lowering/plan/product.h"

namespace tirc::lowering {
namespace {

constexpr int64_t float_bytes = sizeof(float);
constexpr int64_t line_floats = 16;
constexpr double weight_bytes_per_cycle = 6;  // From main memory.
constexpr int64_t block_bytes = 256 << 10;    // Half of a small second-level cache.

// An odd number of cache lines, so that the planes fall into different sets.
int64_t spread(int64_t floats) {
  return ((floats + line_floats - 1) / line_floats | 1) * line_floats;
}

// Arithmetic and the first fetch of the weights overlap, but not wholly.
double cycles_with_weights(double arithmetic, int64_t weights) {
  const double fetch = static_cast<double>(weights * float_bytes) / weight_bytes_per_cycle;
  return std::max(arithmetic, fetch) + 0.3 * std::min(arithmetic, fetch);
}

double direct_cycles(const Planner& planner, const Window& window, int64_t ins, int64_t outs,
                     int64_t groups) {
  const ProductSize size{planner.estimator()(product(std::span(window.result_shape).first(3))),
                         9 * ins, outs};
  const RegisterTile tile = choose_tile(planner.target(), size, most_tile_rows(1));
  // Each group copies its own windows, at about a vector a cycle.
  const int64_t copying = groups > 1 ? size.rows * size.depth * groups / tile.lanes : 0;
  return cycles_with_weights(cycles_of(tile, size) + static_cast<double>(copying), 9 * ins * outs);
}

// Fills in the blocking, and returns the cycles that the kernel should take.
double choose_blocks(const Planner& planner, WinogradKernel& kernel, int64_t outs) {
  const Dim patches = tirc::product(kernel.patch_counts());
  const ProductSize size{planner.estimator()(patches), kernel.depth(), outs};
  RegisterTile tile = choose_tile(planner.target(), {size.rows, size.depth, outs / kernel.groups},
                                  most_tile_rows(1));
  while (kernel.groups > 1 && outs / kernel.groups % tile.columns() != 0) --tile.vectors;
  const int64_t points = kernel.points();
  const int64_t weights = points * kernel.depth() * outs;
  const int64_t tile_bytes = points * tile.rows * (kernel.ins + tile.columns()) * float_bytes;
  // Weights beyond the cache are fetched for each block, so a block needs many patches.
  const int64_t least_rows = weights * float_bytes > 8 * block_bytes ? 24 : 12;
  const int64_t block_tiles =
      std::max(block_bytes / 2 / tile_bytes, (least_rows + tile.rows - 1) / tile.rows);
  kernel.blocking = {{tile, outs, true},
                     block_tiles,
                     weights * float_bytes > block_bytes
                         ? prefetch_lines(tile, std::min(size.rows, block_tiles * tile.rows))
                         : 0,
                     if_negative(6 * patches - outs, 1, 0)};
  const int64_t transforms = 4 * points * size.rows * (kernel.ins + outs) / tile.lanes;
  return cycles_with_weights(static_cast<double>(points) * cycles_of(tile, size), weights) +
         static_cast<double>(transforms);
}

// The Toom-Cook matrix G, with a row for 0, for each root and its negative, and for infinity.
std::vector<std::array<double, 3>> filter_matrix(const std::vector<double>& roots) {
  std::vector<double> points{0};
  for (const double root : roots) points.insert(points.end(), {root, -root});
  std::vector<std::array<double, 3>> rows;
  for (const double point : points) {
    double scale = 1;
    for (const double other : points) scale /= other == point ? 1 : point - other;
    rows.push_back({scale, scale * point, scale * point * point});
  }
  rows.push_back({0, 0, 1});
  return rows;
}

// G g G^T for each filter g, as [out][point][in].
Tensor transformed_filter(const Tensor& filter, const WinogradKernel& kernel) {
  const auto matrix = filter_matrix(kernel.roots());
  const int64_t outs = filter.shape()[0];
  const int64_t ins = kernel.depth();
  Tensor result(DType::f32, {outs, kernel.points(), ins});
  auto* out = result.data<float>();
  std::vector<std::array<double, 3>> half(ins);
  for (int64_t o = 0; o < outs; ++o) {
    for (const auto& down : matrix) {
      for (int64_t i = 0; i < ins; ++i) {
        const float* g = filter.data<float>() + (o * ins + i) * 9;
        for (int x = 0; x < 3; ++x)
          half[i][x] = down[0] * g[x] + down[1] * g[3 + x] + down[2] * g[6 + x];
      }
      for (const auto& across : matrix) {
        for (const auto& h : half)
          *out++ = static_cast<float>(across[0] * h[0] + across[1] * h[1] + across[2] * h[2]);
      }
    }
  }
  return result;
}

void read_patches(ProductDraft& product, WinogradKernel& kernel) {
  Draft& draft = product.draft;
  const View* image = draft.read(product.left);
  if (image != nullptr && image->strides[3] == 1) kernel.image = *image;
  kernel.corner = {draft.new_index(product.shape[0]), draft.new_symbol(), draft.new_symbol()};
  const Loop row = draft.new_loop(kernel.m + 2);
  const Loop column = draft.new_loop(kernel.m + 2);
  const Dim y = kernel.corner[1] + row.symbol;
  const Dim x = kernel.corner[2] + column.symbol;
  const Dims inside{y, product.left.dim(1) - 1 - y, x, product.left.dim(2) - 1 - x};
  kernel.staging = product.stage({row, column}, 0, kernel.ins, [&](Dim c) {
    return Store{{scratch_buffer, (row.symbol * (kernel.m + 2) + column.symbol) * kernel.ins + c},
                 expr::guarded(inside, draft.element(product.left, {kernel.corner[0], y, x, c}))};
  });
}

}  // namespace

// Roots whose product is 1 keep the transforms' entries, and so the rounding errors, small.
std::vector<double> WinogradKernel::roots() const {
  return m == 2 ? std::vector{1.0} : std::vector{std::sqrt(0.5), std::sqrt(2.0)};
}

Dims WinogradKernel::patch_counts() const {
  const Dims& shape = window.result_shape;
  return {shape[0], ceil_div(shape[1], m), ceil_div(shape[2], m)};
}

int64_t WinogradKernel::patch_floats() const { return spread(points() * ins); }
int64_t WinogradKernel::input_plane_floats() const { return spread(blocking.block_rows() * ins); }
int64_t WinogradKernel::product_plane_floats() const {
  return spread(blocking.block_rows() * blocking.tile().columns());
}

std::optional<WinogradKernel> choose_winograd(const Planner& planner, const Node& convolution) {
  const Window window = window_of(convolution);
  const int64_t ins = convolution.operands[1].dim(1).value();
  const int64_t outs = convolution.operands[1].dim(0).value();
  const int64_t groups = convolution.op.as<Conv2d>()->groups;
  // Sums of quantised values are exact when taken directly.
  if (planner.groups().is_rounded(convolution.result())) return std::nullopt;
  if (window.size != Ints{3, 3} || window.strides != Ints{1, 1} || window.dilations != Ints{1, 1} ||
      std::min(ins * groups, outs) < 16 ||
      (groups > 1 && outs / groups % lanes_of(planner.target()) != 0))
    return std::nullopt;

  std::optional<WinogradKernel> best;
  double best_cycles = 0.9 * direct_cycles(planner, window, ins, outs, groups);
  for (const int64_t m : {2, 4}) {
    WinogradKernel kernel{window, m, ins * groups, groups};
    if (const double cycles = choose_blocks(planner, kernel, outs); cycles < best_cycles) {
      best = kernel;
      best_cycles = cycles;
    }
  }
  return best;
}

WinogradKernel plan_winograd(ProductDraft& product, WinogradKernel kernel) {
  const int64_t depth = kernel.points() * kernel.depth();
  const Tensor filter = transformed_filter(*product.right.constant(), kernel);
  kernel.filter = product.add_weight(
      pack({filter.data<float>(), multiples(depth, 1), depth}, kernel.blocking.panels));
  read_patches(product, kernel);
  for (const Dim& extent : product.shape)
    kernel.position.push_back(product.draft.new_index(extent));
  kernel.store = product.epilogue(kernel.position, kernel.position);
  product.draft.need_scratch(
      float_bytes * (kernel.patch_floats() + kernel.points() * (kernel.input_plane_floats() +
                                                                kernel.product_plane_floats())));
  product.name = fmt::format("conv2d_3x3_{}to{}_winograd{}", kernel.ins,
                             product.right.dim(0).value(), kernel.m);
  return kernel;
}

}  // namespace tirc::lowering
