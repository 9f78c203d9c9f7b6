#include "lowering/plan/product.h"

#include <algorithm>

#include "ir/ops/product.h"
#include "lowering/plan/nests.h"

namespace tirc::lowering {

namespace {

constexpr int64_t most_lookahead_floats = 16 << 10;
// Keeps a ring's rows out of each other's cache sets.
constexpr int64_t ring_gap_floats = 80;

// Whether a load takes a new run of floats along `step` from memory for each row.
bool streams(const ExprNode& node, Dim row, Dim step) {
  return node.kind == ExprNode::load && node.buffer != scratch_buffer && node.dtype == DType::f32 &&
         stride_of(node.dims[0], step) == Dim(1) && stride_of(node.dims[0], row).value_or(0) != 0;
}

Kernel with_work(ProductDraft& product, ProductKernel body) {
  if (body.depth.size() == 1) slice_depth(body.blocking, body.depth[0].end);
  if (const Blocking& blocking = body.blocking; blocking.slice_depth != 0) {
    const Dim first =
        ceil_div(product.draft.scratch_bytes(), line_floats * float_bytes) * line_floats;
    const int64_t row_floats =
        blocking.block_panels * blocking.tile().vectors * blocking.tile().lanes;
    body.partial_sums = {scratch_buffer, first};
    product.draft.need_scratch((first + blocking.block_rows() * row_floats) * float_bytes);
  }
  const Work work{body.blocking.units(body.batch.end, body.row.end), 0,
                  body.staging.empty() ? 0 : body.blocking.split_panels};
  return {std::move(body), work};
}

Kernel plan_kernel(ProductDraft& product) {
  if (product.anchor.op.as<Matmul>() != nullptr) return with_work(product, plan_matmul(product));
  if (product_method(product.anchor) == ProductMethod::depthwise)
    return {plan_depthwise(product, false), {product.shape[0] * product.shape[1]}};
  const std::optional<WinogradKernel> sizes = choose_winograd(product.planner, product.anchor);
  if (!sizes) return with_work(product, plan_convolution(product, false));
  const Dim units = sizes->blocking.units(1, tirc::product(sizes->patch_counts()));
  return {plan_winograd(product, *sizes), {units, 0, sizes->blocking.split_panels}};
}

ChainKernel::Link plan_link(ProductDraft& product) {
  const Window window = window_of(product.anchor);
  if (product_method(product.anchor) == ProductMethod::depthwise) {
    return {plan_depthwise(product, true), window, 1};
  }
  ProductKernel body = plan_convolution(product, true);
  const Dim tiles = body.blocking.units(1, body.row.end);
  return {std::move(body), window, tiles};
}

}  // namespace

void plan_product(Planner& planner, Value root, const View& view) {
  if (root.type().element_count() == 0) return;
  Draft draft = planner.new_draft();
  ProductDraft product(planner, draft, root, view);
  Kernel kernel = plan_kernel(product);
  kernel.work.scratch_bytes = draft.scratch_bytes();
  planner.launch(draft, std::move(kernel), product.name, view, root.type());
}

void plan_chain(Planner& planner, const Chain& chain, const View& view) {
  Draft draft = planner.new_draft();
  ChainKernel kernel{.rings = draft.new_symbol()};
  std::string name;
  Dim ring_floats = 0;
  for (size_t i = 0; i < chain.size(); ++i) {
    const auto& [root, read] = chain[i];
    const bool last = i + 1 == chain.size();
    const int64_t rows = last ? 0 : window_of(*planner.groups().anchor(chain[i + 1].root)).span(0);
    const Dim pitch =
        ceil_div(root.dim(2) * root.dim(3), line_floats) * line_floats + ring_gap_floats;
    const auto ring = [&](Value image) {
      return View{scratch_buffer, kernel.rings + ring_floats, {0, pitch, image.dim(3), 1}, rows};
    };
    ProductDraft product(planner, draft, root, last ? view : ring(root));
    kernel.links.push_back(plan_link(product));
    name += (name.empty() ? "" : "+") + product.name;
    draft.forget_overrides();
    if (!last) planner.memory().set(read, ring(read));
    ring_floats = ring_floats + rows * pitch;
  }

  kernel.rings_offset = ceil_div(draft.scratch_bytes(), line_floats * float_bytes) * line_floats;
  const Value result = chain.back().root;
  const Work work{result.dim(0) * result.dim(1), (kernel.rings_offset + ring_floats) * float_bytes,
                  1};
  planner.launch(draft, {std::move(kernel), work}, std::move(name), view, result.type());
}

bool runs_by_rows(const Planner& planner, const Node& convolution) {
  const ProductMethod method = product_method(convolution);
  if (method != ProductMethod::matrix) return method == ProductMethod::depthwise;
  return convolution.op.as<Conv2d>()->groups == 1 && !choose_winograd(planner, convolution);
}

ProductDraft::ProductDraft(Planner& planner, Draft& draft, Value root, View view)
    : planner(planner),
      anchor(*planner.groups().anchor(root)),
      left(anchor.operands[0]),
      right(anchor.operands[1]),
      shape(anchor.result().shape()),
      draft(draft),
      root_(root),
      view_(std::move(view)) {
  draft.note_node(anchor);
  draft.allow_contraction();
  const Dim depth = anchor.op.as<Matmul>() != nullptr
                        ? right.dim(-2)
                        : product(std::span(right.shape()).subspan(1));
  draft.label().flops = draft.label().flops + 2 * product(shape) * depth;
}

Blocking ProductDraft::blocking(Dim batches, Dim rows, Dim depth, Dim columns, bool trimmed,
                                int most_rows, int64_t contiguous_run) const {
  ProductSize size{estimate(rows), estimate(depth), estimate(columns)};
  if (rows.is_constant()) {
    most_rows = static_cast<int>(std::min<int64_t>(most_rows, size.rows));
  } else if (size.rows < most_rows) {
    size.rows = 4;  // A batch of one runs row by row, and a larger one should find a tile.
  }
  const RegisterTile tile = tile_along_depth(planner.target(), size, contiguous_run, most_rows)
                                .value_or(choose_tile(planner.target(), size, most_rows));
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
  const int64_t block_rows = kernel.blocking.block_rows();
  // A larger block is read often enough to repay its first fetch.
  if (block_rows * estimate(depth.end) <= most_lookahead_floats)
    look_ahead(kernel, index_of(kernel.row.symbol + block_rows, 0), left.rank() - 1, depth.end);
  if (const View* view = draft.read(left)) {
    kernel.left = view->at(index_of(kernel.row.symbol, depth.symbol));
    if (stride_of(kernel.left.offset, kernel.row.symbol)) return;
  }
  const Dim stride = spread_floats(depth.end);
  const Dim row = draft.new_index(kernel.row.end);
  kernel.staging = stage({{row, kernel.first_row, kernel.end_row}}, 0, depth.end, [&](Dim k) {
    return Store{{scratch_buffer, (row - kernel.first_row) * stride + k},
                 draft.element(left, index_of(row, k))};
  });
  kernel.left = {scratch_buffer, (kernel.row.symbol - kernel.first_row) * stride + depth.symbol};
  draft.need_scratch(kernel.staged_rows() * stride * float_bytes);
}

void ProductDraft::look_ahead(ProductKernel& kernel, Dims index, size_t axis, Dim floats) const {
  if (!floats.is_constant() || planner.groups().assembly(left) != nullptr) return;
  Draft probe = planner.new_draft();
  const Dim step = Dim::symbol("$#step");
  index[axis] = index[axis] + step;
  DimMap at_first{{step, 0}};
  const Expr element = probe.element(left, index);
  const std::vector<const ExprNode*> nodes = nodes_in(element);
  if (std::any_of(nodes.begin(), nodes.end(),
                  [](const ExprNode* node) { return node->kind == ExprNode::bind; }))
    return;
  for (const ExprNode* node : nodes) {
    if (streams(*node, kernel.row.symbol, step))
      kernel.lookaheads.push_back(
          {{node->buffer, substitute(node->dims[0], at_first)}, floats.value()});
  }
}

void ProductDraft::look_ahead_of_store(ProductKernel& kernel) const {
  const RegisterTile& tile = kernel.blocking.tile();
  DimMap next_tile{{kernel.row.symbol, kernel.row.symbol + tile.rows}};
  const Expr written = expr::load(kernel.store.value->dtype, kernel.store.place);
  std::vector<const ExprNode*> nodes = nodes_in(kernel.store.value);

  nodes.push_back(written.get());
  for (const ExprNode* node : nodes) {
    const auto is_known = [&](Dim symbol) {
      return symbol == kernel.batch.symbol || symbol == kernel.row.symbol ||
             symbol == kernel.column.symbol;
    };
    if (streams(*node, kernel.row.symbol, kernel.column.symbol) &&
        std::all_of(node->locals.begin(), node->locals.end(), is_known))
      kernel.lookaheads.push_back({{node->buffer, substitute(node->dims[0], next_tile)},
                                   std::min(tile.columns(), kernel.column.end.upper_bound())});
  }
}

Store ProductDraft::epilogue(const Dims& position, const Dims& symbols) {
  draft.override(anchor.result(), [symbols](const Dims&) { return expr::accumulator(symbols); });
  return {view_.at(position), draft.element(root_, position)};
}

bool ProductDraft::epilogue_is_linear(const Dims& position, Dim symbol) const {
  Draft probe = planner.new_draft();
  probe.override(anchor.result(), [](const Dims&) { return expr::accumulator({}); });
  const Expr element = probe.element(root_, position);
  const std::vector<const ExprNode*> nodes = nodes_in(element);
  return std::all_of(nodes.begin(), nodes.end(), [&](const ExprNode* node) {
    return node->kind != ExprNode::load || stride_of(node->dims[0], symbol);
  });
}

// A stride that is not a constant takes an address register for each row.
int most_tile_rows(Dim row_stride) { return row_stride.is_constant() ? 12 : 6; }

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
