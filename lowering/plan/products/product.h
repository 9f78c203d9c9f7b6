// Plans the register-tiled kernels: matmul and the convolutions, each with its epilogue.
#pragma once

#include "lowering/choose/blocking.h"
#include "lowering/plan/planner.h"

namespace tirc::lowering {

// Each appends the steps that compute a product, with the rest of its group, into `view`.
void plan_product(Planner& planner, Value root, const View& view);
void plan_chain(Planner& planner, const Chain& chain, const View& view);
void plan_softmax_chain(Planner& planner, const SoftmaxChain& chain, const View& view);

// What the planners of each kind of product share.
class ProductDraft {
 public:
  ProductDraft(Planner& planner, Draft& draft, Value root, View view);

  Planner& planner;
  const Node& anchor;
  const ProductChoice& choice;
  Value left;
  Value right;
  Dims shape;  // The result's.
  Draft& draft;
  std::string name;

  int64_t estimate(Dim dim) const { return planner.estimator()(dim); }
  Blocking blocking(const ProductShape& sizes) const;
  // For a kernel whose depth is sliced.
  void add_partial_sums(ProductKernel& kernel);
  // A region of the scratch for copies of the left operand.
  Place add_staging(std::string_view region, Dim elements);
  Dim staging_pitch(Dim elements) const { return spread_pitch(elements, choice.step->left); }
  Place add_weight(const Tensor& packed);
  // Packs a constant right operand. Returns the first batch's place, and the distance to the next.
  std::pair<Place, int64_t> add_matrices(const MatrixSource& source, const Panels& panels);
  // Packs a right operand that only the run knows, with a kernel of its own. The view's first axes
  // are the batches, and `position` says where each element of a matrix is in the operand.
  View pack_at_run_time(const Dims& batches, Dim depth, const Panels& panels,
                        const std::function<Dims(const Dims& batch, Dim k, Dim column)>& position);
  Dim padded_depth(Dim depth) const {
    return ceil_div(depth, choice.step->depth) * choice.step->depth;
  }
  // A nest for each box of the left operand's channels [first, first + count), inside `outer`.
  Nests stage(const std::vector<Loop>& outer, Dim first, Dim count,
              const std::function<Store(Dim channel)>& store_at);
  // Gives the nests, inside `outer`, that write one row of the left operand from `first` on.
  using RowCopy = std::function<Nests(const std::vector<Loop>& outer, Dim row, Place first)>;
  // Points the kernel at copies of its rows, which it makes for each block.
  void stage_rows(ProductKernel& kernel, std::string_view region, Dim depth, const RowCopy& copy);
  // Points the kernel at the left operand's rows, copying them first unless they lie evenly in
  // memory. `position` gives a row's index on every axis but the last.
  void read_rows(ProductKernel& kernel, Dim depth, const std::function<Dims(Dim row)>& position);
  // Notes the memory behind the left operand's `elements` from `index` on, which run along `axis`.
  void look_ahead(ProductKernel& kernel, Dims index, size_t axis, Dim elements) const;
  // The same for what the next tile's epilogue reads and writes.
  void look_ahead_of_store(ProductKernel& kernel) const;
  // The epilogue, for the product at `position` that the kernel's `symbols` select.
  Store epilogue(const Dims& position, const Dims& symbols);
  // Whether the epilogue's addresses advance evenly with `symbol`.
  bool epilogue_is_linear(const Dims& position, Dim symbol) const;

  void set_name(std::string shape_name);  // Adds the dot step's width, if it is narrow.

 private:
  // Has the kernel quantise each `row` of a block, from `floats` on, and scale its sums back.
  void quantise_rows(ProductKernel& kernel, Dim row, Dim depth, Place floats);

  struct ColumnPlaces {
    Place scales;
    Place sums;
  };
  ColumnPlaces columns_;                   // For an integer step.
  std::function<Expr(Expr sum)> rescale_;  // Likewise.
  Value root_;
  View view_;
};

Dims joined(Dims a, const Dims& b);
size_t batch_axes_of(const Node& matmul);
// With a `block`, the kernel makes only those rows.
ProductKernel plan_matmul(ProductDraft& product, const std::optional<RowBlock>& block = {});
// With `by_rows`, each row of the result is a batch, and the units of work are row tiles.
ProductKernel plan_convolution(ProductDraft& product, bool by_rows);
DepthwiseKernel plan_depthwise(ProductDraft& product, bool by_rows);
WinogradKernel plan_winograd(ProductDraft& product);

}  // namespace tirc::lowering
