#include "lowering/choose/depthwise.h"

#include <fmt/core.h>

#include "lowering/plan/products/product.h"

namespace tirc::lowering {

DepthwiseKernel plan_depthwise(ProductDraft& product, bool by_rows) {
  Planner& planner = product.planner;
  Draft& draft = product.draft;
  const View* image = planner.memory().find(product.left);
  if (image == nullptr || image->strides[3] != 1) planner.dense(product.left);

  DepthwiseKernel kernel{window_of(product.anchor), *draft.read(product.left)};
  kernel.tiling = choose_depthwise(planner.target(), *product.choice.step, kernel.window, by_rows,
                                   planner.estimator());
  const Ints& size = kernel.window.size;
  const int64_t taps = size[0] * size[1];
  const int64_t channels = product.right.dim(0).value();
  kernel.filter = product.add_weight(pack({*product.right.constant(), multiples(taps, 1), taps},
                                          {kernel.tiling.channels, channels, true}));
  for (const Dim& extent : product.shape) kernel.position.push_back(draft.new_index(extent));
  kernel.store = product.epilogue(kernel.position, kernel.position);
  product.name = fmt::format("depthwise_{}x{}_{}", size[0], size[1], channels);
  return kernel;
}

}  // namespace tirc::lowering
