// Ops that read an image at computed positions.
#include "frontend_paddle/ops/families.h"
#include "frontend_paddle/ops/window.h"
#include "ir/ops/product.h"

namespace tirc::paddle {
namespace {

// A pixel near each point. Along one axis, `index` is its position; along all, its flat one.
struct Corner {
  Expr index;
  Expr is_inside;
  Expr weight;  // Null for 1.
};

using Corners = std::vector<Corner>;

Corner corner_at(Expr whole, Dim size, Expr weight = {}) {
  const Expr is_inside = (whole >= 0) & (whole < dim_value(whole, size, whole.dtype()));
  return {cast(cast(select(is_inside, whole, 0), DType::i32), DType::i64), is_inside, weight};
}

Corners linear_corners(Expr position, Dim size) {
  const Expr low = unary(Unary::floor, position), high = low + 1;
  return {corner_at(low, size, high - position), corner_at(high, size, position - low)};
}

// Every choice of one corner from each axis.
Corners combined(Expr image, const std::vector<Corners>& axes) {
  Corners corners{{along_axis(iota(image, image.dim(0)), 0, axes[0][0].index.rank())}};
  for (int64_t axis = 0; axis < std::ssize(axes); ++axis) {
    Corners refined;
    for (const Corner& outer : corners)
      for (const Corner& inner : axes[axis])
        refined.push_back({outer.index * dim_value(image, image.dim(axis + 1)) + inner.index,
                           outer.is_inside ? outer.is_inside & inner.is_inside : inner.is_inside,
                           outer.weight ? outer.weight * inner.weight : inner.weight});
    corners = refined;
  }
  return corners;
}

// From `image` [n, sizes..., groups, channels] and each axis's corners [n, ..., groups] to
// [n, ..., groups, channels]. Outside the image is zero.
Expr sample(Expr image, const std::vector<Corners>& axes) {
  const Dim groups = image.dim(-2), channels = image.dim(-1);
  const Dim pixels = size_between(image, 0, image.rank() - 1);
  // Channels too few to fill a vector go outermost, so that vectors run along the points.
  const bool by_plane = channels.upper_bound() < 8;
  const Expr source = by_plane ? reshape(move_axis(image, -1, 0), {channels, pixels})
                               : reshape(image, {pixels, channels});
  const auto per_channel = [&](Expr x) { return by_plane ? x : unsqueeze(x, x.rank()); };
  Expr sum;
  for (const Corner& corner : combined(image, axes)) {
    const Expr pixel = corner.index * dim_value(image, groups) + iota(image, groups);
    Expr term = select(per_channel(corner.is_inside), take(source, pixel, by_plane ? 1 : 0), 0);
    if (corner.weight) term = term * per_channel(corner.weight);
    sum = sum ? sum + term : term;
  }
  return by_plane ? move_axis(sum, 0, -1) : sum;
}

// Mirrors at 0 and at `span`, again and again.
Expr reflected(Expr x, Expr span) {
  const Expr period = span * 2;
  const Expr rest = abs(x) - unary(Unary::floor, abs(x) / period) * period;
  return select(span > 0, minimum(rest, period - rest), 0);
}

// From the grid's [-1, 1] to pixels.
Expr grid_position(Call& op, Expr coordinate, Dim size) {
  enum Padding { zeros, border, reflection };
  const size_t padding = op.choice("padding_mode", {"zeros", "border", "reflection"});
  const bool aligned = op.flag("align_corners", true);
  const Expr span = dim_value(coordinate, aligned ? size - 1 : size, coordinate.dtype());
  const double margin = aligned ? 0 : 0.5;
  Expr position = (coordinate + 1) * (span * 0.5) - margin;
  if (padding == zeros) return position;
  if (padding == reflection) position = reflected(position + margin, span) - margin;
  return clamp(position, 0, dim_value(coordinate, size - 1, coordinate.dtype()));
}

// In a volume, Paddle 2 asks whether a point is inside before it rounds.
Corner nearest_corner(Call& op, Expr position, Dim size, int64_t axis_count) {
  const Unary::Kind rounding = op.is_legacy() ? Unary::round_away : Unary::round_even;
  Corner corner = corner_at(unary(rounding, position), size);
  if (op.is_legacy() && axis_count == 3)
    corner.is_inside =
        (position >= 0) & (position <= dim_value(position, size - 1, position.dtype()));
  return corner;
}

// The grid's last axis lists coordinates from the image's last axis backwards.
Expr convert_grid_sample(Call& op) {
  const Expr x = op.input(), given = op.input("grid");
  const int64_t last = x.rank() - 1, count = last - 1;
  if (count != 2 && count != 3) expect_rank(x, 4, "an image");
  expect_rank(given, x.rank(), "a grid");
  const Expr grid =
      reshape(given, joined(joined({x.dim(0)}, dims_between(given.shape(), 1, last)), {count}));
  const bool is_linear = op.choice("mode", {"bilinear", "nearest"}) == 0;
  std::vector<Corners> axes;
  for (int64_t axis = 0; axis < count; ++axis) {
    const Dim size = x.dim(axis + 2);
    const Expr position =
        grid_position(op, slice(grid, last, count - 1 - axis, count - axis), size);
    axes.push_back(is_linear ? linear_corners(position, size)
                             : Corners{nearest_corner(op, position, size, count)});
  }
  const Expr samples = sample(unsqueeze(move_axis(x, 1, -1), last), axes);
  return move_axis(squeeze(samples, {last}), -1, 1);
}

// Samples every window, and then convolves pointwise. The offsets' channels are (deformable group,
// tap, y or x), and the mask's the first two.
Expr convert_deformable_conv(Call& op) {
  const Expr x = op.input(), filter = op.input("filter");
  expect_rank(x, 4, "an image");
  expect_rank(filter, 4, "a filter");
  const Dims sizes = dims_between(x.shape(), 2, 4), extents = dims_between(filter.shape(), 2, 4);
  const Window window = read_window(op, sizes, extents);
  const int64_t groups = op.integer("groups", 1), shifts = op.integer("deformable_groups", 1);
  const Dim taps = product(extents);
  const Dims places{x.dim(0), window_count(window, 0, sizes[0], extents[0]),
                    window_count(window, 1, sizes[1], extents[1])};
  const auto by_tap = [&](Call::Name name, Dim depth) {  // [n, height, width, taps, shifts, depth]
    const Expr pixels = move_axis(op.input(name), 1, -1);
    return move_axis(reshape(pixels, joined(places, {shifts, taps, depth})), 3, 4);
  };
  const Expr tap = iota(x, taps), columns = dim_value(x, extents[1]);
  const Exprs steps{tap / columns, binary(Binary::modulo, tap, columns)};
  std::vector<Corners> axes;
  for (int64_t axis = 0; axis < 2; ++axis) {
    const Expr starts = window_starts(x, window, axis, places[axis + 1]);
    const Expr regular = along_axis(starts, axis + 1, 5) +
                         unsqueeze(steps[axis], 1) * dim_value(x, window.dilations[axis]);
    const Expr position = cast(regular, x.dtype()) + element(by_tap("offset", 2), 5, axis);
    axes.push_back(linear_corners(position, sizes[axis]));
  }
  const Dims split{x.dim(0), sizes[0], sizes[1], shifts, floor_div(x.dim(1), shifts)};
  Expr samples = sample(reshape(move_axis(x, 1, -1), split), axes);
  if (op.has("mask")) samples = samples * by_tap("mask", 1);
  samples = move_axis(reshape(samples, joined(places, {taps, groups, filter.dim(1)})), 3, 4);
  const Expr y =
      emit(Conv2d{.groups = groups},
           {reshape(samples, joined(places, {size_between(samples, 3, 6)})),
            reshape(move_axis(filter, 1, -1), {filter.dim(0), taps * filter.dim(1), 1, 1})});
  return move_axis(y, -1, 1);
}

}  // namespace

Converters sampling_converters() {
  return {
      {"deformable_conv", "deformable_conv deformable_conv_v1",
       "x:Input Offset Filter Mask -> Output", convert_deformable_conv, "im2col_step"},
      {"grid_sample", "grid_sampler", "X Grid -> Output", convert_grid_sample},
  };
}

}  // namespace tirc::paddle
