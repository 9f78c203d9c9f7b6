#include "ir/ops/gather.h"

#include <utility>

#include "ir/ops/axes.h"
#include "ir/ops/checks.h"
#include "ir/ops/loops.h"

namespace tirc {
namespace {

void expect_indexing(const Inference& in, int64_t axis) {
  in.expect_operands(2);
  expect_axis(axis, in[0]);
  expect_dtype(in[1].dtype, Accept::indices, "the indices");
}

Ints checked_indices(const Tensor& indices, int64_t size) {
  Ints positions(indices.element_count());
  convert(indices.dtype(), indices.bytes(), DType::i64, positions.data(), std::ssize(positions));
  for (int64_t& position : positions) position = checked_index(position, size);
  return positions;
}

}  // namespace

Types Take::infer(Inference& in) const {
  expect_indexing(in, axis);
  Dims shape = in[0].shape;
  shape.insert(shape.erase(shape.begin() + axis), in[1].shape.begin(), in[1].shape.end());
  return {{in[0].dtype, shape}};
}

void Take::evaluate(const Tensors& in, Tensors& out) const {
  const Ints positions = checked_indices(in[1], in[0].shape()[axis]);
  out[0] = taken(in[0], axis, positions).reshaped(out[0].shape());
}

Types TakeAlongAxis::infer(Inference& in) const {
  expect_indexing(in, axis);
  expect_rank(in[1], in[0].rank(), "the indices");
  for (int64_t other = 0; other < in[0].rank(); ++other) {
    if (other == axis) continue;
    in.require(in[0].shape[other] - in[1].shape[other],
               "the indices' size on axis {} must be at most the operand's {}, but is {}",
               {other, in[0].shape[other], in[1].shape[other]});
  }
  return {{in[0].dtype, in[1].shape}};
}

void TakeAlongAxis::evaluate(const Tensors& in, Tensors& out) const {
  Ints positions = checked_indices(in[1], in[0].shape()[axis]);
  Ints strides = dense_strides(in[0].shape());
  const int64_t axis_stride = std::exchange(strides[axis], 0);
  int64_t* position = positions.data();
  for_each_row(out[0].shape(), {strides}, [&](const Row& row) {
    for (int64_t i = 0; i < row.count; ++i, ++position) {
      *position = *position * axis_stride + row.offsets[0] + i * row.steps[0];
    }
  });
  out[0] = taken(in[0].reshaped({in[0].element_count()}), 0, positions).reshaped(out[0].shape());
}

Types GatherNd::infer(Inference& in) const {
  in.expect_operands(2);
  return {{in[0].dtype, indexed_shape(in[0], in[1])}};
}

void GatherNd::evaluate(const Tensors& in, Tensors& out) const {
  Ints slices{1, 1};
  for (int64_t axis = 0; axis < in[0].rank(); ++axis) {
    slices[axis < in[1].shape().back() ? 0 : 1] *= in[0].shape()[axis];
  }
  const Ints positions = indexed_slices(in[0].shape(), in[1]);
  out[0] = taken(in[0].reshaped(slices), 0, positions).reshaped(out[0].shape());
}

// Indices of another rank than 1 shift the axes that follow.
AxisUse axes_of(const Take& op, const Node& node) {
  if (node.operands[1].rank() == 1) return {{op.axis}, with_new_axis<Take>};
  AxisUse use;
  for (int64_t axis = op.axis; axis < node.result().rank(); ++axis) use.worked.push_back(axis);
  return use;
}

}  // namespace tirc
