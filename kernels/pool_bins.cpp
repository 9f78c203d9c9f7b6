#include <algorithm>
#include <limits>

#include "kernels/support.h"

namespace tirc::kernels {
namespace {

struct Span {
  Span(const Tensor& edges, int64_t bin, int64_t size)
      : begin(std::clamp<int64_t>(data<int64_t>(edges)[2 * bin], 0, size)),
        end(std::clamp<int64_t>(data<int64_t>(edges)[2 * bin + 1], begin, size)) {}
  int64_t begin;
  int64_t end;
};

// Vectors run along the channels.
template <class T>
void pool_bin(bool is_max, const Tensor& x, const T* image, Span rows, Span columns,
              T* __restrict y) {
  const int64_t channels = x.shape[4], stride = extent(x, 3, 5);
  const int64_t count = (rows.end - rows.begin) * (columns.end - columns.begin);
  std::fill_n(y, channels, is_max && count > 0 ? std::numeric_limits<T>::lowest() : 0);
  for (int64_t i = rows.begin; i < rows.end; ++i) {
    for (int64_t j = columns.begin; j < columns.end; ++j) {
      const T* pixel = image + (i * x.shape[2] + j) * stride;
      if (is_max)
        for (int64_t c = 0; c < channels; ++c) y[c] = pixel[c] > y[c] ? pixel[c] : y[c];
      else
        for (int64_t c = 0; c < channels; ++c) y[c] += pixel[c];
    }
  }
  if (is_max || count == 0) return;
  for (int64_t c = 0; c < channels; ++c) y[c] /= static_cast<T>(count);
}

template <class T>
Fault pool_region(const TircCall& call, int64_t region) {
  const Tensor& x = call.operands[0];
  const Tensor& y = call.results[0];
  const int64_t image = data<int64_t>(call.operands[1])[region];
  if (image < 0 || image >= x.shape[0]) return "an index is out of range";
  const int64_t down = y.shape[1], across = y.shape[2], channels = y.shape[3];
  for (int64_t i = 0, bin = 0; i < down; ++i) {
    const Span rows(call.operands[2], region * down + i, x.shape[1]);
    for (int64_t j = 0; j < across; ++j, ++bin) {
      const int64_t group = x.shape[3] == 1 ? 0 : bin;
      pool_bin(call.attrs[0].integer == 0, x,
               data<T>(x) + image * extent(x, 1, 5) + group * channels, rows,
               Span(call.operands[3], region * across + j, x.shape[2]),
               data<T>(y) + (region * down * across + bin) * channels);
    }
  }
  return nullptr;
}

Fault pool_bins(const TircCall& call) {
  constexpr int64_t typical_bin_pixels = 9;
  const Tensor& y = call.results[0];
  const Work work{.units = y.shape[0], .bytes = typical_bin_pixels * size_bytes(y)};
  return parallel(call, work, [&](int64_t begin, int64_t end, void*) {
    Fault fault = nullptr;
    for (int64_t region = begin; region < end && fault == nullptr; ++region)
      fault = visit_float(y, [&]<class T>(T) { return pool_region<T>(call, region); });
    return fault;
  });
}

}  // namespace
}  // namespace tirc::kernels

TIRC_KERNEL(pool_bins, tirc::kernels::pool_bins)
