// Cutting an image into patches, and adding them up again.
#include "frontend_paddle/ops/families.h"
#include "frontend_paddle/ops/formula.h"
#include "frontend_paddle/ops/ragged.h"
#include "frontend_paddle/ops/window.h"

namespace tirc::paddle {
namespace {

struct Patching {
  Patching(Call& op, Call::Name kernel)
      : extents(per_axis(op, kernel, 2)),
        strides(per_axis(op, "strides", 2)),
        dilations(per_axis(op, "dilations", 2)),
        margins(op.ints("paddings", Ints(4))) {
    if (margins.size() != 4) throw invalid("expected 4 paddings, got {}", to_string(margins));
  }

  int64_t reach(int64_t axis) const { return (extents[axis] - 1) * dilations[axis] + 1; }
  Dim count(int64_t axis, Dim size) const {
    return floor_div(size + margins[axis] + margins[axis + 2] - reach(axis), strides[axis]) + 1;
  }

  Ints extents;
  Ints strides;
  Ints dilations;
  Ints margins;  // Top, left, bottom and right.
};

// As [n, channels, a patch's rows, rows of patches, a patch's columns, columns of patches].
Expr patches_of(Expr image, const Patching& how) {
  expect_rank(image, 4, "an image");
  const Ints& margins = how.margins;
  Expr x = pad(image, {0, 0, margins[0], margins[1]}, {0, 0, margins[2], margins[3]});
  for (const int64_t i : {1, 0}) {
    const Expr taps = unsqueeze(iota(x, how.extents[i]) * dim_value(x, how.dilations[i]), 1);
    const Expr starts = iota(x, how.count(i, image.dim(2 + i))) * dim_value(x, how.strides[i]);
    x = take(x, taps + starts, 2 + i);
  }
  return x;
}

Expr convert_unfold(Call& op) {
  const Expr x = patches_of(op.input(), {op, "kernel_sizes"});
  return reshape(transpose(x, {0, 1, 2, 4, 3, 5}),
                 {x.dim(0), x.dim(1) * x.dim(2) * x.dim(4), x.dim(3) * x.dim(5)});
}

// Along one axis, the patches that may cover each position, as [candidates, size].
struct Covering {
  Covering(Expr any, const Patching& how, int64_t axis, Dim size) {
    const auto number = [&](Dim value) { return dim_value(any, value); };
    const Expr stride = number(how.strides[axis]), dilation = number(how.dilations[axis]);
    const Expr position = iota(any, size) + number(how.margins[axis]);
    const Expr back = unsqueeze(iota(any, ceil_div(how.reach(axis), how.strides[axis])), 1);
    patch = position / stride - back;
    const Expr offset = position - patch * stride;
    tap = offset / dilation;
    covers = (patch >= 0) & (patch < number(how.count(axis, size))) &
             equal(tap * dilation, offset) & (tap < number(how.extents[axis]));
  }

  Expr patch;
  Expr tap;
  Expr covers;
};

// Each pixel gathers its terms, so that none is written twice.
Expr convert_fold(Call& op) {
  const Patching how(op, "kernel_sizes");
  const Ints sizes = per_axis(op, "output_sizes", 2);
  const Expr x = op.input();
  expect_rank(x, 3, "patches");
  const Dim rows = how.count(0, sizes[0]), columns = how.count(1, sizes[1]);
  const Dim taps = how.extents[0] * how.extents[1], channels = floor_div(x.dim(1), taps);
  const Expr planes = reshape(reshape(x, {x.dim(0), channels * taps, rows * columns}),
                              {x.dim(0), channels, taps * rows * columns});
  const Covering down(x, how, 0, sizes[0]), across(x, how, 1, sizes[1]);
  const auto vertical = [](Expr e) { return reshape(e, {e.dim(0), 1, e.dim(1), 1}); };
  const Expr covers = vertical(down.covers) & unsqueeze(across.covers, 1);
  const Expr row_places =
      down.tap * dim_value(x, how.extents[1] * rows * columns) + down.patch * dim_value(x, columns);
  const Expr column_places = across.tap * dim_value(x, rows * columns) + across.patch;
  const Expr places = select(covers, vertical(row_places) + unsqueeze(column_places, 1), 0);
  return reduce_away(Reduce::sum, select(covers, take(planes, places, 2), 0), {2, 3});
}

// Which patches, of [n, rows, columns], lie in each image's real size. A lone image has them all.
Expr is_in_real_size(Call& op, const Patching& how, const Dims& shape) {
  const Expr real = reshape(cast(op.input("y"), DType::i64), {shape[0], 2, 1, 1});
  const Ints shrink = per_axis(op, "out_stride", 2);
  const auto number = [&](Dim value) { return dim_value(real, value); };
  const auto is_inside = [&](int64_t i) {
    const Expr size = (element(real, 1, i) + number(shrink[i] - 1)) / number(shrink[i]);
    const Expr room = size + number(how.margins[i] + how.margins[i + 2] - how.reach(i));
    return along_axis(iota(real, shape[i + 1]), i + 1, 3) <= room / number(how.strides[i]);
  };
  return (is_inside(0) & is_inside(1)) | equal(number(shape[0]), 1);
}

// Each image becomes a sequence, with a row for each patch.
Datum convert_im2sequence(Call& op) {
  const Patching how(op, "kernels");
  const Expr x = transpose(patches_of(op.input(), how), {0, 3, 5, 1, 2, 4});
  const Expr rows = reshape(x, {size_between(x, 0, 3), size_between(x, 3, 6)});
  const Expr offsets = iota(x, x.dim(0) + 1) * dim_value(x, size_between(x, 1, 3));
  if (!op.has("y")) return {rows, offsets};
  return Ragged(offsets, rows.dim(0))
      .filter(rows, flatten(is_in_real_size(op, how, dims_between(x.shape(), 0, 3))));
}

}  // namespace

Converters patch_converters() {
  return {
      {"fold", "fold", "X -> Y", convert_fold},
      {"im2sequence", "im2sequence", "X Y -> Out", convert_im2sequence, "out_stride"},
      {"unfold", "unfold", "X -> Y", convert_unfold},
  };
}

}  // namespace tirc::paddle
