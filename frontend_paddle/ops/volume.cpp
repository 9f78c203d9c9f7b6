// Convolution and pooling in three dimensions, as the two-dimensional ops on slices of depth.
#include "frontend_paddle/ops/families.h"
#include "frontend_paddle/ops/window.h"
#include "ir/ops/pool.h"
#include "ir/ops/product.h"

namespace tirc::paddle {
namespace {

template <class List>
List in_plane(const List& values) {
  return {values.at(1), values.at(2)};
}

// From [n, depth, height, width, channels...] to images, and back.
Expr as_images(Expr x) {
  return reshape(x, {size_between(x, 0, 2), x.dim(2), x.dim(3), size_between(x, 4, x.rank())});
}

Expr as_volumes(Expr images, Dim count, Dim depth) {
  return reshape(images, joined({count, depth}, dims_between(images.shape(), 1, 4)));
}

Expr read_volume(Call& op) {
  expect_rank(op.input(), 5, "a volume");
  return to_channels_last(op, op.input());
}

// With the taps along the depth as part of its second axis, outermost.
Expr plane_filter(const Convolution& in) {
  return reshape(move_axis(in.filter, 2, 1),
                 {in.filter.dim(0), size_between(in.filter, 1, 3), in.extents[1], in.extents[2]});
}

Expr depth_taps(const Convolution& in) {
  return iota(in.x, in.extents[0]) * dim_value(in.x, in.window.dilations[0]);
}

// Each result slice is a convolution whose channels are those of all the slices that it reads.
Expr convert_conv3d(Call& op) {
  const Convolution in(op, 3);
  const auto& [strides, dilations, before, after] = in.window;
  const Dim depth = window_count(in.window, 0, in.sizes[0], in.extents[0]);
  const Expr sources = unsqueeze(window_starts(in.x, in.window, 0, depth), 1) + depth_taps(in);
  const Expr is_inside = (sources >= 0) & (sources < dim_value(in.x, in.sizes[0]));
  const Expr grouped =
      reshape(in.x, joined(dims_between(in.x.shape(), 0, 4), {in.groups, in.filter.dim(1)}));
  const Expr slices = select(reshape(is_inside, joined(sources.shape(), Dims(4, 1))),
                             take(grouped, select(is_inside, sources, 0), 1), 0);
  const Conv2d plane{in_plane(strides), in_plane(dilations), in_plane(before), in_plane(after),
                     in.groups};
  const Expr y = emit(plane, {as_images(move_axis(slices, 2, 5)), plane_filter(in)});
  return from_channels_last(op, as_volumes(y, in.x.dim(0), depth));
}

Expr convert_conv3d_bias(Call& op) {
  const Expr y = convert_conv3d(op);
  return op.has("bias") ? y + along_axis(op.input("bias"), is_channels_last(op) ? 4 : 1, 5) : y;
}

// Each slice is spread once for every tap along the depth, and a result slice sums its share.
Expr convert_conv3d_transpose(Call& op) {
  const Convolution in(op, 3);
  const auto& [strides, dilations, before, after] = in.window;
  const Dims size = op.builder().read_dims(transposed_size(op, in.sizes, in.extents, in.window));
  const Conv2dTranspose plane{in_plane(strides), in_plane(dilations), in_plane(before),
                              in_plane(size), in.groups};
  const Dim count = in.x.dim(0), taps = in.extents[0], channels = in.groups * in.filter.dim(1);
  const Expr spread =
      reshape(emit(plane, {as_images(in.x), plane_filter(in)}),
              {count, in.sizes[0], size[1], size[2], in.groups, taps, in.filter.dim(1)});
  const Expr slices =
      reshape(move_axis(spread, 5, 2), {count, in.sizes[0] * taps, size[1], size[2], channels});

  const Expr stride = dim_value(in.x, strides[0]);
  const Expr reach =
      unsqueeze(iota(in.x, size[0]), 1) + dim_value(in.x, before[0]) - depth_taps(in);
  const Expr source = reach / stride;
  const Expr is_hit =
      (reach >= 0) & equal(source * stride, reach) & (source < dim_value(in.x, in.sizes[0]));
  const Expr rows = select(is_hit, source * dim_value(in.x, taps) + iota(in.x, taps), 0);
  const Expr terms = select(reshape(is_hit, {size[0], taps, 1, 1, 1}), take(slices, rows, 1), 0);
  return from_channels_last(op, squeeze(reduce(Reduce::sum, terms, {2}), {2}));
}

// Maxima and averages are separable: within each slice first, and then across them.
Expr pool_in_turn(Expr x, const Op& within, const std::function<Op(Dim)>& across) {
  const Expr slices = emit(within, {as_images(x)});
  const Dim pixels = size_between(slices, 1, 3);
  const Expr y = emit(across(pixels), {reshape(slices, {x.dim(0), x.dim(1), pixels, x.dim(4)})});
  return reshape(y, {x.dim(0), y.dim(1), slices.dim(1), slices.dim(2), x.dim(4)});
}

Expr pooled(Call& op, Expr x) {
  const bool is_max = op.choice("pooling_type", {"max", "avg"}) == 0;
  const PoolKind kind = is_max ? PoolKind::max : PoolKind::average;
  if (op.flag("global_pooling")) return reduce(is_max ? Reduce::max : Reduce::mean, x, {1, 2, 3});
  const Ints kernel = per_axis(op, "kernel_size", 3);
  if (op.flag("adaptive")) {
    return pool_in_turn(x, AdaptivePool2d{kind, to_dims(in_plane(kernel))},
                        [&](Dim pixels) { return AdaptivePool2d{kind, {kernel[0], pixels}}; });
  }
  const Window window = read_window(op, dims_between(x.shape(), 1, 4), to_dims(kernel));
  if (window.dilations != Ints{1, 1, 1})
    throw unsupported("dilations={}", to_string(window.dilations));
  const Pool2d within{kind,
                      in_plane(kernel),
                      in_plane(window.strides),
                      in_plane(window.before),
                      in_plane(window.after),
                      op.flag("ceil_mode"),
                      !op.flag("exclusive", true)};
  const Expr y = pool_in_turn(x, within, [&](Dim) {
    return Pool2d{kind,
                  {kernel[0], 1},
                  {window.strides[0], 1},
                  {window.before[0], 0},
                  {window.after[0], 0},
                  within.ceil_mode,
                  within.count_padding};
  });
  return is_max ? y
                : with_far_windows(y, dims_between(x.shape(), 1, 4), kernel, window,
                                   within.ceil_mode, within.count_padding);
}

}  // namespace

Converters volume_converters() {
  constexpr auto signature = "x:Input Filter -> Output";
  return {
      {"conv3d", "conv3d", signature, convert_conv3d},
      {"depthwise_conv3d_bias", "", "X Filter Bias -> Out", convert_conv3d_bias},
      {"conv3d_transpose", "conv3d_transpose", signature, convert_conv3d_transpose},
      // Global and adaptive pooling have no use for the harmless ones.
      {"pool3d", "pool3d", "X kernel_size:ksize -> Out",
       [](Call& op) { return from_channels_last(op, pooled(op, read_volume(op))); },
       "kernel_size adaptive strides paddings padding_algorithm ceil_mode exclusive"},
  };
}

}  // namespace tirc::paddle
