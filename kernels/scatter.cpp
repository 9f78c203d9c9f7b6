#include <cstring>

#include "kernels/support.h"

namespace tirc::kernels {
namespace {

enum Combine { assign, add, multiply, minimum, maximum };

// A loop updates its own array in place.
void copy_operand(const TircCall& call) {
  if (call.results[0].data == call.operands[0].data) return;
  std::memcpy(call.results[0].data, call.operands[0].data, size_bytes(call.results[0]));
}

// Returns `f(T{})` for an unsigned T as wide as the tensor's elements.
template <class F>
auto visit_bits(const Tensor& x, F f) {
  const int64_t bytes = element_bytes(x);
  return bytes == 1   ? f(uint8_t{})
         : bytes == 2 ? f(uint16_t{})
         : bytes == 4 ? f(uint32_t{})
                      : f(uint64_t{});
}

// Which slice of x's leading axes a row of indices names; negative when it is out of range.
int64_t indexed_slice(const Tensor& x, const Tensor& indices, int64_t row) {
  const int64_t depth = indices.shape[indices.rank - 1];
  int64_t slice = 0;
  for (int64_t axis = 0; axis < depth; ++axis) {
    const int64_t at = row * depth + axis;
    int64_t index =
        indices.dtype == TIRC_ABI_I32 ? data<int32_t>(indices)[at] : data<int64_t>(indices)[at];
    if (index < 0) index += x.shape[axis];
    if (index < 0 || index >= x.shape[axis]) return -1;
    slice = slice * x.shape[axis] + index;
  }
  return slice;
}

template <class T, class F>
Fault scatter(const TircCall& call, F combine) {
  const Tensor& y = call.results[0];
  const Tensor& indices = call.operands[1];
  const int64_t rows = extent(indices, 0, indices.rank - 1);
  const int64_t width = extent(y, indices.shape[indices.rank - 1], y.rank);
  for (int64_t row = 0; row < rows; ++row) {
    const int64_t slice = indexed_slice(y, indices, row);
    if (slice < 0) return "an index is out of range";
    T* __restrict to = data<T>(y) + slice * width;
    const T* update = data<T>(call.operands[2]) + row * width;
    for (int64_t i = 0; i < width; ++i) to[i] = combine(to[i], update[i]);
  }
  return nullptr;
}

Fault scatter_nd(const TircCall& call) {
  copy_operand(call);
  const int64_t combine = call.attrs[0].integer;
  if (combine == assign) {
    return visit_bits(call.results[0],
                      [&]<class T>(T) { return scatter<T>(call, [](T, T b) { return b; }); });
  }
  return visit_number(call.results[0], [&]<class T>(T) {
    if (combine == add) return scatter<T>(call, [](T a, T b) { return a + b; });
    if (combine == multiply) return scatter<T>(call, [](T a, T b) { return a * b; });
    if (combine == minimum) return scatter<T>(call, [](T a, T b) { return a < b ? a : b; });
    return scatter<T>(call, [](T a, T b) { return a > b ? a : b; });
  });
}

template <class T>
class SliceWriter {
 public:
  explicit SliceWriter(const TircCall& call)
      : y_(call.results[0]),
        update_(call.operands[1]),
        firsts_(call.attrs[0].integers + 1),
        steps_(call.attrs[1].integers + 1),
        from_(data<T>(update_)) {
    // Trailing axes that are replaced whole make one run.
    while (axes_ > 0 && steps_[axes_ - 1] == 1 && update_.shape[axes_ - 1] == y_.shape[axes_ - 1]) {
      run_ *= y_.shape[--axes_];
    }
  }

  // `slice` counts positions on the axes before `axis`.
  void write(int64_t axis, int64_t slice) {
    if (axis == axes_) return put(slice, 1);
    const int64_t first = slice * y_.shape[axis] + firsts_[axis];
    const int64_t count = update_.shape[axis];
    const int64_t step = steps_[axis];
    if (axis + 1 == axes_ && step == 1) return put(first, count);
    if (axis + 1 == axes_ && run_ == 1) {
      for (int64_t i = 0; i < count; ++i) data<T>(y_)[first + i * step] = *from_++;
      return;
    }
    for (int64_t i = 0; i < count; ++i) write(axis + 1, first + i * step);
  }

 private:
  void put(int64_t slice, int64_t runs) {
    std::memcpy(data<T>(y_) + slice * run_, from_, runs * run_ * sizeof(T));
    from_ += runs * run_;
  }

  const Tensor& y_;
  const Tensor& update_;
  const int64_t* firsts_;
  const int64_t* steps_;
  const T* from_;
  int64_t axes_ = y_.rank;
  int64_t run_ = 1;
};

Fault update_slice(const TircCall& call) {
  copy_operand(call);
  if (element_count(call.operands[1]) == 0) return nullptr;
  visit_bits(call.results[0], [&]<class T>(T) { SliceWriter<T>(call).write(0, 0); });
  return nullptr;
}

}  // namespace
}  // namespace tirc::kernels

TIRC_KERNEL(scatter_nd, tirc::kernels::scatter_nd)
TIRC_KERNEL(update_slice, tirc::kernels::update_slice)
