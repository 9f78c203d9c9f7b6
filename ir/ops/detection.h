// Extern ops of object detectors, in f32 or f64.
#pragma once

#include "ir/op.h"

namespace tirc {

// Non-maximum suppression. With N images, C classes and M boxes, each (x0, y0, x1, y1):
//
//   boxes   [N, M, 1 or C, 4]
//   scores  [N, C, M]
//
// A class's candidates are its best `class_limit` boxes that score above `least_score`. In falling
// order of score, each meets the earlier ones:
//
//   greedy    It stays if its overlap with each that stayed is at most `threshold`. While that is
//             above 0.5, each box that stays multiplies it by `eta`, if that is below 1.
//   linear    Its score is multiplied by the least, and at most 1, of (1 - o) / (1 - m), where o is
//             its overlap with an earlier box, and m that box's greatest with those before it. It
//             stays if its score is then above `threshold`.
//   gaussian  Likewise, by exp((m² - o²) * sigma).
//
// An overlap is the intersection over the union, or 0 when the boxes do not touch. An image keeps
// its best `limit` boxes. A negative limit is none, and ties go to the lower class, then box.
//
// Gives (picks: i64[room, 3], each an (image, class, box); their scores [room]; offsets:
// i64[N + 1], of each image's picks). Rows past the last offset are zero.
struct Nms {
  enum Method { greedy, linear, gaussian };
  enum Order { by_score, by_class_and_score, by_class_and_box };  // Within an image.
  static constexpr std::string_view method_names[]{"greedy", "linear", "gaussian"};
  static constexpr std::string_view order_names[]{"by_score", "by_class_and_score",
                                                  "by_class_and_box"};
  static constexpr OpInfo info{"nms", Fusion::external};
  Method method = greedy;
  Order order = by_score;
  double least_score = 0;
  double threshold = 0.5;
  double eta = 1;
  double sigma = 2;
  int64_t class_limit = -1;
  int64_t limit = -1;
  int64_t skipped_class = -1;
  bool whole_pixels = false;  // A box includes its far edges, so it is x1 - x0 + 1 wide.
  Attrs attrs() {
    return {enum_attr("method", method, method_names),
            enum_attr("order", order, order_names),
            attr("least_score", least_score),
            attr("threshold", threshold),
            attr("eta", eta),
            attr("sigma", sigma),
            attr("class_limit", class_limit),
            attr("limit", limit),
            attr("skipped_class", skipped_class),
            attr("whole_pixels", whole_pixels)};
  }
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

// (images[n, height, width, channels], regions[r, 4], i64[r]: each region's image) to
// [r, size[0], size[1], channels]. A region is (x, y, width, height), and is cut into bins. A bin
// is the mean of `samples` evenly spread points a side or, for 0, of as many as its size rounded
// up: NaN if that leaves none, and a fault above `most_samples`. A point is zero more than a pixel
// outside the image, and otherwise is moved inside and interpolated bilinearly.
struct RoiAlign {
  static constexpr OpInfo info{"roi_align", Fusion::external};
  static constexpr int64_t most_samples = 1 << 16;
  Ints size{1, 1};
  int64_t samples = 0;
  Attrs attrs() { return {attr("size", size), attr("samples", samples)}; }
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

}  // namespace tirc
