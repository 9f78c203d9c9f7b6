#include "frontend_paddle/ops/box.h"

#include "frontend_paddle/ops/families.h"
#include "frontend_paddle/ops/formula.h"
#include "frontend_paddle/ops/ragged.h"
#include "ir/ops/search.h"

namespace tirc::paddle {
namespace {

Expr encoded(Expr targets, const Centred& priors, double edge) {
  const Expr low = low_pair(targets), high = high_pair(targets);
  return concatenate({((low + high) * 0.5 - priors.centre) / priors.size,
                      log(abs((high - low + edge) / priors.size))},
                     2);
}

Datum convert_box_coder(Call& op) {
  const bool encodes = op.choice("code_type", {"encode_center_size", "decode_center_size"}) == 0;
  const Expr targets = as_boxes(op.input("target_box")), given = op.input("prior_box");
  expect_rank(targets, encodes ? 2 : 3, "targets");
  expect_rank(given, 2, "priors");
  const Dims shape = encodes                      ? Dims{1, given.dim(0), 4}
                     : op.integer("axis", 0) == 0 ? Dims{1, targets.dim(1), 4}
                                                  : Dims{targets.dim(0), 1, 4};
  const Expr variances = op.has("prior_box_var") ? reshape(op.input("prior_box_var"), shape)
                         : op.has("variance")    ? as_boxes(op.values("variance", given.dtype()))
                                                 : scalar_like(given, 1);
  const double edge = op.flag("box_normalized", true) ? 0 : 1;
  const Centred priors = Centred::of(reshape(given, shape), edge);
  return {encodes ? encoded(unsqueeze(targets, 1), priors, edge) / variances
                  : priors.shifted(variances * targets).corners(edge),
          op.datum("target_box").lod};
}

// Each row of the information is (height, width, scale), and boxes are in the unscaled image.
Expr convert_box_clip(Call& op) {
  const Expr x = as_boxes(op.input()), info = op.input("im_info");
  const Expr sizes = unary(Unary::round_away, image_sizes(info) / slice(info, 1, 2, 3));
  const Dims shape = joined(joined({x.dim(0)}, Dims(std::max<int64_t>(x.rank() - 2, 0), 1)), {2});
  return clipped(x, reshape(Ragged::of(op, "x").spread(sizes - 1), shape));
}

// The channels are an IoU for each anchor, if `iou_aware`, and then for each anchor its
// (x, y, width, height, confidence, classes...).
void convert_yolo_box(Call& op) {
  const Expr x = op.input();
  expect_rank(x, 4, "a feature map");
  const Dim batch = x.dim(0), height = x.dim(2), width = x.dim(3);
  const Expr given = op.values("anchors", x.dtype());
  const Dim count = floor_div(given.dim(0), 2), classes = op.integer("class_num");
  const Expr anchors = reshape(given, {count, 1, 1, 2});
  const auto by_anchor = [&](Dim first, Dim end, Dim depth) {
    const Expr pixels = slice(move_axis(x, 1, -1), 3, first, end);
    return move_axis(reshape(pixels, {batch, height, width, count, depth}), 3, 1);
  };
  const bool has_iou = op.flag("iou_aware");
  const Expr entries = by_anchor(has_iou ? count : 0, far_end, classes + 5);
  Expr confidence = sigmoid(slice(entries, 4, 4, 5));
  if (const double share = read_float(op, "iou_aware_factor", 0.5); has_iou)
    confidence = binary(Binary::power, confidence, 1 - share) *
                 binary(Binary::power, sigmoid(by_anchor(0, count, 1)), share);

  const Expr image =
      reshape(cast(image_sizes(op.input("img_size")), x.dtype()), {batch, 1, 1, 1, 2});
  const Expr cells = pair_of(x, width, height);
  const double stretch = read_float(op, "scale_x_y", 1);
  const Expr within = sigmoid(low_pair(entries)) * stretch;
  const Expr centre = (grid_cells(x, height, width) + within - 0.5 * (stretch - 1)) * image / cells;
  const Expr size =
      exp(high_pair(entries)) * anchors * image / (cells * op.real("downsample_ratio", 32));
  Expr low = centre - size * 0.5, high = centre + size * 0.5;
  if (op.flag("clip_bbox", true)) {
    low = maximum(low, 0);
    high = minimum(high, image - 1);
  }
  const Expr is_faint = confidence < read_float(op, "conf_thresh", 0.01);
  const auto listed = [&](Expr y) {
    return reshape(select(is_faint, 0, y), {batch, count * height * width, y.dim(4)});
  };
  op.bind(0, listed(concatenate({low, high}, 4)));
  op.bind(1, listed(confidence * sigmoid(slice(entries, 4, 5, far_end))));
}

Expr convert_iou_similarity(Call& op) {
  const double edge = op.flag("box_normalized", true) ? 0 : 1;
  const Expr a = unsqueeze(as_boxes(op.input("x")), 1), b = unsqueeze(as_boxes(op.input("y")), 0);
  const auto area = [](Expr size) { return element(size, 2, 0) * element(size, 2, 1); };
  const auto size = [&](Expr low, Expr high) { return high - low + edge; };
  const Expr common = area(
      maximum(0, size(maximum(low_pair(a), low_pair(b)), minimum(high_pair(a), high_pair(b)))));
  return common / (area(size(low_pair(a), high_pair(a))) + area(size(low_pair(b), high_pair(b))) -
                   common + 1e-10);
}

// Decodes a box for each class, and picks that of the best class but the background.
void convert_box_decoder_and_assign(Call& op) {
  const Expr priors = as_boxes(op.input("prior_box")), scores = op.input("box_score");
  expect_rank(scores, 2, "scores");
  const Dim count = scores.dim(0), classes = scores.dim(1);
  const Expr deltas = reshape(op.input("target_box"), {count, classes, 4}) *
                      slice(flatten(op.input("prior_box_var")), 0, 0, 4);
  const Expr boxes =
      Centred::of(unsqueeze(priors, 1), 1).shifted(deltas, op.real("box_clip")).corners(1);
  // The background stands for the prior, which wins if no score is above -1.
  const Expr is_background = equal(iota(scores, classes), 0);
  const Expr best = emit(ArgReduce{ArgReduce::max, 1}, {select(is_background, -1, scores)});
  const Expr choices = select(unsqueeze(is_background, 1), unsqueeze(priors, 1), boxes);
  op.bind(0, reshape(boxes, {count, classes * 4}));
  op.bind(1, squeeze(pick(choices, broadcast_to(unsqueeze(best, 2), {count, 1, 4}), 1), {1}));
}

// EAST's geometry map has a quarter of the image's size, and its channels are x, y, x, y and so on.
Expr convert_polygon_box_transform(Call& op) {
  const Expr x = op.input();
  expect_rank(x, 4, "a geometry map");
  const Expr is_x = equal(along_axis(iota(x, x.dim(1)), 1, 4) & 1, 0);
  return cast(select(is_x, iota(x, x.dim(3)), unsqueeze(iota(x, x.dim(2)), 1)) * 4, x.dtype()) - x;
}

}  // namespace

Expr low_pair(Expr boxes) { return slice(boxes, boxes.rank() - 1, 0, 2); }

Expr high_pair(Expr boxes) { return slice(boxes, boxes.rank() - 1, 2, 4); }

Expr as_boxes(Expr x) { return reshape(x, joined(dims_between(x.shape(), 0, x.rank() - 1), {4})); }

Centred Centred::of(Expr boxes, double edge) {
  const Expr size = high_pair(boxes) - low_pair(boxes) + edge;
  return {low_pair(boxes) + size * 0.5, size};
}

Centred Centred::shifted(Expr deltas, std::optional<double> most_growth) const {
  const Expr growth = most_growth ? minimum(*most_growth, high_pair(deltas)) : high_pair(deltas);
  return {low_pair(deltas) * size + centre, exp(growth) * size};
}

Expr Centred::corners(double edge) const {
  const Expr half = size * 0.5, low = centre - half;
  return concatenate({low, centre + half - edge}, low.rank() - 1);
}

Expr image_sizes(Expr info) {
  expect_rank(info, 2, "image sizes");
  return reshape(slice(info, 1, 1, -far_end, -1), {info.dim(0), 2});
}

Expr clipped(Expr boxes, Expr far_corner) {
  return maximum(0, minimum(concatenate({far_corner, far_corner}, far_corner.rank() - 1), boxes));
}

Expr grid_cells(Expr like, Dim height, Dim width) {
  const Expr is_x = equal(iota(like, 2), 0);
  return cast(select(is_x, unsqueeze(iota(like, width), 1), along_axis(iota(like, height), 0, 3)),
              like.dtype());
}

Expr pair_of(Expr like, Dim x, Dim y) { return cast(integers(like, {x, y}), like.dtype()); }

Expr reals_like(Expr like, const Ints& shape, const std::vector<double>& values) {
  return like.sibling(like.builder().constant(Tensor::of_reals(like.dtype(), shape, values)));
}

double read_float(Call& op, Call::Name name, double fallback) {
  return static_cast<float>(op.real(name, fallback));
}

Converters box_converters() {
  return {
      {"box_clip", "box_clip", "x:Input im_info:ImInfo -> Output", convert_box_clip},
      {"box_coder", "box_coder",
       "prior_box:PriorBox prior_box_var:PriorBoxVar target_box:TargetBox -> OutputBox",
       convert_box_coder, "axis variance"},
      {"", "box_decoder_and_assign",
       "prior_box:PriorBox prior_box_var:PriorBoxVar target_box:TargetBox box_score:BoxScore "
       "-> DecodeBox OutputAssignBox",
       convert_box_decoder_and_assign},
      {"", "iou_similarity", "X Y -> Out", convert_iou_similarity},
      {"", "polygon_box_transform", "x:Input -> Output", convert_polygon_box_transform},
      {"yolo_box", "yolo_box", "X img_size:ImgSize -> Boxes Scores", convert_yolo_box},
  };
}

}  // namespace tirc::paddle
