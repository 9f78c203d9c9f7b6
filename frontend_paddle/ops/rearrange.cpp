#include "frontend_paddle/ops/families.h"
#include "frontend_paddle/ops/window.h"
#include "ir/ops/movement.h"
#include "ir/ops/numeric.h"
#include "ir/ops/scatter.h"

namespace tirc::paddle {
namespace {

// `firsts` gives each axis the place in "paddings" of its (before, after) pair, or -1 for none.
Expr pad_by_pairs(Call& op, const Ints& firsts) {
  constexpr Pad::Mode modes[]{Pad::constant, Pad::reflect, Pad::edge, Pad::edge, Pad::wrap};
  const Pad::Mode mode =
      modes[op.choice("mode", {"constant", "reflect", "replicate", "edge", "circular"})];
  const Expr x = op.input(), value = op.scalar("pad_value", x.dtype(), 0);
  expect_rank(x, std::ssize(firsts), "an input");
  const Dims amounts = op.dims("paddings");
  Dims before, after;
  for (const int64_t first : firsts) {
    before.push_back(first < 0 ? 0 : amounts.at(first));
    after.push_back(first < 0 ? 0 : amounts.at(first + 1));
  }
  // A negative amount crops, after the other side has been padded.
  Pad grow{before, after, mode};
  for (Dims* side : {&grow.before, &grow.after})
    for (Dim& amount : *side) amount = max(amount, 0);
  Expr y = emit(grow, {x, value});
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (grow.before[axis] == before[axis] && grow.after[axis] == after[axis]) continue;
    Dims shape = y.shape();
    shape[axis] = x.dim(axis) + before[axis] + after[axis];
    const Dim start = grow.before[axis] - before[axis];
    y = reshape(slice(y, axis, start, start + shape[axis]), shape);
  }
  return y;
}

Expr convert_pad(Call& op) {
  Ints firsts = axis_range(0, op.input().rank());
  for (int64_t& first : firsts) first *= 2;
  return pad_by_pairs(op, firsts);
}

Expr convert_pad2d(Call& op) {
  return pad_by_pairs(op, is_channels_last(op) ? Ints{-1, 0, 2, -1} : Ints{-1, -1, 0, 2});
}

Expr convert_pad3d(Call& op) {
  return pad_by_pairs(op, is_channels_last(op) ? Ints{-1, 4, 2, 0, -1} : Ints{-1, -1, 4, 2, 0});
}

Expr convert_flip(Call& op) {
  Expr x = op.input();
  for (const int64_t axis : normalize_axes(op.ints("axis"), x.rank()))
    x = slice(x, axis, far_end, -far_end, -1);
  return x;
}

Expr roll(Expr x, int64_t axis, Dim shift) {
  const Dim size = x.dim(axis);
  if (size.is_constant() && shift.is_constant()) {
    const Dim cut = floor_mod(-shift, size);
    return concatenate({slice(x, axis, cut, far_end), slice(x, axis, 0, cut)}, axis);
  }
  const Expr sources = iota(x, size) - dim_value(x, shift);
  return take(x, binary(Binary::modulo, sources, dim_value(x, max(size, 1))), axis);
}

Expr convert_roll(Call& op) {
  Expr x = op.input();
  const Dims shifts = op.dims("shifts");
  const Ints axes = normalize_axes(op.ints("axis"), x.rank());
  if (axes.empty()) return reshape(roll(flatten(x), 0, shifts.at(0)), x.shape());
  for (size_t i = 0; i < axes.size(); ++i) x = roll(x, axes[i], shifts.at(i));
  return x;
}

Expr triangle(Call& op, bool lower) {
  const Expr x = op.input();
  const Expr offsets = iota(x, x.dim(-1)) - unsqueeze(iota(x, x.dim(-2)), 1);
  const Expr diagonal = op.scalar("diagonal", DType::i64, 0);
  return select(lower ? offsets <= diagonal : offsets >= diagonal, x, 0);
}

// Applies f to the image with its channels second.
template <class F>
Expr with_channels_first(Call& op, F f) {
  expect_rank(op.input(), 4, "an image");
  const int64_t axis = is_channels_last(op) ? 3 : 1;
  const Expr x = move_axis(op.input(), axis, 1);
  return move_axis(f(x, x.dim(0), x.dim(1), x.dim(2), x.dim(3)), 1, axis);
}

Expr permuted(Expr x, const Dims& parts, const Ints& order, const Dims& shape) {
  return reshape(transpose(reshape(x, parts), order), shape);
}

Expr convert_pixel_shuffle(Call& op) {
  const Dim r = op.integer("upscale_factor", 1);
  return with_channels_first(op, [&](Expr x, Dim n, Dim c, Dim h, Dim w) {
    const Dim kept = floor_div(c, r * r);
    return permuted(x, {n, kept, r, r, h, w}, {0, 1, 4, 2, 5, 3}, {n, kept, h * r, w * r});
  });
}

Expr convert_pixel_unshuffle(Call& op) {
  const Dim r = op.integer("downscale_factor", 1);
  return with_channels_first(op, [&](Expr x, Dim n, Dim c, Dim h, Dim w) {
    const Dim rows = floor_div(h, r), columns = floor_div(w, r);
    return permuted(x, {n, c, rows, r, columns, r}, {0, 1, 3, 5, 2, 4},
                    {n, c * r * r, rows, columns});
  });
}

Expr convert_channel_shuffle(Call& op) {
  const Dim groups = op.integer("groups", 1);
  return with_channels_first(op, [&](Expr x, Dim n, Dim c, Dim h, Dim w) {
    return permuted(x, {n, groups, floor_div(c, groups), h, w}, {0, 2, 1, 3, 4}, x.shape());
  });
}

// Some channels come from the frame before, as many from the frame after, and the rest stay.
Expr convert_temporal_shift(Call& op) {
  const Dim frames = op.integer("seg_num");
  const auto ratio = static_cast<float>(op.real("shift_ratio", 0.25));
  return with_channels_first(op, [&](Expr x, Dim n, Dim c, Dim h, Dim w) {
    const Expr clips = reshape(x, {floor_div(n, frames), frames, c, h, w});
    const Expr padded = pad(clips, {0, 1, 0, 0, 0}, {0, 1, 0, 0, 0});
    const auto part = [&](Dim offset, Dim first, Dim end) {
      return slice(slice(padded, 1, offset, offset + frames), 2, first, end);
    };
    const Dim first = scale(c, ratio), second = scale(c * 2, ratio);
    return reshape(concatenate({part(0, 0, first), part(2, first, second), part(1, second, c)}, 2),
                   x.shape());
  });
}

// Marks where each element's run ends, and counts the marks up to each position.
Expr run_owners(Expr repeats) {
  const Dim total = repeats.builder().read_dims(reduce(Reduce::sum, repeats, {0})).at(0);
  const Expr ends = unsqueeze(emit(Cumsum{}, {repeats}), 1);
  const Expr marks =
      emit(ScatterNd{ScatterNd::add}, {full(dim_value(repeats, 0), {max(total, 0) + 1}), ends,
                                       full(dim_value(repeats, 1), repeats.shape())});
  return slice(emit(Cumsum{}, {marks}), 0, 0, -1);
}

Expr convert_repeat_interleave(Call& op) {
  const Expr x = op.input();
  const int64_t axis = op.axis("axis", x.rank(), 0);
  if (op.is_tensor("repeats"))
    return take(x, run_owners(broadcast_to(op.values("repeats", DType::i64), {x.dim(axis)})), axis);
  Dims spread = x.shape(), merged = x.shape();
  spread.insert(spread.begin() + axis + 1, op.integer("repeats"));
  merged[axis] = merged[axis] * spread[axis + 1];
  return reshape(broadcast_to(unsqueeze(x, axis + 1), spread), merged);
}

}  // namespace

