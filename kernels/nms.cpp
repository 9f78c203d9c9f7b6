// Greedy suppression visits the candidates of all classes together, best first, so that it can stop
// as soon as the image has its limit: most of them are never sorted or compared.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "kernels/support.h"

namespace tirc::kernels {
namespace {

enum Method { greedy, linear, gaussian };
enum Order { by_score, by_class_and_score, by_class_and_box };

int64_t limited(int64_t count, int64_t limit) { return limit < 0 ? count : std::min(count, limit); }

struct Settings {
  explicit Settings(const TircCall& call)
      : method(call.attrs[0].integer),
        order(call.attrs[1].integer),
        least_score(call.attrs[2].real),
        threshold(call.attrs[3].real),
        eta(call.attrs[4].real),
        sigma(call.attrs[5].real),
        classes(call.operands[1].shape[1]),
        boxes(call.operands[1].shape[2]),
        box_sets(call.operands[0].shape[2]),
        class_room(limited(boxes, call.attrs[6].integer)),
        room(limited(classes * class_room, call.attrs[7].integer)),
        skipped_class(call.attrs[8].integer),
        whole_pixels(call.attrs[9].integer != 0) {}

  int64_t method, order;
  double least_score, threshold, eta, sigma;
  int64_t classes, boxes, box_sets;
  int64_t class_room;  // The most candidates of one class.
  int64_t room;        // The most picks of one image.
  int64_t skipped_class;
  bool whole_pixels;
};

template <class T>
struct Candidate {
  T score;
  int32_t label;
  int32_t index;

  bool is_placed_before(const Candidate& b) const {
    return label != b.label ? label < b.label : index < b.index;
  }
  bool operator<(const Candidate& b) const {  // The better comes first.
    return score != b.score ? score > b.score : is_placed_before(b);
  }
};

// A box that later candidates of its class must meet.
template <class T>
struct Rival {
  T x0, y0, x1, y1, area;
  T bound;  // The greedy threshold from here on, or its greatest overlap with an earlier box.
  int64_t previous;
};

// Picks the boxes of one image.
template <class T>
class Picker {
 public:
  static int64_t rival_count(const Settings& s) {
    return s.method == greedy ? s.room : s.class_room;
  }
  static int64_t scratch_bytes(const Settings& s) {
    return s.classes * sizeof(int64_t) + rival_count(s) * sizeof(Rival<T>) +
           (s.classes * s.class_room + s.boxes) * sizeof(Candidate<T>);
  }

  Picker(const Settings& s, const T* boxes, void* scratch)
      : s_(s),
        boxes_(boxes),
        edge_(s.whole_pixels ? 1 : 0),
        latest_(static_cast<int64_t*>(scratch)),
        rivals_(reinterpret_cast<Rival<T>*>(latest_ + s.classes)),
        begin_(reinterpret_cast<Candidate<T>*>(rivals_ + rival_count(s))),
        end_(begin_) {}

  void pick(const T* scores) {
    for (int32_t label = 0; label < s_.classes; ++label) {
      if (label == s_.skipped_class) continue;
      Candidate<T>* const first = end_;
      gather(scores + label * s_.boxes, label);
      if (s_.method != greedy) decay(first);
    }
    s_.method == greedy ? suppress() : keep_best(begin_, s_.room);
    std::sort(begin_, end_, [order = s_.order](const Candidate<T>& a, const Candidate<T>& b) {
      const bool by_place = order == by_class_and_box || (order != by_score && a.label != b.label);
      return by_place ? a.is_placed_before(b) : a < b;
    });
  }
  const Candidate<T>* begin() const { return begin_; }
  const Candidate<T>* end() const { return end_; }

 private:
  void keep_best(Candidate<T>* first, int64_t count) {
    if (end_ - first <= count) return;
    std::nth_element(first, first + count, end_);
    end_ = first + count;
  }

  void gather(const T* scores, int32_t label) {
    Candidate<T>* const first = end_;
    Candidate<T>* next = first;
    const T least = s_.least_score;
    for (int32_t i = 0; i < s_.boxes; ++i) {
      if (scores[i] > least) *next++ = {scores[i], label, i};
    }
    end_ = next;
    keep_best(first, s_.class_room);
  }

  Rival<T> box_of(const Candidate<T>& candidate) const {
    const T* box =
        boxes_ + (candidate.index * s_.box_sets + (s_.box_sets == 1 ? 0 : candidate.label)) * 4;
    const T width = box[2] - box[0], height = box[3] - box[1];
    const T area = width < 0 || height < 0 ? 0 : (width + edge_) * (height + edge_);
    return {box[0], box[1], box[2], box[3], area, 0, -1};
  }

