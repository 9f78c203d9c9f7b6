#include "frontend_paddle/ops/suppression.h"

#include <cmath>

#include "frontend_paddle/ops/box.h"
#include "frontend_paddle/ops/families.h"
#include "frontend_paddle/ops/ragged.h"
#include "ir/ops/gather.h"

namespace tirc::paddle {
namespace {

Nms read_limits(Call& op) {
  return {.least_score = read_float(op, "score_threshold", 0),
          .class_limit = op.integer("nms_top_k"),
          .limit = op.integer("keep_top_k"),
          .skipped_class = op.integer("background_label", 0),
          .whole_pixels = !op.flag("normalized", true)};
}

Expr read_boxes(Call& op) {
  const Expr boxes = op.input("bboxes");
  expect_rank(boxes, 3, "boxes");
  if (boxes.dim(2).is_constant() && boxes.dim(2).value() > 4)
    throw unsupported("polygons in place of boxes");
  return as_boxes(boxes);
}

struct Detections {
  Detections(const Picked& picked, Expr sources)
      : rows(concatenate(
            {unsqueeze(cast(picked.labels, picked.scores.dtype()), 1), picked.scores, picked.boxes},
            1)),
        sources(unsqueeze(cast(sources, DType::i32), 1)),
        offsets(picked.offsets) {}

  void bind(Call& op, const Datum& result) const {
    op.bind(0, result);
    op.bind(1, Datum{sources, result.lod});
    op.bind(2, cast(lengths_of(offsets), DType::i32));
  }

  Expr rows;  // Each is (label, score, x0, y0, x1, y1).
  Expr sources;
  Expr offsets;
};

// From boxes [images, count, 4], which all classes share, and scores [images, classes, count].
Detections detect_in_batch(Call& op, const Nms& nms) {
  const Expr boxes = read_boxes(op);
  const Picked picked(nms, unsqueeze(boxes, 2), op.input("scores"));
  return {picked, picked.images * dim_value(boxes, boxes.dim(1)) + picked.indices};
}

// From boxes [rows, classes, 4] and scores [rows, classes], where each image has its own rows.
Detections detect_in_rows(Call& op, const Nms& nms) {
  const Expr boxes = read_boxes(op), scores = with_rows(op.input("scores"), boxes.dim(0));
  const Ragged batch = Ragged::of(op, "bboxes", "rois_num");
  const Expr slots = batch.slots();
  const Expr is_real = iota(slots, slots.dim(1)) < unsqueeze(batch.lengths, 1);
  const Expr padded = select(unsqueeze(is_real, 2), take(scores, slots, 0), -INFINITY);
  const Picked picked(nms, take(boxes, slots, 0), transpose(padded, {0, 2, 1}));
  const Expr rows = take(batch.offsets, picked.images, 0) + picked.indices;
  return {picked, rows * dim_value(rows, scores.dim(1)) + picked.labels};
}

// Where there are no detections at all, the oldest op gives one sequence that holds -1.
Datum with_placeholder(const Detections& found) {
  const Expr rows = found.rows;
  const Values chosen = rows.builder().branch(
      dim_value(rows, rows.dim(0)) > 0, [&] { return Values{rows, found.offsets}; },
      [&] { return Values{reals_like(rows, {1, 1}, {-1}), integers(rows, {0, 1})}; });
  return {rows.sibling(chosen[0]), rows.sibling(chosen[1])};
}

void convert_multiclass_nms(Call& op) {
  const bool is_batch = op.input("scores").rank() == 3;
  Nms nms = read_limits(op);
  nms.order = is_batch ? Nms::by_class_and_score : Nms::by_class_and_box;
  nms.threshold = read_float(op, "nms_threshold", 0.3);
  nms.eta = read_float(op, "nms_eta", 1);
  const Detections found = is_batch ? detect_in_batch(op, nms) : detect_in_rows(op, nms);
  Datum result =
      op.result_count(1) == 0 ? with_placeholder(found) : Datum{found.rows, found.offsets};
  if (op.type() == "multiclass_nms3") result.lod = {};
  found.bind(op, result);
}

void convert_matrix_nms(Call& op) {
  Nms nms = read_limits(op);
  nms.method = op.flag("use_gaussian") ? Nms::gaussian : Nms::linear;
  nms.threshold = read_float(op, "post_threshold", 0);
  nms.sigma = read_float(op, "gaussian_sigma", 2);
  const Detections found = detect_in_batch(op, nms);
  found.bind(op, found.rows);
}

// The boxes come in order of rank. Here one without area overlaps nothing, so it is turned inside
// out, where it touches nothing.
Expr convert_nms(Call& op) {
  const Expr x = as_boxes(op.input());
  expect_rank(x, 2, "boxes");
  const Expr has_area = reduce(Reduce::min, high_pair(x) > low_pair(x), {1});
  const Expr nowhere = reals_like(x, {4}, {INFINITY, INFINITY, -INFINITY, -INFINITY});
  const Expr boxes = reshape(select(has_area, x, nowhere), {1, x.dim(0), 1, 4});
  const Nms nms{.threshold = read_float(op, "threshold", 1)};
  return Picked(nms, boxes, full(scalar_like(x, 1), {1, 1, x.dim(0)})).indices;
}

}  // namespace

Picked::Picked(const Nms& nms, Expr all_boxes, Expr all_scores) {
  const Exprs results = emit_many(nms, {all_boxes, all_scores});
  offsets = results[2];
  const Expr picks = leading_rows(results[0], total_of(offsets));
  images = element(picks, 1, 0);
  labels = element(picks, 1, 1);
  indices = element(picks, 1, 2);
  scores = reshape(slice(results[1], 0, 0, picks.dim(0)), {picks.dim(0), 1});
  const Expr sets = all_boxes.dim(2) == 1 ? labels * 0 : labels;
  boxes = emit(GatherNd{}, {all_boxes, stack({images, indices, sets}, 1)});
}

Converters suppression_converters() {
  return {
      {"matrix_nms", "matrix_nms", "BBoxes Scores -> Out Index RoisNum", convert_matrix_nms},
      {"multiclass_nms3", "multiclass_nms multiclass_nms2 multiclass_nms3",
       "BBoxes Scores rois_num:RoisNum -> Out Index NmsRoisNum", convert_multiclass_nms, "rois_num",
       "Boxes, not polygons."},
      {"nms", "nms", "x:Boxes threshold:iou_threshold -> KeepBoxesIdxs", convert_nms},
  };
}

}  // namespace tirc::paddle
