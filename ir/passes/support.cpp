#include "ir/passes/support.h"

#include <algorithm>
#include <numeric>

#include "ir/ops/checks.h"
#include "ir/ops/product.h"
#include "ir/walk.h"

namespace tirc {

std::vector<int64_t> count_uses(const Function& function) {
  std::vector<int64_t> uses(function.value_count);
  const auto count = [&](Value value) { ++uses[value.id()]; };
  for (const Node* node : function.body.nodes) for_each_use(*node, count);
  for (Value result : function.body.results) count(result);
  return uses;
}

std::vector<const Node*> nodes_last_first(const Function& function) {
  std::vector<const Node*> nodes;
  for_each_node(function.body, [&](const Node& node) { nodes.push_back(&node); });
  std::reverse(nodes.begin(), nodes.end());
  return nodes;
}

bool is_elementwise(const Node& node) { return node.op.info().fusion == Fusion::elementwise; }

const Node* made_by_binary(Value value, Binary::Kind kind) {
  const auto* binary = value.made_by<Binary>();
  return binary && binary->kind == kind ? value.node() : nullptr;
}

bool follows_product(Value value) {
  constexpr int longest_epilogue = 24;
  for (int step = 0; step < longest_epilogue && value.node(); ++step) {
    const Node& node = *value.node();
    if (!is_elementwise(node)) return node.op.info().fusion == Fusion::product;
    const auto is_main = [&](Value operand) { return operand.shape() == value.shape(); };
    const auto main = std::find_if(node.operands.begin(), node.operands.end(), is_main);
    if (main == node.operands.end()) break;
    value = *main;
  }
  return false;
}

bool is_pointwise_conv(const Node& node) {
  const auto* conv = node.as<Conv2d>();
  return conv && conv->strides == Ints{1, 1} && conv->before == Dims{0, 0} &&
         conv->after == Dims{0, 0} && node.operands[1].dim(2) == 1 && node.operands[1].dim(3) == 1;
}

bool are_plain_sizes(const Dims& dims) {
  return std::all_of(dims.begin(), dims.end(), [](Dim dim) {
    return !is_data_dependent(dim) || provably_less_equal(0, dim);
  });
}

bool is_per_channel(const Tensor& tensor) {
  return tensor.rank() == 0 ||
         (tensor.element_count() > 0 && tensor.element_count() == tensor.shape().back());
}

bool is_filled_with(Value value, double number) {
  const Tensor* tensor = value.constant();
  for (int64_t i = 0; tensor && i < tensor->element_count(); ++i) {
    if (tensor->real_at(i) != number) return false;
  }
  return tensor != nullptr;
}

Ints first_integers(int64_t count) {
  Ints values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

Tensor int_tensor(const Ints& values) {
  return Tensor::of_ints(DType::i64, {std::ssize(values)}, values);
}

}  // namespace tirc
