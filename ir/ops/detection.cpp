#include "ir/ops/detection.h"

#include <algorithm>
#include <cmath>

#include "ir/ops/checks.h"
#include "ir/ops/loops.h"

namespace tirc {
namespace {

Dim limited(Dim count, int64_t limit) { return limit < 0 ? count : min(count, limit); }

template <class T>
struct Pick {
  int64_t label;
  int64_t index;
  T score;
  const T* box;
};

template <class T>
using Picks = std::vector<Pick<T>>;

template <class T>
T overlap(const T* a, const T* b, bool whole_pixels) {
  if (b[0] > a[2] || b[2] < a[0] || b[1] > a[3] || b[3] < a[1]) return 0;
  const T edge = whole_pixels ? 1 : 0;
  const auto area = [&](const T* box) -> T {
    if (box[2] < box[0] || box[3] < box[1]) return 0;
    return (box[2] - box[0] + edge) * (box[3] - box[1] + edge);
  };
  const auto shared = [&](int i) { return std::min(a[i + 2], b[i + 2]) - std::max(a[i], b[i]); };
  const T common = (shared(0) + edge) * (shared(1) + edge);
  return common / (area(a) + area(b) - common);
}

template <class T>
Picks<T> best(Picks<T> picks, int64_t limit) {
  std::ranges::sort(picks, {}, [](auto& p) { return std::tuple(-p.score, p.label, p.index); });
  picks.resize(limited(std::ssize(picks), limit).value());
  return picks;
}

template <class T>
void add_greedily(const Nms& op, const Picks<T>& candidates, Picks<T>& kept) {
  const size_t first = kept.size();
  T threshold = op.threshold;
  for (const Pick<T>& pick : candidates) {
    const auto is_apart = [&](const Pick<T>& other) {
      return overlap(pick.box, other.box, op.whole_pixels) <= threshold;
    };
    if (!std::all_of(kept.begin() + first, kept.end(), is_apart)) continue;
    kept.push_back(pick);
    if (op.eta < 1 && threshold > 0.5) threshold *= T(op.eta);
  }
}

template <class T>
void add_decayed(const Nms& op, const Picks<T>& candidates, Picks<T>& kept) {
  std::vector<T> greatest(candidates.size(), 0);
  for (size_t i = 0; i < candidates.size(); ++i) {
    Pick<T> pick = candidates[i];
    T decay = 1;
    for (size_t j = 0; j < i; ++j) {
      const T o = overlap(pick.box, candidates[j].box, op.whole_pixels), m = greatest[j];
      greatest[i] = std::max(greatest[i], o);
      decay = std::min(decay, op.method == Nms::linear ? (1 - o) / (1 - m)
                                                       : std::exp((m * m - o * o) * T(op.sigma)));
    }
    pick.score *= decay;
    if (pick.score > T(op.threshold)) kept.push_back(pick);
  }
}

template <class T>
Picks<T> picks_of(const Nms& op, const Tensor& boxes, const Tensor& scores, int64_t image) {
  const int64_t classes = scores.shape()[1], count = scores.shape()[2], sets = boxes.shape()[2];
  Picks<T> kept;
  for (int64_t label = 0; label < classes; ++label) {
    Picks<T> candidates;
    for (int64_t i = 0; i < count && label != op.skipped_class; ++i) {
      const T score = scores.data<T>()[(image * classes + label) * count + i];
      const T* box = boxes.data<T>() + ((image * count + i) * sets + label % sets) * 4;
      if (score > T(op.least_score)) candidates.push_back({label, i, score, box});
    }
    (op.method == Nms::greedy ? add_greedily<T>
                              : add_decayed<T>)(op, best(candidates, op.class_limit), kept);
  }
  kept = best(kept, op.limit);
  if (op.order == Nms::by_class_and_box) std::ranges::stable_sort(kept, {}, &Pick<T>::index);
  if (op.order != Nms::by_score) std::ranges::stable_sort(kept, {}, &Pick<T>::label);
  return kept;
}

struct Tap {
  int64_t position;
  double weight;
};

// What one bin reads along one axis of `size` pixels.
template <class T>
std::vector<Tap> taps_of(const RoiAlign& op, T start, T step, int64_t bin, int64_t size) {
  const T count = op.samples > 0 ? T(op.samples) : std::ceil(step);
  if (count > RoiAlign::most_samples) throw invalid("a region is too large");
  if (!(count > 0)) return {{0, NAN}};
  std::vector<Tap> taps;
  for (int64_t i = 0; i < count; ++i) {
    const T point = start + step * (bin + (i + T(0.5)) / count);
    if (!(point >= -1 && point <= size)) continue;
    const double inside = std::clamp<double>(point, 0, size - 1);
    const auto low = static_cast<int64_t>(inside);
    taps.push_back({low, (low + 1 - inside) / count});
    taps.push_back({std::min(low + 1, size - 1), (inside - low) / count});
  }
  if (taps.empty()) taps.push_back({0, 0});
  return taps;
}

template <class T>
void align_region(const RoiAlign& op, const Ints& shape, const T* image, const T* region, T* y) {
  const int64_t channels = shape[3];
  for (int64_t bin = 0; bin < op.size[0] * op.size[1]; ++bin) {
    const auto rows = taps_of(op, region[1], region[3] / op.size[0], bin / op.size[1], shape[1]);
    const auto columns = taps_of(op, region[0], region[2] / op.size[1], bin % op.size[1], shape[2]);
    std::vector<double> sums(channels, 0);
    for (const Tap& row : rows) {
      for (const Tap& column : columns) {
        const T* pixel = image + (row.position * shape[2] + column.position) * channels;
        for (int64_t c = 0; c < channels; ++c) sums[c] += row.weight * column.weight * pixel[c];
      }
    }
    std::ranges::copy(sums, y + bin * channels);
  }
}

}  // namespace

Types Nms::infer(Inference& in) const {
  in.expect_operands(2);
  const DType dtype = in[1].dtype;
  expect_dtype(dtype, Accept::floats, "the scores");
  expect_rank(in[0], 4, "the boxes");
  expect_rank(in[1], 3, "the scores");
  const Dim images = in[1].shape[0], classes = in[1].shape[1], count = in[1].shape[2];
  const Dim sets = in[0].shape[2] == 1 ? 1 : classes;
  require_type(in, in[0], {dtype, {images, count, sets, 4}}, "the boxes");
  const Dim room = images * limited(classes * limited(count, class_limit), limit);
  return {{DType::i64, {room, 3}}, {dtype, {room}}, {DType::i64, {images + 1}}};
}

void Nms::evaluate(const Tensors& in, Tensors& out) const {
  for (const Tensor& y : out) fill_zeros(y);
  visit_float(in[1].dtype(), [&]<class T>(T) {
    int64_t row = 0;
    for (int64_t image = 0; image < in[1].shape()[0]; ++image) {
      for (const Pick<T>& pick : picks_of<T>(*this, in[0], in[1], image)) {
        std::ranges::copy(Ints{image, pick.label, pick.index}, out[0].data<int64_t>() + 3 * row);
        out[1].data<T>()[row++] = pick.score;
      }
      out[2].data<int64_t>()[image + 1] = row;
    }
  });
}

Types RoiAlign::infer(Inference& in) const {
  in.expect_operands(3);
  expect_dtype(in[0].dtype, Accept::floats, "the images");
  expect_rank(in[0], 4, "the images");
  expect_rank(in[1], 2, "the regions");
  expect_positive_pair(size, "the numbers of bins");
  if (samples < 0 || samples > most_samples)
    throw invalid("the number of samples must be from 0 to {}, got {}", most_samples, samples);
  require_at_least(in, Dims{in[0].shape[1], in[0].shape[2]}, 1, "the images' size");
  const Dim count = in[1].shape[0];
  require_type(in, in[1], {in[0].dtype, {count, 4}}, "the regions");
  require_type(in, in[2], {DType::i64, {count}}, "the regions' images");
  return {{in[0].dtype, {count, size[0], size[1], in[0].shape[3]}}};
}

void RoiAlign::evaluate(const Tensors& in, Tensors& out) const {
  const Ints& shape = in[0].shape();
  visit_float(in[0].dtype(), [&]<class T>(T) {
    for (int64_t r = 0; r < in[1].shape()[0]; ++r) {
      const int64_t image = in[2].data<int64_t>()[r];
      if (image < 0 || image >= shape[0])
        throw invalid("a region's image is out of range: {} of {}", image, shape[0]);
      align_region(*this, shape, in[0].data<T>() + image * dense_strides(shape)[0],
                   in[1].data<T>() + 4 * r,
                   out[0].data<T>() + r * dense_strides(out[0].shape())[0]);
    }
  });
}

}  // namespace tirc
