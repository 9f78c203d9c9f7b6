#include "lowering/plan/products/product.h"

#include <algorithm>

#include "ir/ops/product.h"
#include "lowering/plan/nests.h"
#include "lowering/plan/products/integer_weights.h"

namespace tirc::lowering {

namespace {

// Keeps a ring's rows out of each other's cache sets.
constexpr int64_t ring_gap_lines = 5;

// Whether a load takes a new run of floats along `step` from memory for each row.
bool streams(const ExprNode& node, Dim row, Dim step) {
  return node.kind == ExprNode::load && node.buffer != scratch_buffer && node.dtype == DType::f32 &&
         stride_of(node.dims[0], step) == Dim(1) && stride_of(node.dims[0], row).value_or(0) != 0;
}

Kernel plan_kernel(ProductDraft& product) {
  if (product.choice.algorithm == Algorithm::depthwise)
    return {plan_depthwise(product, false), {product.shape[0] * product.shape[1]}};
  if (const std::optional<WinogradShape>& shape = product.choice.winograd) {
    const Dim units = shape->blocking.units(1, tirc::product(shape->patch_counts()));
    return {plan_winograd(product), {units, shape->blocking.split_panels}};
  }
  ProductKernel body = product.anchor.op.as<Matmul>() != nullptr ? plan_matmul(product)
                                                                 : plan_convolution(product, false);
  const Work work{body.blocking.units(body.batch.end, body.row.end),
                  body.staging.empty() && !body.quantiser ? 0 : body.blocking.split_panels};
  return {std::move(body), work};
}

ChainKernel::Link plan_link(ProductDraft& product) {
  const Window window = window_of(product.anchor);
  if (product.choice.algorithm == Algorithm::depthwise)
    return {plan_depthwise(product, true), window, 1};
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
  planner.launch(draft, std::move(kernel), product.name, view, root.type());
}

void plan_chain(Planner& planner, const Chain& chain, const View& view) {
  Draft draft = planner.new_draft();
  ChainKernel kernel{.rings = draft.new_symbol()};
  kernel.strip_width = strip_width(chain, planner.groups(), planner.choices(), planner.target());
  std::string name;
  const DType dtype = DType::f32;
  const int64_t line = line_elements(dtype);
  Dim ring_elements = 0;
  for (size_t i = 0; i < chain.size(); ++i) {
    const auto& [root, read] = chain[i];
    const bool last = i + 1 == chain.size();
    const int64_t rows = last ? 0 : window_of(*planner.groups().anchor(chain[i + 1].root)).span(0);
    const Dim pitch = (ceil_div(root.dim(2) * root.dim(3), line) + ring_gap_lines) * line;
    const auto ring = [&](Value image) {
      return View{
          dtype, scratch_buffer, kernel.rings + ring_elements, {0, pitch, image.dim(3), 1}, rows};
    };
    ProductDraft product(planner, draft, root, last ? view : ring(root));
    kernel.links.push_back(plan_link(product));
    name += (name.empty() ? "" : "+") + product.name;
    draft.forget_overrides();
    draft.scratch().start_again();
    if (!last) planner.memory().set(read, ring(read));
    ring_elements = ring_elements + rows * pitch;
  }

  draft.scratch().start_above_all();
  kernel.rings_offset = draft.scratch().add("rings", dtype, ring_elements).offset;
  const Value result = chain.back().root;
  const Work work{result.dim(0) * result.dim(1), 1};
  planner.launch(draft, {std::move(kernel), work}, std::move(name), view, result.type());
}

ProductDraft::ProductDraft(Planner& planner, Draft& draft, Value root, View view)
    : planner(planner),
      anchor(*planner.groups().anchor(root)),
      choice(planner.choices().of(anchor)),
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

Blocking ProductDraft::blocking(const ProductShape& sizes) const {
  return choose_blocking(planner.target(), *choice.step, sizes, planner.estimator());
}

void ProductDraft::add_partial_sums(ProductKernel& kernel) {
  const Blocking& blocks = kernel.blocking;
  if (blocks.slice_depth == 0) return;
  const RegisterTile& tile = blocks.tile();
  const Dim rows = ceil_div(kernel.staged_rows(), tile.rows) * tile.rows;
  kernel.partial_sums = draft.scratch().add("partial sums", tile.step->sum,
                                            rows * blocks.block_panels * tile.vectors * tile.lanes);
}

Place ProductDraft::add_staging(std::string_view region, Dim elements) {
  return draft.scratch().add(region, choice.step->left, elements);
}

Place ProductDraft::add_weight(const Tensor& packed) {
  const BufferId buffer = planner.memory().add_weight(packed).buffer;
  draft.note_read(buffer, packed.size_bytes());
  return {packed.dtype(), buffer, 0};
}

std::pair<Place, int64_t> ProductDraft::add_matrices(const MatrixSource& source,
                                                     const Panels& panels) {
  if (!choice.step->is_integer()) {
    const Tensor packed = pack(source, panels);
    return {add_weight(packed), packed.shape()[1]};
  }
  const int64_t columns = panels.columns.value();
  const IntegerWeights weights =
      quantise_weights(source, columns, *choice.step,
                       choice.grids ? choice.grids->column_steps : std::span<const float>());
  columns_ = {add_weight(weights.scales), add_weight(weights.sums)};
  const MatrixSource numbers{weights.numbers, multiples(weights.numbers.shape()[0], columns), 1};
  return {add_weight(pack(numbers, panels)), 0};
}

Dims joined(Dims a, const Dims& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

View ProductDraft::pack_at_run_time(const Dims& batches, Dim depth, const Panels& panels,
                                    const std::function<Dims(const Dims&, Dim, Dim)>& position) {
  const Dim width = panels.tile.columns();
  const TensorType type{panels.tile.step->right, joined(batches, {panels.count(), depth, width})};
  const View view = planner.new_temporary(type);
  Draft packing = planner.new_draft();
  const auto copy_panels = [&](Dim first, Dim count, Dim columns) {
    return make_nest(packing, joined(batches, {count, depth, columns}), [&](const Dims& index) {
      const Dims batch(index.begin(), index.end() - 3);
      const Dim panel = index.end()[-3] + first, k = index.end()[-2], column = index.back();
      const Dim offset = panels.start(panel, depth) + panels.tile.panel_offset(k, column);
      return Store{view.at(batch) + offset,
                   packing.element(right, position(batch, k, panel * width + column))};
    });
  };
  const Dim whole = floor_div(panels.columns, width);
  Nests nests{copy_panels(0, whole, width), copy_panels(whole, 1, panels.columns - whole * width)};
  planner.launch(packing, make_loop_kernel(packing, std::move(nests), true, planner.estimator()),
                 "pack_matrix", view, type);
  draft.note_read(view.buffer, size_bytes(right.type()));
  return view;
}

void ProductDraft::set_name(std::string shape_name) {
  name = std::move(shape_name);
  if (choice.step->is_integer()) name += choice.step->right == DType::i8 ? "_int8" : "_int16";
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

void ProductDraft::stage_rows(ProductKernel& kernel, std::string_view region, Dim depth,
                              const RowCopy& copy) {
  const Dim row = draft.new_index(kernel.row.end);
  if (choice.step->is_integer()) {
    const Place floats = draft.scratch().add("floats", left.dtype(), depth);
    kernel.staging = copy({}, row, floats);
    return quantise_rows(kernel, row, depth, floats);
  }
  const Dim pitch = staging_pitch(depth);
  const Place rows = add_staging(region, kernel.staged_rows() * pitch);
  const auto start_of = [&](Dim number) { return rows + (number - kernel.first_row) * pitch; };
  kernel.staging = copy({{row, kernel.first_row, kernel.end_row}}, row, start_of(row));
  kernel.left = start_of(kernel.row.symbol) + kernel.depth[0].symbol;
}

void ProductDraft::read_rows(ProductKernel& kernel, Dim depth,
                             const std::function<Dims(Dim)>& position) {
  const auto index_of = [&](Dim row, Dim k) {
    Dims index = position(row);
    index.push_back(k);
    return index;
  };
  kernel.depth = {draft.new_loop(padded_depth(depth))};
  const int64_t block_rows = kernel.blocking.block_rows();
  // A larger block is read often enough to repay its first fetch.
  if (block_rows * estimate(depth) * tirc::size_bytes(choice.step->left) <=
      2 * planner.target().caches.first_level_bytes)
    look_ahead(kernel, index_of(kernel.row.symbol + block_rows, 0), left.rank() - 1, depth);
  const View* view = draft.read(left);
  if (view != nullptr && !choice.step->is_integer()) {
    kernel.left = view->at(index_of(kernel.row.symbol, kernel.depth[0].symbol));
    if (stride_of(kernel.left.offset, kernel.row.symbol)) return;
  } else if (view != nullptr && view->strides.back() == 1) {
    const Dim row = draft.new_index(kernel.row.end);
    return quantise_rows(kernel, row, depth, view->at(index_of(row, 0)));
  }
  stage_rows(kernel, "rows", depth, [&](const std::vector<Loop>& outer, Dim row, Place first) {
    return stage(outer, 0, depth,
                 [&](Dim k) { return Store{first + k, draft.element(left, index_of(row, k))}; });
  });
}

void ProductDraft::quantise_rows(ProductKernel& kernel, Dim row, Dim depth, Place floats) {
  const Dim rows = kernel.staged_rows(), pitch = staging_pitch(padded_depth(depth));
  const Place numbers = add_staging("numbers", rows * pitch);
  const Place scales = draft.scratch().add("scales", DType::f32, rows);
  const Dim written = row - kernel.first_row, read = kernel.row.symbol - kernel.first_row;
  Quantiser& quantiser = kernel.quantiser.emplace(
      Quantiser{row, depth.value(), floats, numbers + written * pitch, scales + written});
  if (choice.grids) quantiser.grid = choice.grids->left;
  kernel.left = numbers + (read * pitch + kernel.depth[0].symbol);

  Expr excess;  // What the zero point has added to a sum.
  const Dim column = kernel.column.symbol;
  const bool starts_at_zero =
      choice.grids && choice.grids->left.low == 0 && numbers.dtype == DType::u8;
  if (numbers.dtype != DType::i16 && !starts_at_zero) {
    const Place zeros = draft.scratch().add("zeros", DType::f32, rows);
    quantiser.zero = zeros + written;
    excess = expr::contracting(expr::load(zeros + read) * expr::load(columns_.sums + column));
  }
  rescale_ = [=, column_scales = columns_.scales](Expr sum) {
    if (excess) sum = expr::contracting(sum - excess);
    return expr::contracting(sum * expr::load(column_scales + column) * expr::load(scales + read));
  };
}

void ProductDraft::look_ahead(ProductKernel& kernel, Dims index, size_t axis, Dim elements) const {
  if (!elements.is_constant() || planner.groups().assembly(left) != nullptr) return;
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
          {node->place().at(substitute(node->dims[0], at_first)), elements.value()});
  }
}

void ProductDraft::look_ahead_of_store(ProductKernel& kernel) const {
  const RegisterTile& tile = kernel.blocking.tile();
  DimMap next_tile{{kernel.row.symbol, kernel.row.symbol + tile.rows}};
  const Expr written = expr::load(kernel.store.place);
  std::vector<const ExprNode*> nodes = nodes_in(kernel.store.value);

  nodes.push_back(written.get());
  for (const ExprNode* node : nodes) {
    const auto is_known = [&](Dim symbol) {
      return symbol == kernel.batch.symbol || symbol == kernel.row.symbol ||
             symbol == kernel.column.symbol;
    };
    if (streams(*node, kernel.row.symbol, kernel.column.symbol) &&
        std::all_of(node->locals.begin(), node->locals.end(), is_known))
      kernel.lookaheads.push_back({node->place().at(substitute(node->dims[0], next_tile)),
                                   std::min(tile.columns(), kernel.column.end.upper_bound())});
  }
}

Store ProductDraft::epilogue(const Dims& position, const Dims& symbols) {
  draft.override(anchor.result(), [symbols, rescale = rescale_](const Dims&) {
    return rescale ? rescale(expr::accumulator(symbols)) : expr::accumulator(symbols);
  });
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

}  // namespace tirc::lowering
