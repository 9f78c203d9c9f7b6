#include "ir/ops/control.h"

#include "ir/ops/checks.h"

namespace tirc {
namespace {

void expect_condition(const TensorType& condition) {
  expect_dtype(condition.dtype, DType::boolean, "the condition");
  expect_rank(condition, 0, "the condition");
}

}  // namespace

Types ReadDims::infer(Inference& in) const {
  in.equal(sole_operand(in, Accept::indices).element_count(), std::ssize(values),
           "the numbers of integers and of dims");
  return {};
}

void ReadDims::evaluate(const Tensors&, Tensors&) const {}

Types If::infer(Inference& in) const {
  in.expect_operands(1);
  expect_condition(in[0]);
  return {};
}

void If::evaluate(const Tensors&, Tensors&) const {}

Types While::infer(Inference& in) const {
  expect_condition(in[0]);
  return {};
}

void While::evaluate(const Tensors&, Tensors&) const {}

}  // namespace tirc
