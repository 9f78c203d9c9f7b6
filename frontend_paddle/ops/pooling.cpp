#include <cfloat>
#include <cmath>

#include "frontend_paddle/ops/families.h"
#include "frontend_paddle/ops/formula.h"
#include "frontend_paddle/ops/window.h"
#include "ir/ops/gather.h"
#include "ir/ops/pool.h"
#include "ir/ops/scatter.h"
#include "ir/ops/search.h"

namespace tirc::paddle {
namespace {

Expr pooled(Call& op, bool is_max) {
  expect_rank(op.input(), 4, "an image");
  const Expr image = to_channels_last(op, op.input());
  const Dims sizes = dims_between(image.shape(), 1, 3);
  const PoolKind kind = is_max ? PoolKind::max : PoolKind::average;
  const bool ceil_mode = op.flag("ceil_mode"), exclusive = op.flag("exclusive", true);
  const bool global = op.flag("global_pooling"), adaptive = op.flag("adaptive");
  const Dims kernel = op.dims("kernel_size");
  const auto whole = [&] {
    return from_channels_last(op, reduce(is_max ? Reduce::max : Reduce::mean, image, {1, 2}));
  };
  if (global || (adaptive && kernel == Dims{1, 1})) return whole();
  if (adaptive) return from_channels_last(op, emit(AdaptivePool2d{kind, kernel}, {image}));

  const Window window = read_window(op, sizes, kernel);
  const auto& [strides, dilations, before, after] = window;
  const auto extents = to_ints(kernel);
  if (!extents && kernel == sizes && before == Dims{0, 0} && after == before) return whole();
  if (!extents) throw unsupported("the window's size is known only at run time");
  if (dilations != Ints{1, 1}) throw unsupported("dilations={}", to_string(dilations));
  const Expr y =
      emit(Pool2d{kind, *extents, strides, before, after, ceil_mode, !exclusive}, {image});
  return from_channels_last(
      op, is_max ? y : with_far_windows(y, sizes, *extents, window, ceil_mode, !exclusive));
}

Expr convert_pool2d(Call& op) { return pooled(op, op.choice("pooling_type", {"max", "avg"}) == 0); }

// The p-th root of each window's sum of p-th powers; for an infinite p, its maximum.
Expr convert_lp_pool2d(Call& op) {
  expect_rank(op.input(), 4, "an image");
  const Expr image = to_channels_last(op, op.input());
  const double p = op.real("norm_type");
  if (p == INFINITY) return pooled(op, true);
  const Ints kernel = per_axis(op, "kernel_size", 2);
  Window window = read_window(op, dims_between(image.shape(), 1, 3), to_dims(kernel));
  const Expr powers = p == 1 ? image : p == 2 ? image * image : power(image, p);
  const auto root = [&](Expr sums) {
    return from_channels_last(op, p == 1 ? sums : p == 2 ? sqrt(sums) : power(sums, 1 / p));
  };
  if (op.flag("global_pooling")) return root(reduce(Reduce::sum, powers, {1, 2}));
  // With every window inside the padded image, all averages have the same divisor.
  Dims before(4, 0), after(4, 0);
  for (const int64_t i : {0, 1}) {
    if (op.flag("ceil_mode")) window.after[i] = window.after[i] + window.strides[i] - 1;
    const Dim size = image.dim(i + 1), count = window_count(window, i, size, kernel[i]);
    before[i + 1] = window.before[i];
    after[i + 1] = max((count - 1) * window.strides[i] + kernel[i] - size - window.before[i], 0);
  }
  const Expr averages =
      emit(Pool2d{PoolKind::average, kernel, window.strides}, {pad(powers, before, after)});
  return root(averages * static_cast<double>(kernel[0] * kernel[1]));
}

// Level k of the pyramid pools the image to 2^k by 2^k.
Expr convert_spp(Call& op) {
  constexpr int64_t most_levels = 16;
  expect_rank(op.input(), 4, "an image");
  const Expr image = move_axis(op.input(), 1, -1);
  const auto sizes = to_ints(dims_between(image.shape(), 1, 3));
  if (!sizes) throw unsupported("an image of open size");
  const int64_t levels = op.integer("pyramid_height");
  if (levels > most_levels) throw unsupported("pyramid_height={}", levels);
  Pool2d pool{op.choice("pooling_type", {"max", "avg"}) == 0 ? PoolKind::max : PoolKind::average};
  Exprs pieces;
  for (int64_t level = 0, bins = 1; level < levels; ++level, bins *= 2) {
    for (const int64_t i : {0, 1}) {
      pool.window[i] = pool.strides[i] = ((*sizes)[i] + bins - 1) / bins;
      pool.before[i] = (pool.window[i] * bins - (*sizes)[i] + 1) / 2;
      pool.after[i] = pool.window[i] * bins - (*sizes)[i] - pool.before[i];
    }
    pieces.push_back(
        reshape(move_axis(emit(pool, {image}), -1, 1), {image.dim(0), image.dim(3) * bins * bins}));
  }
  return concatenate(pieces, 1);
}

// On one axis, each window's first and last position in the image, as i64[windows, 1]. They cross
// where it has none.
struct Spans {
  Expr first;
  Expr last;
  Dim longest;
};

Spans adaptive_spans(Expr x, Dim size, Dim count) {
  const Expr window = unsqueeze(iota(x, count), 1);
  const Expr extent = dim_value(x, size), windows = dim_value(x, count);
  return {window * extent / windows, ((window + 1) * extent - 1) / windows,
          ceil_div(size, count) + 1};
}

Spans sliding_spans(Expr x, Dim size, Dim extent, Window window, size_t axis, bool ceil_mode) {
  if (window.dilations[axis] != 1) throw unsupported("dilations={}", to_string(window.dilations));
  window.after[axis] = window.before[axis] + (ceil_mode ? window.strides[axis] - 1 : 0);
  const Expr starts =
      unsqueeze(window_starts(x, window, axis, window_count(window, axis, size, extent)), 1);
  return {maximum(starts, 0), minimum(starts + dim_value(x, extent - 1), dim_value(x, size - 1)),
          extent};
}

// Windows that start at uneven steps, which `u`, from 0 to 1, shifts. An `extent` of 0 lets each
// end where the next starts.
Spans fractional_spans(Expr x, Dim size, int64_t count, int64_t extent, double u) {
  const auto real = [&](Dim value) { return dim_value(x, value, DType::f32); };
  const Expr step = real(size - extent) / real(extent > 0 ? count - 1 : count);
  Expr shift = scalar_like(step, u);
  if (extent == 0) {
    const Dim whole = floor_div(size, count);
    shift = shift *
            minimum(real(whole + 2) / step - 1, real(size + 1 - whole) / step - real(count - 1));
  }
  const Expr window = unsqueeze(iota(x, count), 1);
  const auto start = [&](Expr index) {
    return cast((cast(index, DType::f32) + shift) * step, DType::i64) -
           cast(shift * step, DType::i64);
  };
  const Expr end = extent > 0 ? start(window) + dim_value(x, extent) : start(window + 1);
  return {maximum(start(window), 0), minimum(end, dim_value(x, size)) - 1,
          extent > 0 ? Dim(extent) : ceil_div(size, count) + 1};
}

// Binds each window's maximum, and its flat position in the plane. A window's taps past its end
// repeat its last, which changes neither. With no number above -FLT_MAX, the position is -1.
void bind_maxima(Call& op, Expr x, const std::vector<Spans>& axes) {
  const int64_t count = std::ssize(axes);
  Expr positions = dim_value(x, 0), is_inside = cast(dim_value(x, 1), DType::boolean);
  for (int64_t axis = 0; axis < count; ++axis) {
    const auto& [first, last, longest] = axes[axis];
    const Expr taps = maximum(minimum(first + iota(x, longest), last), 0);
    Dims shape(2 * count, 1);
    shape[axis] = taps.dim(0);
    shape[count + axis] = taps.dim(1);
    positions = positions * dim_value(x, x.dim(axis + 2)) + reshape(taps, shape);
    is_inside = is_inside & along_axis(first <= last, axis, count);
  }
  positions = reshape(positions, joined(dims_between(positions.shape(), 0, count),
                                        {size_between(positions, count, 2 * count)}));
  const Expr planes = reshape(x, {x.dim(0), x.dim(1), size_between(x, 2, x.rank())});
  const Expr patches = take(planes, positions, 2);
  const int64_t last = patches.rank() - 1;
  const Expr best = emit(ArgReduce{ArgReduce::max, last}, {patches});
  const auto pick = [&](Expr from) {
    return squeeze(emit(TakeAlongAxis{last}, {from, best}), {last});
  };
  const Expr maxima = pick(patches), is_found = is_inside & (maxima > -FLT_MAX);
  op.bind(0, select(is_found, maxima, -FLT_MAX));
  op.bind(1,
          cast(select(is_found, pick(broadcast_to(positions, patches.shape())), -1), DType::i32));
}

void convert_max_pool_with_index(Call& op) {
  const Expr x = op.input();
  const Dims sizes = dims_between(x.shape(), 2, x.rank());
  const int64_t count = std::ssize(sizes);
  const bool global = op.flag("global_pooling"), ceil_mode = op.flag("ceil_mode");
  const bool adaptive = op.flag("adaptive") || global;
  const Dims kernel = global ? Dims(count, 1) : to_dims(per_axis(op, "kernel_size", count));
  const Window window = read_window(op, sizes, kernel);
  std::vector<Spans> axes;
  for (int64_t axis = 0; axis < count; ++axis)
    axes.push_back(adaptive ? adaptive_spans(x, sizes[axis], kernel[axis])
                            : sliding_spans(x, sizes[axis], kernel[axis], window, axis, ceil_mode));
  bind_maxima(op, x, axes);
}

// For a `random_u` of 0, Paddle draws one in each run. Any is as good a draw as another.
void convert_fractional_max_pool(Call& op) {
  const Expr x = op.input();
  const int64_t count = x.rank() - 2;
  const Ints sizes = per_axis(op, "output_size", count),
             extents = op.ints("kernel_size", Ints(count));
  const double u = op.real("random_u", 0);
  std::vector<Spans> axes;
  for (int64_t axis = 0; axis < count; ++axis)
    axes.push_back(
        fractional_spans(x, x.dim(axis + 2), sizes[axis], extents.at(axis), u == 0 ? 0.5 : u));
  bind_maxima(op, x, axes);
}

// Puts each element back at its flat position in a plane of zeros.
Expr convert_unpool(Call& op) {
  const Expr x = op.input();
  const Dims sizes = op.dims("output_size");
  expect_rank(x, 2 + std::ssize(sizes), "the input");
  const Dims rows{size_between(x, 0, 2), size_between(x, 2, x.rank())};
  const Expr plane = broadcast_to(unsqueeze(iota(x, rows[0]), 1), rows);
  const Expr position = cast(reshape(op.input("indices"), rows), DType::i64);
  const Expr places = stack({plane, without_wrapping(position, product(sizes))}, 2);
  const Expr zeros = full(scalar_like(x, 0), {rows[0], product(sizes)});
  return reshape(emit(ScatterNd{ScatterNd::assign}, {zeros, places, reshape(x, rows)}),
                 joined({x.dim(0), x.dim(1)}, sizes));
}

}  // namespace

Converters pooling_converters() {
  return {
      // Global and adaptive pooling have no use for the harmless ones.
      {"pool2d", "pool2d", "X kernel_size:ksize -> Out", convert_pool2d,
       "strides paddings padding_algorithm",
       "A window that is not adaptive is constant, or the whole image."},
      {"max_pool2d_with_index max_pool3d_with_index", "max_pool2d_with_index max_pool3d_with_index",
       "X kernel_size:ksize -> Out Mask", convert_max_pool_with_index, "kernel_size",
       "No dilation."},
      {"fractional_max_pool2d fractional_max_pool3d", "", "X -> Out Mask",
       convert_fractional_max_pool, "return_mask"},
      {"lp_pool2d", "", "X kernel_size -> Out", convert_lp_pool2d, "exclusive pooling_type",
       "It is not adaptive."},
      {"", "spp", "X -> Out", convert_spp, "", "The image's size is constant."},
      // Paddle's kernel reads only the indices and the output's size.
      {"unpool unpool3d", "unpool unpool3d", "X Indices output_size -> Out", convert_unpool,
       "ksize strides padding paddings data_format unpooling_type"},
  };
}

}  // namespace tirc::paddle
