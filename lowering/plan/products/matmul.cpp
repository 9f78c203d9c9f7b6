#include <fmt/core.h>

#include "lowering/plan/products/product.h"

namespace tirc::lowering {
namespace {

Dims leading(const Dims& shape, int64_t dropped) { return {shape.begin(), shape.end() - dropped}; }

// The first panel of the right operand's matrix at `index` of its leading axes.
Place right_panels(ProductDraft& product, const Panels& panels, const Dims& index) {
  const Value right = product.right;
  const Tensor* weights = right.constant();
  if (weights == nullptr) {
    const auto position = [](const Dims& batch, Dim k, Dim column) {
      return joined(batch, {k, column});
    };
    return product.pack_at_run_time(leading(right.shape(), 2), right.dim(-2), panels, position)
        .at(index);
  }
  const Dims batches = leading(right.shape(), 2);
  const int64_t depth = right.dim(-2).value();
  const int64_t columns = right.dim(-1).value();
  const auto [first, distance] = product.add_matrices(
      {*weights, multiples(depth, columns), 1, tirc::product(batches).value(), depth * columns},
      panels);
  return View::dense(first.buffer, {first.dtype, joined(batches, {distance})}).at(index);
}

}  // namespace

// With one right-hand matrix, the left operand's leading axes are just more rows.
size_t batch_axes_of(const Node& matmul) {
  return product(leading(matmul.operands[1].shape(), 2)) == 1 ? 0 : matmul.result().rank() - 2;
}

ProductKernel plan_matmul(ProductDraft& product, const std::optional<RowBlock>& block) {
  Draft& draft = product.draft;
  const Dims& shape = product.shape;
  const Value right = product.right;
  const auto batch_shape =
      std::span(shape).first(block ? block->batch_axes : batch_axes_of(product.anchor));
  const Dims row_shape(shape.begin() + std::ssize(batch_shape), shape.end() - 1);
  const Dim batches = tirc::product(batch_shape), rows = tirc::product(row_shape);

  ProductKernel kernel{draft.new_loop(block ? 1 : batches)};
  kernel.first_row = draft.new_symbol();
  kernel.end_row = draft.new_symbol();
  kernel.row = draft.new_loop(block ? block->count : rows);
  kernel.column = draft.new_loop(right.dim(-1));
  const Dim depth = right.dim(-2);
  const auto position = [&](Dim row) {
    return joined(unravel(block ? block->batch : kernel.batch.symbol, batch_shape),
                  unravel(block ? block->first + row : row, row_shape));
  };

  const View* left = product.planner.memory().find(product.left);
  const Dim row_stride = left != nullptr && !product.choice.step->is_integer()
                             ? left->strides[product.left.rank() - 2]
                             : product.staging_pitch(depth);
  const bool is_constant = right.constant() != nullptr;
  const bool is_strided = left != nullptr && left->strides.back() != 1;
  kernel.blocking =
      product.blocking({.batches = batches,
                        .rows = block ? min(rows, block->count.upper_bound()) : rows,
                        .depth = product.padded_depth(depth),
                        .columns = kernel.column.end,
                        .trimmed = is_constant,
                        .most_rows = most_tile_rows(row_stride),
                        .contiguous_run = is_constant && !is_strided ? depth.value() : 1});
  kernel.right = right_panels(
      product, kernel.blocking.panels,
      broadcast_index(leading(position(0), 1), leading(shape, 2), leading(right.shape(), 2)));
  if (block) kernel.blocking.split_panels = 0;
  product.read_rows(kernel, depth, [&](Dim row) {
    return broadcast_index(position(row), leading(shape, 1), leading(product.left.shape(), 1));
  });
  kernel.store = product.epilogue(joined(position(kernel.row.symbol), {kernel.column.symbol}),
                                  {kernel.row.symbol, kernel.column.symbol});
  product.look_ahead_of_store(kernel);
  product.add_partial_sums(kernel);
  const auto text = [](Dim size) { return size.is_constant() ? to_string(size) : "n"; };
  product.set_name(fmt::format("matmul_{}to{}", text(depth), text(kernel.column.end)));
  return kernel;
}

}  // namespace tirc::lowering
