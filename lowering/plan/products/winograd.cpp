// Plans Winograd's kernel, and transforms its filters.
#include <fmt/core.h>

#include <algorithm>

#include "lowering/plan/products/product.h"

namespace tirc::lowering {
namespace {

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
    rows.emplace_back(axis.taps);
    for (int64_t tap = 0; tap < axis.taps; tap += axis.stride, entry *= point)
      rows.back()[tap] = entry;
  }
  rows.emplace_back(axis.taps).back() = 1;
  if (axis.stride == 2) rows.push_back({0, 1, 0});
  return rows;
}

// Applies G to each piece of `source` [taps][run], whose missing taps are zeros, and gives
// [filter points][pieces][run].
void transform_taps(std::span<const double> source, int64_t run, const WinogradAxis& axis,
                    const Matrix& matrix, double* target) {
  std::fill_n(target, axis.filter_points() * axis.pieces * run, 0);
  for (int64_t tap = 0; tap * run < std::ssize(source); ++tap) {
    for (int64_t point = 0; point < axis.filter_points(); ++point) {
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
  const int64_t height = down.filter_points(), width = across.filter_points();
  Tensor result(DType::f32, {outs, height, width, down.pieces, run});
  std::vector<double> given(taps * ins), half(height * down.pieces * row), done(width * run);
  for (int64_t o = 0; o < outs; ++o) {
    const float* g = filter.data<float>() + o * ins * taps;
    for (int64_t i = 0; i < ins; ++i) {
      for (int64_t tap = 0; tap < taps; ++tap) given[tap * ins + i] = *g++;
    }
    transform_taps(given, row, down, down_matrix, half.data());
    for (int64_t line = 0; line < height * down.pieces; ++line) {
      transform_taps(std::span(half).subspan(line * row, row), ins, across, across_matrix,
                     done.data());
      for (int64_t x = 0; x < width; ++x) {
        const int64_t point = (o * height + line / down.pieces) * width + x;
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
    return Store{kernel.patch + ((row.symbol * column.end + column.symbol) * kernel.ins + c),
                 expr::guarded(inside, draft.element(product.left, {kernel.corner[0], y, x, c}))};
  });
}

}  // namespace

WinogradKernel plan_winograd(ProductDraft& product) {
  WinogradKernel kernel{*product.choice.winograd};
  kernel.patch = product.add_staging("patch", kernel.patch_elements());
  kernel.inputs = product.add_staging("inputs", kernel.points() * kernel.input_plane_elements());
  kernel.products = product.draft.scratch().add("products", product.choice.step->sum,
                                                kernel.points() * kernel.product_plane_elements());
  const int64_t depth = kernel.filter_points() * kernel.depth();
  const Tensor filter = transformed_filter(*product.right.constant(), kernel);
  kernel.filter =
      product.add_weight(pack({filter, multiples(depth, 1), depth}, kernel.blocking.panels));
  read_patches(product, kernel);
  for (const Dim& extent : product.shape)
    kernel.position.push_back(product.draft.new_index(extent));
  kernel.store = product.epilogue(kernel.position, kernel.position);
  product.name = fmt::format("conv2d_{}x{}_{}to{}_winograd{}x{}", kernel.window.size[0],
                             kernel.window.size[1], kernel.ins, product.right.dim(0).value(),
                             kernel.axes[0].results, kernel.axes[1].results);
  return kernel;
}

}  // namespace tirc::lowering