Converters rearrange_converters() {
  constexpr auto plain = "X -> Out";
  constexpr auto image_pad = "X paddings:Paddings|paddings pad_value:pad_value|value -> Out";
  return {
      {"channel_shuffle", "channel_shuffle", plain, convert_channel_shuffle},
      {"shuffle_channel", "shuffle_channel", "X groups:group -> Out", convert_channel_shuffle},
      {"flip reverse", "flip reverse", "X axis:axis -> Out", convert_flip, "",
       "The axes are constant."},
      {"pad", "pad", "X pad_value:pad_value -> Out", convert_pad},
      {"", "pad2d", image_pad, convert_pad2d},
      {"pad3d", "pad3d", image_pad, convert_pad3d},
      {"pixel_shuffle", "pixel_shuffle", plain, convert_pixel_shuffle},
      {"pixel_unshuffle", "pixel_unshuffle", plain, convert_pixel_unshuffle},
      {"repeat_interleave repeat_interleave_with_tensor_index", "repeat_interleave",
       "X repeats:RepeatsTensor|Repeats axis:dim -> Out", convert_repeat_interleave, "output_size"},
      {"roll", "roll", "X shifts:ShiftsTensor|shifts -> Out", convert_roll},
      {"temporal_shift", "temporal_shift", plain, convert_temporal_shift},
      {"tril", "tril_triu", plain, [](Call& op) { return triangle(op, op.flag("lower", true)); }},
      {"triu", "", plain, [](Call& op) { return triangle(op, false); }},
  };
}

}  // namespace tirc::paddle
