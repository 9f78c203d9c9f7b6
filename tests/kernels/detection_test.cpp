// The portable kernels of detectors and of sequences.
#include "ir/ops/detection.h"

#include <catch2/catch.hpp>
#include <cmath>

#include "ir/ops/sequence.h"
#include "tests/kernels/harness.h"

TIRC_DECLARE_KERNEL(nms);
TIRC_DECLARE_KERNEL(segments);
TIRC_DECLARE_KERNEL(viterbi);

namespace tirc::testing {
namespace {

using enum DType;

Tensor integers(const Ints& values) { return Tensor::of_ints(i64, {std::ssize(values)}, values); }

// Whole numbers, so that many boxes touch or are equal. Some are empty or inside out.
Tensor crowded_boxes(DType dtype, const Ints& shape) {
  const Tensor draws = random_ints(i64, shape, -1, 6);
  Ints corners(draws.data<int64_t>(), draws.data<int64_t>() + draws.element_count());
  for (size_t i = 0; i < corners.size(); ++i) corners[i] += i % 4 < 2 ? 0 : corners[i - 2];
  return Tensor::of_ints(dtype, shape, corners);
}

// With many ties, and some NaN.
Tensor coarse_scores(DType dtype, const Ints& shape) {
  const Tensor draws = random_ints(i64, shape, 0, 11);
  std::vector<double> scores;
  for (const int64_t draw : std::span(draws.data<int64_t>(), draws.element_count()))
    scores.push_back(draw == 11 ? NAN : static_cast<double>(draw) / 10);
  return Tensor::of_reals(dtype, shape, scores);
}

TEST_CASE("nms picks the reference's boxes, in its order") {
  Nms op =
      GENERATE(Nms{}, Nms{.threshold = 0.8, .eta = 0.9, .whole_pixels = true},
               Nms{.least_score = 0.5, .class_limit = 7, .skipped_class = 1},
               Nms{.threshold = 0.2, .limit = 9}, Nms{.class_limit = 0}, Nms{.limit = 0},
               Nms{.least_score = 1}, Nms{.method = Nms::linear, .threshold = 0.2, .limit = 20},
               Nms{.method = Nms::gaussian, .threshold = 0.1, .class_limit = 12});
  op.order = GENERATE(Nms::by_score, Nms::by_class_and_score, Nms::by_class_and_box);
  for (const DType dtype : {f32, f64}) {
    for (const Ints& boxes : {Ints{3, 50, 1, 4}, {2, 40, 3, 4}, {2, 0, 1, 4}, {0, 5, 1, 4}}) {
      check_kernel(tirc_nms, op,
                   {crowded_boxes(dtype, boxes), coarse_scores(dtype, {boxes[0], 3, boxes[1]})});
    }
  }
}

TEST_CASE("segments numbers the rows, and refuses offsets that do not fit them") {
  check_kernel(tirc_segments, Segments{6}, {integers({0, 0, 4, 4, 5, 6, 6})});
  check_kernel(tirc_segments, Segments{0}, {integers({0})});
  for (const Ints& offsets : {Ints{0}, {1, 6}, {0, 5}, {0, 7}, {0, 9, 6}, {0, -1, 6}}) {
    check_fault(tirc_segments, Segments{6}, {integers(offsets)},
                "the offsets must run from 0 to the number of rows, and never fall");
  }
}

Tensors tagging(DType dtype, int64_t tags, const Ints& lengths) {
  const auto tied = [&](const Ints& shape) { return random_ints(dtype, shape, -2, 2); };
  return {tied({std::ssize(lengths), 6, tags}), tied({tags, tags}), tied({tags}), tied({tags}),
          integers(lengths)};
}

TEST_CASE("viterbi finds the reference's path, also among ties") {
  for (const DType dtype : {f32, f64}) {
    for (const int64_t tags : {1, 4, 19})
      check_kernel(tirc_viterbi, Viterbi{}, tagging(dtype, tags, {6, 0, 1, 4}));
  }
  for (const int64_t length : {-1, 7}) {
    check_fault(tirc_viterbi, Viterbi{}, tagging(f32, 3, {2, length}),
                "a sequence length is out of range");
  }
}

}  // namespace
}  // namespace tirc::testing
