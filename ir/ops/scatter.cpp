#include "ir/ops/scatter.h"

#include <algorithm>

#include "ir/ops/checks.h"
#include "ir/ops/loops.h"

namespace tirc {
namespace {

template <class T>
T combined(ScatterNd::Combine combine, T old, T update) {
  if (combine == ScatterNd::minimum) return old < update ? old : update;
  if (combine == ScatterNd::maximum) return old > update ? old : update;
  const Wrapping<T> wrapping = old;
  return combine == ScatterNd::add ? wrapping + update : wrapping * update;
}

}  // namespace

Types ScatterNd::infer(Inference& in) const {
  in.expect_operands(3);
  if (combine != assign) expect_dtype(in[0].dtype, Accept::numbers, "the operand");
  require_type(in, in[2], {in[0].dtype, indexed_shape(in[0], in[1])}, "the updates");
  return {in[0]};
}

void ScatterNd::evaluate(const Tensors& in, Tensors& out) const {
  const Ints slices = indexed_slices(in[0].shape(), in[1]);
  const int64_t width = slices.empty() ? 0 : in[2].element_count() / std::ssize(slices);
  if (combine == assign) {
    const int64_t bytes = width * size_bytes(in[0].dtype());
    copy_elements(in[0].shape(), in[0], out[0]);
    for (size_t i = 0; i < slices.size(); ++i) {
      std::copy_n(in[2].bytes() + i * bytes, bytes, out[0].bytes() + slices[i] * bytes);
    }
    return;
  }
  const Tensor updates = widened(in[2]);
  fill_wide(out[0], [&]<class T>(T* y) {
    std::copy_n(widened(in[0]).data<T>(), in[0].element_count(), y);
    const T* update = updates.data<T>();
    for (const int64_t slice : slices) {
      for (T& old : std::span(y + slice * width, width)) old = combined(combine, old, *update++);
    }
  });
}

Types UpdateSlice::infer(Inference& in) const {
  in.expect_operands(2);
  const TensorType& x = in[0];
  expect_dtype(in[1].dtype, x.dtype, "the update");
  expect_rank(in[1], x.rank(), "the update");
  expect_count(firsts.size(), x.shape.size(), "first positions");
  expect_count(steps.size(), x.shape.size(), "steps");
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const Dim count = in[1].shape[axis];
    const Dim size = x.shape[axis];
    const Dim first = firsts[axis];
    if (first == 0 && steps[axis] == 1 && count == size) continue;
    in.require(if_equal(steps[axis], 0, -1, 0), "a slice's step must not be 0");
    const Dim last = first + (count - 1) * steps[axis];
    in.require(if_equal(count, 0, 0, min(min(first, last), size - 1 - max(first, last))),
               "the update reaches from {} to {} on axis {}, whose size is {}",
               {first, last, axis, size});
  }
  return {x};
}

void UpdateSlice::evaluate(const Tensors& in, Tensors& out) const {
  copy_elements(in[0].shape(), in[0], out[0]);
  copy_elements(in[1].shape(), in[1], View::strided(out[0], constants(firsts), constants(steps)));
}

}  // namespace tirc
