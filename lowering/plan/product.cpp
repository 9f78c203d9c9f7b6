#include "lowering/plan/product.h"

#include "ir/ops/product.h"
#include "lowering/plan/nests.h"

namespace tirc::lowering {

void plan_product(Planner& planner, const Node& anchor, Value root, const View& view) {
  if (root.type().element_count() == 0) return;
  ProductDraft product(planner, anchor, root, view);
  if (anchor.op.as<Matmul>() != nullptr) {
    plan_matmul(product);
  } else if (product_method(anchor) == ProductMethod::depthwise) {
    plan_depthwise(product);
  } else if (!plan_winograd(product)) {
    plan_convolution(product);
  }
}

ProductDraft::ProductDraft(Planner& planner, const Node& anchor, Value root, View view)
    : planner(planner),
      anchor(anchor),
      left(anchor.operands[0]),
      right(anchor.operands[1]),
      shape(anchor.result().shape()),
      draft(planner.new_draft()),
      root_(root),
      view_(std::move(view)) {
  draft.note_node(anchor);
}

Blocking ProductDraft::blocking(Dim batches, Dim rows, Dim depth, Dim columns, bool trimmed,
                                int most_rows) const {
  ProductSize size{estimate(rows), estimate(depth), estimate(columns)};
  if (rows.is_constant()) {
    most_rows = static_cast<int>(std::min<int64_t>(most_rows, size.rows));
  } else if (size.rows < most_rows) {
    size.rows = 4;  // A batch of one runs row by row, and a larger one should find a tile.
  }
  const RegisterTile tile = choose_tile(planner.target(), size, most_rows);
  return choose_blocking({tile, columns, trimmed}, size, batches * rows);
}

Place ProductDraft::add_weight(const Tensor& packed) {
  const BufferId buffer = planner.memory().add_weight(packed).buffer;
  draft.note_read(buffer, packed.size_bytes());
  return {buffer, 0};
}

Nests ProductDraft::stage(const std::vector<Loop>& outer, Dim first, Dim count,
                          const std::function<Store(Dim)>& store_at) {
  Nests nests;
  draft.for_each_box(left, [&](const Dims& origin, const Dims& box) {
    const bool all = box.back() == left.dim(-1);
    Nest nest{outer};
    const Dim channel = nest.loops.emplace_back(draft.new_loop(all ? count : box.back())).symbol;
    nest.store = store_at((all ? first : origin.back()) + channel);
    nests.push_back(merge_loops(draft, std::move(nest)));
  });
  return nests;
}

void ProductDraft::read_rows(ProductKernel& kernel, const std::function<Dims(Dim)>& position) {
  const auto index_of = [&](Dim row, Dim k) {
    Dims index = position(row);
    index.push_back(k);
    return index;
  };
  const Loop& depth = kernel.depth[0];
  if (const View* view = draft.read(left)) {
    kernel.left = view->at(index_of(kernel.row.symbol, depth.symbol));
    if (stride_of(kernel.left.offset, kernel.row.symbol)) return;
  }
  const Dim stride = staged_row_floats(depth.end);
  const Dim row = draft.new_index(kernel.row.end);
  kernel.staging = stage({{row, kernel.first_row, kernel.end_row}}, 0, depth.end, [&](Dim k) {
    return Store{{scratch_buffer, (row - kernel.first_row) * stride + k},
                 draft.element(left, index_of(row, k))};
  });
  kernel.left = {scratch_buffer, (kernel.row.symbol - kernel.first_row) * stride + depth.symbol};
  draft.need_scratch(kernel.blocking.block_rows() * stride * size_bytes(DType::f32));
}

Store ProductDraft::epilogue(const Dims& position, const Dims& symbols) {
  draft.override(anchor.result(), [symbols](const Dims&) { return expr::accumulator(symbols); });
  return {view_.at(position), draft.element(root_, position)};
}

void ProductDraft::launch(Kernel kernel, std::string name, Dim depth) {
  draft.label().flops = 2 * product(shape) * depth;
  kernel.scratch_bytes = draft.scratch_bytes();
  planner.launch(draft, std::move(kernel), std::move(name), view_, root_.type());
}

void ProductDraft::launch(ProductKernel kernel, std::string name) {
  Dim depth = 1;
  for (const Loop& loop : kernel.depth) depth = depth * loop.end;
  const Dim units = kernel.blocking.units(kernel.batch.end, kernel.row.end);
  launch(Kernel{std::move(kernel), units}, std::move(name), depth);
}

Dim staged_row_floats(Dim floats) {
  const Dim padded = ceil_div(floats, 8) * 8;
  return padded.is_constant() && padded.value() % 256 == 0 ? padded + 16 : padded;
}

// A stride that is not a constant takes an address register for each row.
int most_tile_rows(Dim row_stride) { return row_stride.is_constant() ? 14 : 6; }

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

}  // namespace tirc::lowering
