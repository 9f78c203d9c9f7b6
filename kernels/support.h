// What the kernels share. `infer` has checked every shape and attribute: a kernel checks only data.
#pragma once

#include <cstdint>
#include <type_traits>

#include "kernels/call.h"

// Defines the extern op `name` as `function`, a `Fault (const TircCall&)`.
#define TIRC_KERNEL(name, function)                                               \
  extern "C" const char* tirc_##name(const void* args, int64_t, int64_t, void*) { \
    return function(*static_cast<const TircCall*>(args));                         \
  }

namespace tirc::kernels {

using Fault = const char*;  // Null for success.
using Tensor = TircAbiTensor;

inline constexpr Fault out_of_memory = "there is not enough memory";

template <class T>
T* data(const Tensor& x) {
  return static_cast<T*>(x.data);
}

inline int64_t element_bytes(const Tensor& x) {
  static constexpr int8_t sizes[]{1, 1, 1, 2, 4, 8, 2, 2, 4, 8};
  return sizes[x.dtype];
}

// The product of the sizes on axes [begin, end).
inline int64_t extent(const Tensor& x, int64_t begin, int64_t end) {
  int64_t count = 1;
  for (int64_t axis = begin; axis < end; ++axis) count *= x.shape[axis];
  return count;
}
inline int64_t element_count(const Tensor& x) { return extent(x, 0, x.rank); }
inline int64_t size_bytes(const Tensor& x) { return element_count(x) * element_bytes(x); }

inline int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }

// A tensor seen as [outer, size, inner] around one axis.
struct Around {
  Around(const Tensor& x, int64_t axis)
      : outer(extent(x, 0, axis)), size(x.shape[axis]), inner(extent(x, axis + 1, x.rank)) {}
  int64_t outer;
  int64_t size;
  int64_t inner;
};

// Each returns `f(T{})` for the tensor's element type. A bool is a uint8_t.
template <class F>
auto visit_float(const Tensor& x, F f) {
  return x.dtype == TIRC_ABI_F32 ? f(float{}) : f(double{});
}
template <class F>
auto visit_number(const Tensor& x, F f) {
  // clang-format off
  switch (x.dtype) {
    case TIRC_ABI_BOOL: case TIRC_ABI_U8: return f(uint8_t{});
    case TIRC_ABI_I8: return f(int8_t{});
    case TIRC_ABI_I16: return f(int16_t{});
    case TIRC_ABI_I32: return f(int32_t{});
    case TIRC_ABI_I64: return f(int64_t{});
    default: return visit_float(x, f);
  }
  // clang-format on
}

// Uninitialised memory from the host, for as long as this lives. Null when there is none.
template <class T>
class Buffer {
 public:
  Buffer(const TircCall& call, int64_t count)
      : host_(call.host), data_(static_cast<T*>(host_->allocate(host_, count * sizeof(T)))) {}
  ~Buffer() {
    if (data_ != nullptr) host_->release(host_, data_);
  }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

  T* get() const { return data_; }

 private:
  TircHost* host_;
  T* data_;
};

// As the fields of a TircLaunch.
struct Work {
  int64_t units;
  int64_t scratch_bytes = 0;
  int64_t flops = 0;
  int64_t bytes = 0;
};

// Calls `task(begin, end, scratch)` over the units, on several threads if that pays. The task may
// return a Fault.
template <class F>
Fault parallel(const TircCall& call, const Work& work, const F& task) {
  const TircTask run = [](const void* args, int64_t begin, int64_t end, void* scratch) -> Fault {
    const F& f = *static_cast<const F*>(args);
    if constexpr (std::is_void_v<decltype(f(begin, end, scratch))>) {
      f(begin, end, scratch);
      return nullptr;
    } else {
      return f(begin, end, scratch);
    }
  };
  const TircLaunch launch{"",         "",        run, &task, work.units, work.scratch_bytes,
                          work.flops, work.bytes};
  return call.host->parallel(call.host, &launch);
}

}  // namespace tirc::kernels
