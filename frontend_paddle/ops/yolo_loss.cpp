// YOLOv3's loss. A box is (x, y, width, height), around its centre and in shares of the image.
#include <algorithm>

#include "frontend_paddle/ops/box.h"
#include "frontend_paddle/ops/families.h"
#include "frontend_paddle/ops/formula.h"
#include "ir/ops/gather.h"
#include "ir/ops/scatter.h"
#include "ir/ops/search.h"

namespace tirc::paddle {
namespace {

Expr area(Expr size) { return reduce_away(Reduce::product, size, {size.rank() - 1}); }

Expr overlap_share(const Centred& a, const Centred& b) {
  const Expr low = maximum(a.centre - a.size * 0.5, b.centre - b.size * 0.5);
  const Expr high = minimum(a.centre + a.size * 0.5, b.centre + b.size * 0.5);
  const Expr common = area(maximum(0, high - low));
  return common / (area(a.size) + area(b.size) - common);
}

Expr logit_loss(Expr x, Term label) { return softplus_of(x) - x * label; }

class YoloLoss {
 public:
  explicit YoloLoss(Call& op)
      : op_(op), classes_(op.integer("class_num")), mask_(op.ints("anchor_mask")) {
    const Expr x = op.input(), truths = op.input("gt_box");
    expect_rank(x, 4, "a feature map");
    expect_rank(truths, 3, "boxes");
    height_ = x.dim(2), width_ = x.dim(3);
    outputs_ =
        move_axis(reshape(x, {x.dim(0), std::ssize(mask_), classes_ + 5, height_, width_}), 2, 4);
    const Expr pixels = op.values("anchors", x.dtype());
    anchors_ = reshape(pixels, {floor_div(pixels.dim(0), 2), 2}) /
               dim_value(x, height_ * op.integer("downsample_ratio", 32), x.dtype());
    truths_ = {low_pair(truths), high_pair(truths)};
    is_real_ = reduce_away(Reduce::min, truths_.size >= 1e-6, {2});
    scores_ = op.has("gt_score") ? op.input("gt_score") : full(scalar_like(x, 1), is_real_.shape());
    match_anchors();
  }

  Expr total() const {
    const Expr x = element(outputs_, 4, 4), target = objectness();
    const Expr cells = select(target > 1e-5, logit_loss(x, 1) * target,
                              select(target > -0.5, logit_loss(x, 0), 0));
    return reduce_away(Reduce::sum, cells, {1, 2, 3}) +
           reduce_away(Reduce::sum, select(is_matched_, truth_losses() * scores_, 0), {1});
  }

 private:
  // A true box belongs to the anchor that is most like it, if that is one of this map's.
  void match_anchors() {
    const Expr origin = scalar_like(anchors_, 0);
    const Expr likeness = overlap_share({origin, unsqueeze(truths_.size, 2)}, {origin, anchors_});
    best_anchor_ = squeeze(emit(ArgReduce{ArgReduce::max, 2}, {likeness}), {2});
    Dims slots;
    for (int64_t anchor = 0; anchor < anchors_.dim(0).value(); ++anchor)
      slots.emplace_back(contains(mask_, anchor) ? std::ranges::find(mask_, anchor) - mask_.begin()
                                                 : -1);
    const Expr slot = take(integers(anchors_, slots), best_anchor_, 0);
    is_matched_ = is_real_ & (slot >= 0);
    cells_ = cast(truths_.centre * pair_of(anchors_, width_, height_), DType::i64);
    const Expr images = along_axis(iota(slot, slot.dim(0)), 0, 2);
    const Expr places =
        stack(broadcast_together({images, slot, element(cells_, 2, 1), element(cells_, 2, 0)}), 2);
    places_ = select(unsqueeze(is_matched_, 2), places, 0);
  }

  // Paddle takes the map to be square, and scales both axes by its height.
  Expr grid_size() const { return dim_value(anchors_, height_, anchors_.dtype()); }

  Expr truth_losses() const {
    const Expr x = emit(GatherNd{}, {outputs_, places_});
    const Expr offsets = truths_.centre * grid_size() - cast(cells_, x.dtype());
    const Expr growth = log(truths_.size / take(anchors_, best_anchor_, 0));
    const Expr placing = logit_loss(slice(x, 2, 0, 2), offsets) + abs(slice(x, 2, 2, 4) - growth);
    const double smooth = op_.flag("use_label_smooth", true)
                              ? 1.0 / std::max(static_cast<double>(classes_), 40.0)
                              : 0;
    const Expr is_class =
        equal(unsqueeze(cast(op_.input("gt_label"), DType::i64), 2), iota(x, classes_));
    const Expr naming =
        logit_loss(slice(x, 2, 5, far_end), select(is_class, scalar_like(x, 1 - smooth), smooth));
    return reduce_away(Reduce::sum, placing, {2}) * (2 - area(truths_.size)) +
           reduce_away(Reduce::sum, naming, {2});
  }

  // For each prediction: its true box's score, or -1 if it is near one and so ignored, or 0.
  Expr objectness() const {
    const double stretch = op_.real("scale_x_y", 1);
    const Expr shifts = sigmoid(slice(outputs_, 4, 0, 2)) * stretch - 0.5 * (stretch - 1);
    const Expr centres = (grid_cells(outputs_, height_, width_) + shifts) / grid_size();
    const Expr own = reshape(take(anchors_, integers(anchors_, to_dims(mask_)), 0),
                             {std::ssize(mask_), 1, 1, 2});
    const Dims spread{is_real_.dim(0), 1, 1, 1, is_real_.dim(1)}, pairs = joined(spread, {2});
    const Expr shares =
        overlap_share({unsqueeze(centres, 4), unsqueeze(exp(slice(outputs_, 4, 2, 4)) * own, 4)},
                      {reshape(truths_.centre, pairs), reshape(truths_.size, pairs)});
    const Expr is_near = reshape(is_real_, spread) & (shares > op_.real("ignore_thresh", 0.7));
    const Expr ignored = -cast(reduce_away(Reduce::max, is_near, {4}), outputs_.dtype());
    // Boxes without a match write to a spare image.
    const Expr spare = integers(ignored, {ignored.dim(0), 0, 0, 0});
    const Expr all = emit(ScatterNd{ScatterNd::assign},
                          {pad(ignored, Dims(4, 0), {1, 0, 0, 0}),
                           select(unsqueeze(is_matched_, 2), places_, spare), scores_});
    return slice(all, 0, 0, ignored.dim(0));
  }

  Call& op_;
  int64_t classes_;
  Ints mask_;
  Dim height_;
  Dim width_;
  Expr outputs_;  // [images, mask, height, width, 5 + classes].
  Expr anchors_;  // The sizes of all maps' anchors.
  // The rest have a row for each image, and in it an entry for each true box.
  Centred truths_;
  Expr is_real_;  // And not padding.
  Expr scores_;
  Expr best_anchor_;
  Expr is_matched_;
  Expr cells_;
  Expr places_;  // In `outputs_`.
};

}  // namespace

Converters yolo_loss_converters() {
  return {
      {"yolo_loss", "yolov3_loss", "X gt_box:GTBox gt_label:GTLabel gt_score:GTScore -> Loss",
       [](Call& op) { return YoloLoss(op).total(); }},
  };
}

}  // namespace tirc::paddle
