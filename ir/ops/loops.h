// What the ops' `evaluate` functions share. Strides and offsets count elements.
#pragma once

#include <array>
#include <functional>
#include <type_traits>

#include "ir/convert.h"

namespace tirc {

// Arithmetic is done in f32, f64 or, for every integer and bool, i64; converting back wraps.
inline DType wide_dtype(DType dtype) { return is_float(dtype) ? dtype : DType::i64; }
inline Tensor widened(const Tensor& x) { return converted(x, wide_dtype(x.dtype())); }

// Each calls `f` with a value of the C++ type to compute in.
template <class F>
void visit_float(DType dtype, F f) {
  dtype == DType::f32 ? f(float{}) : f(double{});
}
template <class F>
void visit_wide(DType dtype, F f) {
  is_float(dtype) ? visit_float(dtype, f) : f(int64_t{});
}

// The type in which T's sums and products wrap, rather than overflow.
template <class T>
using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;

// Has `fill(T* elements)` write `out` in its wide type.
template <class F>
void fill_wide(Tensor& out, F fill) {
  const DType wide = wide_dtype(out.dtype());
  const Tensor result = wide == out.dtype() ? out : Tensor(wide, out.shape());
  visit_wide(wide, [&]<class T>(T) { fill(result.data<T>()); });
  out = converted(result, out.dtype());
}

void fill_zeros(const Tensor& x);

// A shape seen as [outer, size, inner] around one axis.
struct AroundAxis {
  AroundAxis(const Ints& shape, int64_t axis);
  int64_t outer = 1;
  int64_t size;
  int64_t inner = 1;

  // The lines along the axis. Their elements are `inner` apart.
  int64_t line_count() const { return outer * inner; }
  int64_t line_start(int64_t line) const { return line / inner * size * inner + line % inner; }
};

Ints dense_strides(const Ints& shape);
Ints broadcast_strides(const Ints& shape, size_t rank);  // 0 where the size is 1 or missing.

// Walks up to three strided layouts of `shape` together, in order, in rows as long as they allow.
struct Row {
  int64_t count = 1;
  std::array<int64_t, 3> offsets{};
  std::array<int64_t, 3> steps{};
};
void for_each_row(const Ints& shape, const std::vector<Ints>& strides,
                  const std::function<void(const Row&)>& visit);

struct View {
  View(const Tensor& x) : View(x, dense_strides(x.shape())) {}
  View(const Tensor& x, Ints strides, int64_t offset = 0)
      : tensor(x), strides(std::move(strides)), offset(offset) {}
  // Position i of each axis is x's position first + i * step.
  static View strided(const Tensor& x, const Ints& firsts, const Ints& steps);

  const Tensor& tensor;
  Ints strides;
  int64_t offset;
};
void copy_elements(const Ints& shape, const View& from, const View& to);

Tensor transposed(const Tensor& x, const Ints& axes);

// `positions`, all in range, take the place of `axis`.
Tensor taken(const Tensor& x, int64_t axis, const Ints& positions);

// Counts a negative index from the end. Throws Error when it is out of range.
int64_t checked_index(int64_t index, int64_t size);

// For each row of indices[..., k], which slice of the first k axes of `shape` it names.
Ints indexed_slices(const Ints& shape, const Tensor& indices);

Ints constants(const Dims& dims);

}  // namespace tirc
