// The regions of two-stage detectors. Each image's share of them is told by a LoD, or by counts.
#include <cmath>

#include "frontend_paddle/ops/box.h"
#include "frontend_paddle/ops/families.h"
#include "frontend_paddle/ops/ragged.h"
#include "frontend_paddle/ops/suppression.h"
#include "ir/ops/gather.h"
#include "ir/ops/scatter.h"
#include "ir/ops/search.h"

namespace tirc::paddle {
namespace {

// The oldest op has a scale after each image's height and width, and gives a LoD.
bool is_first_version(Call& op) { return op.is_legacy() && op.type() == "generate_proposals"; }

// The chosen anchors [images, count], moved by their deltas.
Expr decoded_anchors(Call& op, Expr chosen, Dim anchor_count, double edge) {
  const auto chosen_rows = [&](Call::Name name) {
    return take(reshape(op.input(name), {anchor_count, 4}), chosen, 0);
  };
  const Dim images = chosen.dim(0);
  const Expr deltas =
      reshape(move_axis(op.input("bbox_deltas"), 1, -1), {images * anchor_count, 4});
  const Expr firsts = unsqueeze(iota(chosen, images), 1) * dim_value(chosen, anchor_count);
  return Centred::of(chosen_rows("anchors"), edge)
      .shifted(chosen_rows("variances") * take(deltas, firsts + chosen, 0), std::log(1000.0 / 16))
      .corners(edge);
}

// As bool[images, count, 1].
Expr is_large_enough(Call& op, Expr boxes, Expr info, double edge) {
  const Centred box = Centred::of(boxes, edge);
  Expr size = box.size;
  if (is_first_version(op))
    size = (high_pair(boxes) - low_pair(boxes)) / unsqueeze(slice(info, 1, 2, 3), 1) + 1;
  Expr passes = size >= std::max(read_float(op, "min_size", 0.1), 1.0);
  if (edge != 0) passes = passes & (box.centre <= unsqueeze(image_sizes(info), 1));
  return reduce(Reduce::min, passes, {2});
}

Nms read_suppression(Call& op, double edge) {
  const double threshold = read_float(op, "nms_thresh", 0.5);
  const int64_t limit = op.integer("post_nms_top_n");
  return {.least_score = -INFINITY,
          .threshold = threshold > 0 ? threshold : INFINITY,
          .eta = read_float(op, "eta", 1),
          .limit = threshold > 0 && limit > 0 ? limit : -1,
          .whole_pixels = edge != 0};
}

void convert_generate_proposals(Call& op) {
  const Expr given = op.input("scores");
  expect_rank(given, 4, "scores");
  const Dim images = given.dim(0), anchors = size_between(given, 1, 4);
  const Expr info = with_rows(op.input("im_shape"), images);
  const double edge = op.flag("pixel_offset", true) ? 1 : 0;
  const int64_t most = op.integer("pre_nms_top_n");
  const Exprs best = emit_many(TopK{most > 0 ? min(anchors, most) : anchors, 1},
                               {reshape(move_axis(given, 1, -1), {images, anchors})});
  const Expr boxes =
      clipped(decoded_anchors(op, best[1], anchors, edge), unsqueeze(image_sizes(info), 1) - edge);
  const Expr passes = is_large_enough(op, boxes, info, edge);
  // An image with no proposal gets one box of zeros, which scores zero.
  const Expr is_stand_in =
      ~reduce(Reduce::max, passes, {1}) & unsqueeze(equal(iota(boxes, boxes.dim(1)), 0), 1);
  const Expr scores = select(is_stand_in, 0, select(passes, unsqueeze(best[0], 2), -INFINITY));
  const Picked picked(read_suppression(op, edge), unsqueeze(select(is_stand_in, 0, boxes), 2),
                      transpose(scores, {0, 2, 1}));
  const Expr lod = is_first_version(op) ? picked.offsets : Expr{};
  op.bind(0, Datum{picked.boxes, lod});
  op.bind(1, Datum{picked.scores, lod});
  op.bind(2, cast(lengths_of(picked.offsets), DType::i32));
}

Expr rising_order(Expr keys) { return emit_many(TopK{keys.dim(0), 0, false}, {keys})[1]; }

// A tensor of `shape` that counts how often each row of `places` names each element.
Expr histogram(Expr places, const Dims& shape) {
  return emit(ScatterNd{ScatterNd::add}, {full(scalar_like(places, 0), shape), places,
                                          full(scalar_like(places, 1), {places.dim(0)})});
}

void convert_collect_fpn_proposals(Call& op) {
  const Exprs regions = op.inputs("multi_level_rois");
  const Data scores = op.data("multi_level_scores");
  const bool has_counts = op.has("multi_level_rois_num");
  Exprs owners;
  Dim images;
  for (size_t i = 0; i < regions.size(); ++i) {
    const Ragged level =
        has_counts ? Ragged(offsets_of(op.inputs("multi_level_rois_num").at(i)), regions[i].dim(0))
                   : Ragged::of_lod(scores.at(i), "multi_level_scores");
    owners.push_back(with_rows(level.owners, regions[i].dim(0)));
    if (i == 0) images = level.count();
  }
  const Expr all_owners = concatenate(owners, 0);
  const Dim total = all_owners.dim(0);
  const Expr all_scores = reshape(concatenate(op.inputs("multi_level_scores"), 0), {total});
  // Ties go to the later region.
  const Expr backwards = dim_value(all_owners, total - 1) - iota(all_owners, total);
  const TopK top{min(total, op.integer("post_nms_topn"))};
  const Expr best = take(backwards, emit_many(top, {take(all_scores, backwards, 0)})[1], 0);
  const Expr best_owners = take(all_owners, best, 0);
  const Expr counts = histogram(unsqueeze(best_owners, 1), {images});
  const Expr rows = take(best, rising_order(best_owners), 0);
  op.bind(0, Datum{take(concatenate(regions, 0), rows, 0), offsets_of(counts)});
  op.bind(1, cast(counts, DType::i32));
}

// Each region's level, from 0 to `count` - 1, by its area.
Expr pyramid_levels(Call& op, Expr regions, int64_t count) {
  const Expr span = high_pair(regions) - low_pair(regions);
  const Expr size = select(span < 0, 0, span + (op.flag("pixel_offset", true) ? 1 : 0));
  const Expr side = sqrt(element(size, 1, 0) * element(size, 1, 1));
  const Expr octaves = unary(Unary::log2, side / op.real("refer_scale") + 1e-6);
  const Expr level = unary(Unary::floor, octaves + op.real("refer_level")) - op.real("min_level");
  return cast(minimum(maximum(level, 0), static_cast<double>(count - 1)), DType::i64);
}

void convert_distribute_fpn_proposals(Call& op) {
  const Expr regions = as_boxes(op.input("fpn_rois"));
  expect_rank(regions, 2, "regions");
  const Ragged batch = Ragged::of(op, "fpn_rois", "rois_num");
  const int64_t count = op.integer("max_level") - op.integer("min_level") + 1;
  if (count != static_cast<int64_t>(op.result_count(0)))
    throw invalid("it has {} levels, but names {} results", count, op.result_count(0));
  const Expr levels = pyramid_levels(op, regions, count), order = rising_order(levels);
  const Expr counts = histogram(stack({levels, batch.owners}, 1), {count, batch.count()});
  const Dims sizes = op.builder().read_dims(flatten(reduce(Reduce::sum, counts, {1})));
  Data shares;
  Exprs share_counts;
  Dim first = 0;
  for (int64_t i = 0; i < count; first = first + sizes[i++]) {
    const Expr rows = take(order, iota(order, sizes[i]) + dim_value(order, first), 0);
    shares.emplace_back(take(regions, rows, 0), offsets_of(element(counts, 0, i)));
    share_counts.push_back(cast(element(counts, 0, i), DType::i32));
  }
  op.bind(0, shares);
  op.bind(1, share_counts);
  op.bind(2, unsqueeze(cast(rising_order(order), DType::i32), 1));
}

Expr convert_roi_align(Call& op) {
  const Expr x = op.input();
  expect_rank(x, 4, "a feature map");
  const bool aligned = op.flag("aligned");
  const Expr boxes =
      as_boxes(op.input("boxes")) * read_float(op, "spatial_scale", 1) - (aligned ? 0.5 : 0.0);
  const Expr size = high_pair(boxes) - low_pair(boxes);
  const Expr regions = concatenate({low_pair(boxes), aligned ? size : maximum(1, size)}, 1);
  const Expr images = Ragged::of(op, "boxes", "boxes_num").spread(iota(x, x.dim(0)));
  const RoiAlign align{{op.integer("pooled_height", 1), op.integer("pooled_width", 1)},
                       std::max<int64_t>(op.integer("sampling_ratio", -1), 0)};
  return move_axis(emit(align, {move_axis(x, 1, -1), regions, images}), -1, 1);
}

}  // namespace

Converters proposal_converters() {
  return {
      {"collect_fpn_proposals", "collect_fpn_proposals",
       "multi_level_rois:MultiLevelRois multi_level_scores:MultiLevelScores "
       "multi_level_rois_num:MultiLevelRoIsNum post_nms_topn:post_nms_topN -> FpnRois RoisNum",
       convert_collect_fpn_proposals},
      {"distribute_fpn_proposals", "distribute_fpn_proposals",
       "fpn_rois:FpnRois rois_num:RoisNum -> MultiFpnRois MultiLevelRoIsNum RestoreIndex",
       convert_distribute_fpn_proposals},
      {"generate_proposals", "generate_proposals generate_proposals_v2",
       "Scores bbox_deltas:BboxDeltas im_shape:ImShape|ImInfo Anchors Variances "
       "pre_nms_top_n:pre_nms_topN post_nms_top_n:post_nms_topN "
       "-> RpnRois RpnRoiProbs RpnRoisNum",
       convert_generate_proposals, "", "Ties keep their order."},
      {"roi_align", "roi_align", "X boxes:ROIs boxes_num:RoisNum -> Out", convert_roi_align, "",
       "Floats only."},
  };
}

}  // namespace tirc::paddle
