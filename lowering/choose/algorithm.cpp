#include "lowering/choose/algorithm.h"

#include <algorithm>

#include "ir/ops/product.h"
#include "ir/walk.h"
#include "lowering/choose/precision.h"
#include "lowering/choose/winograd.h"

namespace tirc::lowering {
namespace {

ProductChoice choose(const Node& node, const Target& target, DType narrowest,
                     const Estimator& estimate, bool is_exact) {
  const DotStep* step = target.dot_step(node.result().dtype());
  if (step == nullptr || step->sum != step->left) return {};
  std::optional<WinogradChoice> winograd;
  if (node.op.as<Matmul>() == nullptr) {
    const auto* conv = node.op.as<Conv2d>();
    const Value filter = node.operands[1];
    if (conv == nullptr || !std::ranges::all_of(filter.shape(), &Dim::is_constant) ||
        filter.type().element_count() == 0)
      return {};
    const int64_t outs = filter.dim(0).value(), ins = filter.dim(1).value();
    // Packing a computed filter pays only where each group has several columns.
    if (filter.constant() == nullptr)
      return outs >= 4 * conv->groups ? ProductChoice{Algorithm::matrix, step} : ProductChoice{};
    if (conv->groups > 1 && outs == conv->groups && ins == 1) return {Algorithm::depthwise, step};
    // Sums of whole numbers are exact when taken directly.
    if (!is_exact)
      winograd = choose_winograd(target, *step, window_of(node), ins, conv->groups, estimate);
  }
  if (auto narrow = choose_integers(node, target, narrowest, estimate, is_exact, winograd))
    return std::move(*narrow);
  if (winograd) return {Algorithm::winograd, step, std::move(winograd->shape)};
  return {Algorithm::matrix, step};
}

}  // namespace

Choices::Choices(const Function& function, const Target& target, const Permissions& permissions,
                 const Estimator& estimate, const std::vector<bool>& exact) {
  for_each_node(function.body, [&](const Node& node) {
    if (node.op.info().fusion != Fusion::product) return;
    const bool kept = std::ranges::count(permissions.kept_float, node.origin.output) != 0;
    choices_[&node] = choose(node, target, kept ? DType::f32 : permissions.narrowest, estimate,
                             exact[node.result().id()]);
  });
}

Window window_of(const Node& convolution) {
  const Conv2d& op = *convolution.op.as<Conv2d>();
  const Value filter = convolution.operands[1];
  return {{filter.dim(2).value(), filter.dim(3).value()},
          op.strides,
          op.dilations,
          op.before,
          op.after,
          convolution.operands[0].shape(),
          convolution.result().shape()};
}

bool has_one_tap(const Node& convolution) {
  const Conv2d& op = *convolution.op.as<Conv2d>();
  const Value filter = convolution.operands[1];
  return filter.dim(2) == 1 && filter.dim(3) == 1 && op.before == Dims{0, 0} &&
         op.after == Dims{0, 0};
}

}  // namespace tirc::lowering
