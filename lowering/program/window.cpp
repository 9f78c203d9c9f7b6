#include "lowering/program/window.h"

#include <cmath>

#include "lowering/target/target.h"

namespace tirc::lowering {
namespace {

// An odd number of cache lines, so that the planes fall into different sets.
int64_t spread(int64_t elements, DType dtype) {
  const int64_t line = line_elements(dtype);
  return ((elements + line - 1) / line | 1) * line;
}

}  // namespace

// Roots whose product is 1 keep the transforms' entries, and so the rounding errors, small.
std::vector<double> WinogradAxis::roots() const {
  return interpolated() == 4 ? std::vector{1.0} : std::vector{std::sqrt(0.5), std::sqrt(2.0)};
}

Dims WinogradShape::patch_counts() const {
  const Dims& shape = window.result_shape;
  return {shape[0], axes[0].patch_count(shape[1]), axes[1].patch_count(shape[2])};
}

int64_t WinogradShape::patch_elements() const {
  return spread(points() * ins, blocking.tile().step->left);
}
int64_t WinogradShape::input_plane_elements() const {
  return spread(blocking.block_rows() * row_elements(), blocking.tile().step->left);
}
int64_t WinogradShape::product_plane_elements() const {
  return spread(blocking.block_rows() * blocking.tile().columns(), blocking.tile().step->sum);
}

}  // namespace tirc::lowering
