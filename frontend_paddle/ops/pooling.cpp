#include <cfloat>

#include "frontend_paddle/ops/families.h"
#include "frontend_paddle/ops/window.h"
#include "ir/ops/gather.h"
#include "ir/ops/pool.h"
#include "ir/ops/scatter.h"
#include "ir/ops/search.h"

namespace tirc::paddle {
namespace {

Expr convert_pool2d(Call& op) {
  expect_rank(op.input(), 4, "an image");
  const Expr image = to_channels_last(op, op.input());
  const Dims sizes = dims_between(image.shape(), 1, 3);
  const bool is_max = op.choice("pooling_type", {"max", "avg"}) == 0;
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
      // Paddle's kernel reads only the indices and the output's size.
      {"unpool unpool3d", "unpool unpool3d", "X Indices output_size -> Out", convert_unpool,
       "ksize strides padding paddings data_format unpooling_type"},
  };
}

}  // namespace tirc::paddle
