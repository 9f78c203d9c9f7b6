// The same few boxes around every cell of a feature map. They depend on sizes alone.
#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "frontend_paddle/ops/box.h"
#include "frontend_paddle/ops/families.h"

namespace tirc::paddle {
namespace {

using Reals = std::vector<double>;

// [height, width, 1, 4]: each cell's (x, y, x, y).
Expr doubled_cells(Expr x) {
  expect_rank(x, 4, "a feature map");
  const Expr cells = grid_cells(x, x.dim(2), x.dim(3));
  return unsqueeze(concatenate({cells, cells}, 2), 2);
}

// Boxes around the origin.
class Shapes {
 public:
  void add(double width, double height) {
    corners_.insert(corners_.end(), {-width / 2, -height / 2, width / 2, height / 2});
  }
  Expr like(Expr x) const { return reals_like(x, {std::ssize(corners_) / 4, 4}, corners_); }

 private:
  Reals corners_;
};

void bind_with_variances(Call& op, Expr boxes) {
  op.bind(0, boxes);
  op.bind(1, broadcast_to(op.values("variances", boxes.dtype()), boxes.shape()));
}

void convert_anchor_generator(Call& op) {
  const Expr x = op.input();
  const Reals stride = op.reals("stride");
  const double across = stride.at(0), down = stride.at(1);
  Shapes shapes;
  for (const double ratio : op.reals("aspect_ratios")) {
    const float width = std::round(std::sqrt(static_cast<float>(across * down / ratio)));
    const float height = std::round(width * static_cast<float>(ratio));
    for (const double size : op.reals("anchor_sizes"))
      shapes.add(size / across * width - 1, size / down * height - 1);
  }
  const Expr step = reals_like(x, {4}, {across, down, across, down});
  const Expr centres = doubled_cells(x) * step + (step - 1) * op.real("offset", 0.5);
  bind_with_variances(op, centres + shapes.like(x));
}

// All but 1, once each.
Reals other_ratios(Call& op) {
  const bool flip = op.flag("flip", true);
  Reals ratios{1};
  for (const double ratio : op.reals("aspect_ratios")) {
    if (std::ranges::any_of(ratios, [&](double known) { return std::abs(known - ratio) < 1e-6; }))
      continue;
    ratios.push_back(ratio);
    if (flip) ratios.push_back(1 / ratio);
  }
  return {ratios.begin() + 1, ratios.end()};
}

Shapes prior_shapes(Call& op) {
  const Reals least = op.reals("min_sizes"), most = op.reals("max_sizes");
  const Reals ratios = other_ratios(op);
  const bool squares_first = op.flag("min_max_aspect_ratios_order");
  Shapes shapes;
  for (size_t i = 0; i < least.size(); ++i) {
    const auto add_large_square = [&] {
      if (most.empty()) return;
      const double side = std::sqrt(least[i] * most.at(i));
      shapes.add(side, side);
    };
    shapes.add(least[i], least[i]);
    if (squares_first) add_large_square();
    for (const double ratio : ratios)
      shapes.add(least[i] * std::sqrt(ratio), least[i] / std::sqrt(ratio));
    if (!squares_first) add_large_square();
  }
  return shapes;
}

// As (x, y, x, y).
Expr extent_of(Call& op, Call::Name name) {
  const Expr of = op.input(name);
  return cast(integers(of, {of.dim(3), of.dim(2), of.dim(3), of.dim(2)}), op.input().dtype());
}

// A cell's extent in the image.
Expr cell_step(Call& op) {
  const double across = op.real("step_w", 0), down = op.real("step_h", 0);
  return across == 0 || down == 0 ? extent_of(op, "image") / extent_of(op, "x")
                                  : reals_like(op.input(), {4}, {across, down, across, down});
}

Expr cell_centres(Call& op) {
  return (doubled_cells(op.input()) + op.real("offset", 0.5)) * cell_step(op);
}

// Each size has a square grid of boxes in a cell, a whole number of pixels apart.
void convert_density_prior_box(Call& op) {
  constexpr int64_t most_density = 256;
  const Expr x = op.input();
  const Reals sizes = op.reals("fixed_sizes"), ratios = op.reals("fixed_ratios");
  const Ints densities = op.ints("densities");
  Shapes shapes;
  Reals places, counts;
  for (size_t i = 0; i < sizes.size(); ++i) {
    const int64_t density = densities.at(i);
    if (density < 1 || density > most_density) throw unsupported("a density of {}", density);
    for (const double ratio : ratios) {
      for (int64_t k = 0; k < density * density; ++k) {
        const auto [row, column] = std::div(k, density);
        const double across = static_cast<double>(column) + 0.5,
                     down = static_cast<double>(row) + 0.5;
        shapes.add(sizes[i] * std::sqrt(ratio), sizes[i] / std::sqrt(ratio));
        places.insert(places.end(), {across, down, across, down});
        counts.push_back(static_cast<double>(density));
      }
    }
  }
  const int64_t count = std::ssize(counts);
  const Expr step = cell_step(op);
  const Expr side = unary(Unary::floor, (element(step, 0, 0) + element(step, 0, 1)) * 0.5);
  const Expr spacing = unary(Unary::floor, side / reals_like(x, {count, 1}, counts));
  const Expr around = reals_like(x, {count, 4}, places) * spacing - side * 0.5 + shapes.like(x);
  Expr boxes = (cell_centres(op) + around) / extent_of(op, "image");
  boxes = select(iota(x, 4) < 2, maximum(boxes, 0), minimum(boxes, 1));
  if (op.flag("clip", true)) boxes = clamp(boxes, 0, 1);
  bind_with_variances(
      op, op.flag("flatten_to_2d") ? reshape(boxes, {size_between(boxes, 0, 3), 4}) : boxes);
}

void convert_prior_box(Call& op) {
  const Expr boxes =
      (cell_centres(op) + prior_shapes(op).like(op.input())) / extent_of(op, "image");
  bind_with_variances(op, op.flag("clip", true) ? clamp(boxes, 0, 1) : boxes);
}

}  // namespace

Converters anchor_converters() {
  return {
      {"anchor_generator", "anchor_generator", "x:Input -> Anchors Variances",
       convert_anchor_generator},
      {"", "density_prior_box", "x:Input Image -> Boxes Variances", convert_density_prior_box},
      {"prior_box", "prior_box", "x:Input Image -> Boxes Variances", convert_prior_box},
  };
}

}  // namespace tirc::paddle
