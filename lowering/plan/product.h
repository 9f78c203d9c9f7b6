// Plans the register-tiled kernels: matmul and the convolutions, each with its epilogue.
#pragma once

#include "lowering/plan/planner.h"

namespace tirc::lowering {

// Appends the steps that compute `anchor` and the rest of `root`'s group into `view`.
void plan_product(Planner& planner, const Node& anchor, Value root, const View& view);

// What the planners of each kind of product share.
class ProductDraft {
 public:
  ProductDraft(Planner& planner, const Node& anchor, Value root, View view);

  Planner& planner;
  const Node& anchor;
  Value left;
  Value right;
  Dims shape;  // The result's.
  Draft draft;

  int64_t estimate(Dim dim) const { return planner.estimator()(dim); }
  Blocking blocking(Dim batches, Dim rows, Dim depth, Dim columns, bool trimmed,
                    int most_rows) const;
  Place add_weight(const Tensor& packed);
  // A nest for each box of the left operand's channels [first, first + count), inside `outer`.
  Nests stage(const std::vector<Loop>& outer, Dim first, Dim count,
              const std::function<Store(Dim channel)>& store_at);
  // Points the kernel at the left operand's rows, copying them first unless they lie evenly in
  // memory. `position` gives a row's index on every axis but the last.
  void read_rows(ProductKernel& kernel, const std::function<Dims(Dim row)>& position);
  // The epilogue, for the product at `position` that the kernel's `symbols` select.
  Store epilogue(const Dims& position, const Dims& symbols);
  void launch(Kernel kernel, std::string name, Dim depth);
  void launch(ProductKernel kernel, std::string name);

 private:
  Value root_;
  View view_;
};

// The distance between staged rows, which keeps them out of each other's cache sets.
Dim staged_row_floats(Dim floats);
// The most rows for a tile whose rows lie this far apart.
int most_tile_rows(Dim row_stride);

Window window_of(const Node& convolution);
void plan_matmul(ProductDraft& product);
void plan_convolution(ProductDraft& product);
void plan_depthwise(ProductDraft& product);
// Returns false, having done nothing, where the direct way is the faster.
bool plan_winograd(ProductDraft& product);

}  // namespace tirc::lowering
