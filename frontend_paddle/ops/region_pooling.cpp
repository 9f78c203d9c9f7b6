// Pooling over whole pixels of regions, as detectors did before roi_align.
#include "frontend_paddle/ops/box.h"
#include "frontend_paddle/ops/families.h"
#include "frontend_paddle/ops/ragged.h"
#include "ir/ops/internal/pool_bins.h"

namespace tirc::paddle {
namespace {

class Regions {
 public:
  explicit Regions(Call& op)
      : boxes(as_boxes(op.input("boxes"))),
        scale(read_float(op, "spatial_scale", 1)),
        bins{op.integer("pooled_height", 1), op.integer("pooled_width", 1)},
        op_(op) {
    expect_rank(op.input(), 4, "a feature map");
    expect_rank(boxes, 2, "regions");
    if (bins[0] < 1 || bins[1] < 1) throw invalid("it pools to the size {}", to_string(bins));
  }

  // `x` is [n, height, width, groups, channels]. The regions' bins start at `offset` pixels past
  // the whole `corner`, and share `size`. All three are pairs (x, y).
  Expr pooled(PoolKind kind, Expr x, Expr corner, Expr offset, Expr size) const {
    const auto edges = [&](int64_t axis) {
      const auto part = [&](Expr pairs) { return slice(pairs, 1, 1 - axis, 2 - axis); };
      const Expr bin = cast(iota(x, bins[axis]), size.dtype());
      const Expr step = part(size) / static_cast<double>(bins[axis]);
      const Expr first = unary(Unary::floor, bin * step + part(offset)) + part(corner);
      const Expr end = unary(Unary::ceil, (bin + 1) * step + part(offset)) + part(corner);
      return cast(stack({first, end}, 2), DType::i64);
    };
    const Expr images = Ragged::of(op_, "boxes", "boxes_num").spread(iota(x, x.dim(0)));
    return move_axis(emit(PoolBins{kind}, {x, images, edges(0), edges(1)}), -1, 1);
  }

  Expr boxes;
  double scale;
  Ints bins;

 private:
  Call& op_;
};

Expr convert_roi_pool(Call& op) {
  const Regions regions(op);
  const Expr pixels = cast(unary(Unary::round_away, regions.boxes * regions.scale), DType::f32);
  const Expr corner = low_pair(pixels), size = maximum(high_pair(pixels) - corner + 1, 1);
  return regions.pooled(PoolKind::max, unsqueeze(move_axis(op.input(), 1, -1), 3), corner,
                        full(scalar_like(size, 0), size.shape()), size);
}

// Each bin has channels of its own.
Expr convert_psroi_pool(Call& op) {
  const Regions regions(op);
  const Expr x = op.input(), pixels = unary(Unary::round_away, regions.boxes);
  const Expr start = low_pair(pixels) * regions.scale;
  const Expr size = maximum((high_pair(pixels) + 1) * regions.scale - start, 0.1);
  const Dims split{x.dim(0), op.integer("output_channels", 1), product(to_dims(regions.bins)),
                   x.dim(2), x.dim(3)};
  return regions.pooled(PoolKind::average, transpose(reshape(x, split), {0, 3, 4, 2, 1}),
                        full(scalar_like(size, 0), size.shape()), start, size);
}

}  // namespace

Converters region_pooling_converters() {
  constexpr auto signature = "X boxes:ROIs boxes_num:RoisNum -> Out";
  return {
      {"psroi_pool", "psroi_pool", signature, convert_psroi_pool},
      {"roi_pool", "roi_pool", signature, convert_roi_pool, "", "Floats only."},
  };
}

}  // namespace tirc::paddle