  T overlap(const Rival<T>& a, const Rival<T>& b) const {
    // One branch, which is easy to predict: most pairs are apart.
    if (int{b.x0 > a.x1} | int{b.x1 < a.x0} | int{b.y0 > a.y1} | int{b.y1 < a.y0}) return 0;
    const T common = (std::min(a.x1, b.x1) - std::max(a.x0, b.x0) + edge_) *
                     (std::min(a.y1, b.y1) - std::max(a.y0, b.y0) + edge_);
    return common / (a.area + b.area - common);
  }

  // The picks gather at the end, in the places that the heap gives up.
  void suppress() {
    const auto is_worse = [](const Candidate<T>& a, const Candidate<T>& b) { return b < a; };
    std::fill_n(latest_, s_.classes, -1);
    std::make_heap(begin_, end_, is_worse);
    int64_t kept = 0;
    for (Candidate<T>* heap_end = end_; heap_end != begin_ && kept < s_.room; --heap_end) {
      std::pop_heap(begin_, heap_end, is_worse);
      const Candidate<T> candidate = heap_end[-1];
      Rival<T> box = box_of(candidate);
      int64_t other = box.previous = latest_[candidate.label];
      box.bound = other < 0 ? T(s_.threshold) : rivals_[other].bound;
      while (other >= 0 && overlap(box, rivals_[other]) <= box.bound)
        other = rivals_[other].previous;
      if (other >= 0) continue;
      if (s_.eta < 1 && box.bound > 0.5) box.bound *= T(s_.eta);
      latest_[candidate.label] = kept;
      rivals_[kept++] = box;
      end_[-kept] = candidate;
    }
    begin_ = end_ - kept;
  }

  void decay(Candidate<T>* first) {
    std::sort(first, end_);
    const int64_t count = end_ - first;
    end_ = first;
    for (int64_t i = 0; i < count; ++i) {
      Candidate<T> candidate = first[i];
      Rival<T> box = box_of(candidate);
      T least = s_.method == linear ? 1 : 0;  // The factor, or its logarithm.
      for (int64_t j = 0; j < i; ++j) {
        const T o = overlap(box, rivals_[j]), m = rivals_[j].bound;
        box.bound = std::max(box.bound, o);
        least = std::min(least,
                         s_.method == linear ? (1 - o) / (1 - m) : (m * m - o * o) * T(s_.sigma));
      }
      rivals_[i] = box;
      candidate.score *= s_.method == linear ? least : std::exp(least);
      if (candidate.score > T(s_.threshold)) *end_++ = candidate;
    }
  }

  const Settings& s_;
  const T* boxes_;
  T edge_;
  int64_t* latest_;  // Each class's last rival.
  Rival<T>* rivals_;
  Candidate<T>* begin_;
  Candidate<T>* end_;
};

// Each image fills its own rows of the results, and then they are packed.
template <class T>
Fault run(const TircCall& call) {
  const Settings s(call);
  const int64_t images = call.operands[1].shape[0];
  int64_t* picks = data<int64_t>(call.results[0]);
  T* scores = data<T>(call.results[1]);
  int64_t* offsets = data<int64_t>(call.results[2]);
  const Work work{images, Picker<T>::scratch_bytes(s), 200 * element_count(call.operands[1]),
                  size_bytes(call.operands[1])};
  const Fault fault = parallel(call, work, [&](int64_t begin, int64_t end, void* scratch) {
    for (int64_t image = begin; image < end; ++image) {
      Picker<T> picker(s, data<T>(call.operands[0]) + image * s.boxes * s.box_sets * 4, scratch);
      picker.pick(data<T>(call.operands[1]) + image * s.classes * s.boxes);
      int64_t row = image * s.room;
      for (const Candidate<T>& pick : picker) {
        const int64_t place[]{image, pick.label, pick.index};
        std::copy_n(place, 3, picks + 3 * row);
        scores[row++] = pick.score;
      }
      offsets[image + 1] = picker.end() - picker.begin();
    }
  });
  if (fault != nullptr) return fault;
  offsets[0] = 0;
  for (int64_t image = 0; image < images; ++image) {
    const int64_t from = image * s.room, to = offsets[image], count = offsets[image + 1];
    std::memmove(picks + 3 * to, picks + 3 * from, 3 * count * sizeof(int64_t));
    std::memmove(scores + to, scores + from, count * sizeof(T));
    offsets[image + 1] += to;
  }
  std::fill(picks + 3 * offsets[images], picks + 3 * images * s.room, 0);
  std::fill(scores + offsets[images], scores + images * s.room, 0);
  return nullptr;
}

Fault nms(const TircCall& call) {
  return visit_float(call.operands[1], [&]<class T>(T) { return run<T>(call); });
}

}  // namespace
}  // namespace tirc::kernels

TIRC_KERNEL(nms, tirc::kernels::nms)
