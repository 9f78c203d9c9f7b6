// Bilinear sampling is separable, so a bin is a weighted sum over some rows and some columns.
// Samples that share a pixel read it once.
#include <algorithm>
#include <cmath>

#include "kernels/support.h"

namespace tirc::kernels {
namespace {

constexpr int64_t most_samples = 1 << 16;

template <class T>
struct Tap {
  int64_t offset;
  T weight;
};

// What each bin of a region reads along one axis.
template <class T>
class Axis {
 public:
  // Samples move one way, so a bin has at most a tap for each pixel.
  static int64_t scratch_bytes(int64_t bins, int64_t size) {
    return bins * (sizeof(int64_t) + size * sizeof(Tap<T>));
  }

  Axis(int64_t bins, int64_t size, int64_t stride, void* scratch)
      : bins_(bins),
        size_(size),
        stride_(stride),
        counts_(static_cast<int64_t*>(scratch)),
        taps_(reinterpret_cast<Tap<T>*>(counts_ + bins)) {}

  // Returns false when the region is too large.
  bool place(T start, T extent, int64_t samples) {
    const T step = extent / bins_;
    const T count = samples > 0 ? T(samples) : std::ceil(step);
    if (count > most_samples) return false;
    for (int64_t bin = 0; bin < bins_; ++bin) {
      counts_[bin] = 0;
      for (int64_t i = 0; i < count; ++i) {
        const T rising = step < 0 ? count - 1 - i : i;
        sample(bin, start + step * (bin + (rising + T(0.5)) / count), 1 / count);
      }
      if (counts_[bin] == 0) add(bin, 0, count > 0 ? 0 : NAN);
    }
    return true;
  }

  const Tap<T>* begin(int64_t bin) const { return taps_ + bin * size_; }
  const Tap<T>* end(int64_t bin) const { return begin(bin) + counts_[bin]; }

 private:
  void sample(int64_t bin, T point, T weight) {
    if (!(point >= -1 && point <= size_)) return;
    const T inside = std::clamp<T>(point, 0, size_ - 1);
    const int64_t low = std::min(static_cast<int64_t>(inside), size_ - 1);
    add(bin, low, (low + 1 - inside) * weight);
    add(bin, std::min(low + 1, size_ - 1), (inside - low) * weight);
  }

  void add(int64_t bin, int64_t position, T weight) {
    Tap<T>* taps = taps_ + bin * size_;
    int64_t i = counts_[bin];
    while (i > 0 && taps[i - 1].offset > position * stride_) --i;
    if (i > 0 && taps[i - 1].offset == position * stride_)
      taps[i - 1].weight += weight;
    else
      taps[counts_[bin]++] = {position * stride_, weight};
  }

  int64_t bins_, size_, stride_;
  int64_t* counts_;
  Tap<T>* taps_;
};

// Sums `count` channels of one bin in registers.
template <int count, class T>
void sum_channels(const T* x, const Axis<T>& rows, int64_t i, const Axis<T>& columns, int64_t j,
                  T* y) {
  T sums[count]{};
  for (const Tap<T>* row = rows.begin(i); row != rows.end(i); ++row) {
    for (const Tap<T>* column = columns.begin(j); column != columns.end(j); ++column) {
      const T* pixel = x + row->offset + column->offset;
      const T weight = row->weight * column->weight;
      for (int c = 0; c < count; ++c) sums[c] += weight * pixel[c];
    }
  }
  std::copy_n(sums, count, y);
}

template <class T>
Fault run(const TircCall& call) {
  const Tensor& x = call.operands[0];
  const Tensor& result = call.results[0];
  const int64_t high = result.shape[1], wide = result.shape[2], channels = result.shape[3];
  if (channels == 0) return nullptr;
  const int64_t samples = call.attrs[1].integer;
  const int64_t row_bytes = Axis<T>::scratch_bytes(high, x.shape[1]);
  const Work work{result.shape[0], row_bytes + Axis<T>::scratch_bytes(wide, x.shape[2]),
                  32 * element_count(result), 4 * size_bytes(result)};
  return parallel(call, work, [&](int64_t begin, int64_t end, void* scratch) -> Fault {
    Axis<T> rows(high, x.shape[1], extent(x, 2, 4), scratch);
    Axis<T> columns(wide, x.shape[2], channels, static_cast<char*>(scratch) + row_bytes);
    for (int64_t r = begin; r < end; ++r) {
      const T* region = data<T>(call.operands[1]) + 4 * r;
      const int64_t index = data<int64_t>(call.operands[2])[r];
      if (index < 0 || index >= x.shape[0]) return "a region's image is out of range";
      if (!rows.place(region[1], region[3], samples) ||
          !columns.place(region[0], region[2], samples))
        return "a region is too large";
      const T* image = data<T>(x) + index * extent(x, 1, 4);
      T* y = data<T>(result) + r * extent(result, 1, 4);
      for (int64_t bin = 0; bin < high * wide; ++bin, y += channels) {
        const int64_t i = bin / wide, j = bin % wide;
        int64_t c = 0;
        for (; c + 64 <= channels; c += 64) sum_channels<64>(image + c, rows, i, columns, j, y + c);
        for (; c + 8 <= channels; c += 8) sum_channels<8>(image + c, rows, i, columns, j, y + c);
        for (; c < channels; ++c) sum_channels<1>(image + c, rows, i, columns, j, y + c);
      }
    }
    return nullptr;
  });
}

Fault roi_align(const TircCall& call) {
  return visit_float(call.operands[0], [&]<class T>(T) { return run<T>(call); });
}

}  // namespace
}  // namespace tirc::kernels

TIRC_KERNEL(roi_align, tirc::kernels::roi_align)
