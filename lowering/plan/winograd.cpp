// Chooses Winograd's algorithm for convolutions of stride 1, and transforms their filters.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "ir/ops/product.h"
#include "lowering/plan/product.h"

namespace tirc::lowering {
namespace {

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
                         window.size[0] * window.size[1] * ins, outs};
  const RegisterTile tile = choose_tile(planner.target(), size, most_tile_rows(1));
  // Each group copies its own windows, at about a vector a cycle.
  const int64_t copying = groups > 1 ? size.rows * size.depth * groups / tile.lanes : 0;
  return cycles_with_weights(cycles_of(tile, size) + static_cast<double>(copying),
                             size.depth * outs);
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
  const int64_t tile_bytes =
      points * tile.rows * (kernel.row_floats() + tile.columns()) * float_bytes;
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
  const int64_t passes = kernel.axes[0].side() > 1 && kernel.axes[1].side() > 1 ? 2 : 1;
  const int64_t transforms =
      (2 + passes) * points * size.rows * (kernel.row_floats() + outs) / tile.lanes;
  return cycles_with_weights(static_cast<double>(points) * cycles_of(tile, size), weights) +
         static_cast<double>(transforms);
}

// The cheapest way to cover a window's taps with patches of this side.
WinogradAxis choose_axis(int64_t window_taps, int64_t dilation, int64_t side) {
  if (window_taps == 1) return {};
  WinogradAxis best;
  for (int64_t taps = 2; taps < side; ++taps) {
    const WinogradAxis axis{side - taps + 1, taps, ceil_div(window_taps, taps).value(), dilation};
    if (taps == 2 || axis.pieces * best.results <= best.pieces * axis.results) best = axis;
  }
  return best;
}

// The Toom-Cook matrix G, with a row for 0, for each root and its negative, and for infinity.
using Matrix = std::vector<std::vector<double>>;
Matrix filter_matrix(const WinogradAxis& axis) {
  if (axis.side() == 1) return {{1}};
  std::vector<double> points{0};
  for (const double root : axis.roots()) points.insert(points.end(), {root, -root});
  Matrix rows;
  for (const double point : points) {
    double entry = 1;
    for (const double other : points) entry /= other == point ? 1 : point - other;
    rows.emplace_back();
    for (int64_t tap = 0; tap < axis.taps; ++tap, entry *= point) rows.back().push_back(entry);
  }
  rows.emplace_back(axis.taps).back() = 1;
  return rows;
}

// Applies G to each piece of `source` [taps][run], whose missing taps are zeros, and gives
// [side][pieces][run].
void transform_taps(std::span<const double> source, int64_t run, const WinogradAxis& axis,
                    const Matrix& matrix, double* target) {
  std::fill_n(target, axis.side() * axis.pieces * run, 0);
  for (int64_t tap = 0; tap * run < std::ssize(source); ++tap) {
    for (int64_t point = 0; point < axis.side(); ++point) {
      const double entry = matrix[point][tap % axis.taps];
      double* sum = target + (point * axis.pieces + tap / axis.taps) * run;
      for (int64_t i = 0; entry != 0 && i < run; ++i) sum[i] += entry * source[tap * run + i];
    }
  }
}

// G g G^T for each filter g, as [out][point][piece][in].
Tensor transformed_filter(const Tensor& filter, const WinogradKernel& kernel) {
  const auto& [down, across] = kernel.axes;
  const Matrix down_matrix = filter_matrix(down), across_matrix = filter_matrix(across);
  const int64_t outs = filter.shape()[0], ins = filter.shape()[1];
  const int64_t taps = filter.shape()[2] * filter.shape()[3], row = filter.shape()[3] * ins;
  const int64_t run = across.pieces * ins;
  Tensor result(DType::f32, {outs, down.side(), across.side(), down.pieces, run});
  std::vector<double> given(taps * ins), half(down.side() * down.pieces * row),
      done(across.side() * run);
  for (int64_t o = 0; o < outs; ++o) {
    const float* g = filter.data<float>() + o * ins * taps;
    for (int64_t i = 0; i < ins; ++i) {
      for (int64_t tap = 0; tap < taps; ++tap) given[tap * ins + i] = *g++;
    }
    transform_taps(given, row, down, down_matrix, half.data());
    for (int64_t line = 0; line < down.side() * down.pieces; ++line) {
      transform_taps(std::span(half).subspan(line * row, row), ins, across, across_matrix,
                     done.data());
      for (int64_t x = 0; x < across.side(); ++x) {
        const int64_t point = (o * down.side() + line / down.pieces) * across.side() + x;
        std::copy_n(&done[x * run], run,
                    result.data<float>() + (point * down.pieces + line % down.pieces) * run);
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
  const auto& [down, across] = kernel.axes;
  const Loop row = draft.new_loop(down.side());
  const Loop column = draft.new_loop(across.side());
  const Dim y = kernel.corner[1] + row.symbol * down.dilation;
  const Dim x = kernel.corner[2] + column.symbol * across.dilation;
  const Dims inside{y, product.left.dim(1) - 1 - y, x, product.left.dim(2) - 1 - x};
  kernel.staging = product.stage({row, column}, 0, kernel.ins, [&](Dim c) {
    return Store{{scratch_buffer, (row.symbol * column.end + column.symbol) * kernel.ins + c},
                 expr::guarded(inside, draft.element(product.left, {kernel.corner[0], y, x, c}))};
  });
}

}  // namespace

// Roots whose product is 1 keep the transforms' entries, and so the rounding errors, small.
std::vector<double> WinogradAxis::roots() const {
  return side() == 4 ? std::vector{1.0} : std::vector{std::sqrt(0.5), std::sqrt(2.0)};
}

Dims WinogradKernel::patch_counts() const {
  const Dims& shape = window.result_shape;
  return {shape[0], axes[0].patch_count(shape[1]), axes[1].patch_count(shape[2])};
}

int64_t WinogradKernel::patch_floats() const { return spread(points() * ins); }
int64_t WinogradKernel::input_plane_floats() const {
  return spread(blocking.block_rows() * row_floats());
}
int64_t WinogradKernel::product_plane_floats() const {
  return spread(blocking.block_rows() * blocking.tile().columns());
}

std::optional<WinogradKernel> choose_winograd(const Planner& planner, const Node& convolution) {
  const Window window = window_of(convolution);
  const int64_t ins = convolution.operands[1].dim(1).value();
  const int64_t outs = convolution.operands[1].dim(0).value();
  const int64_t groups = convolution.op.as<Conv2d>()->groups;
  // Sums of whole numbers are exact when taken directly.
  if (planner.groups().is_exact(convolution.result())) return std::nullopt;
  if (window.size == Ints{1, 1} || window.strides != Ints{1, 1} ||
      std::min(ins * groups, outs) < 16 ||
      (groups > 1 && outs / groups % lanes_of(planner.target()) != 0))
    return std::nullopt;

  std::optional<WinogradKernel> best;
  double best_cycles = 0.9 * direct_cycles(planner, window, ins, outs, groups);
  for (const int64_t side : {4, 6}) {
    WinogradKernel kernel{window, {}, ins * groups, groups};
    for (const int axis : {0, 1})
      kernel.axes[axis] = choose_axis(window.size[axis], window.dilations[axis], side);
    if (groups > 1 && kernel.pieces() > 1) continue;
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
  product.name = fmt::format("conv2d_{}x{}_{}to{}_winograd{}x{}", kernel.window.size[0],
                             kernel.window.size[1], kernel.ins, product.right.dim(0).value(),
                             kernel.axes[0].results, kernel.axes[1].results);
  return kernel;
}

}  // namespace tirc::lowering
