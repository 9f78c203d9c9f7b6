#include "lowering/plan/products/softmax_chains.h"

#include "ir/ops/product.h"
#include "ir/ops/reduction.h"
#include "ir/ops/search.h"
#include "lowering/plan/products/product.h"

namespace tirc::lowering {
namespace {

// Enough to repay a pass over the right operands, and whole tiles of most heights.
constexpr int64_t block_rows = 48;
// Each of the best takes a pass over its row.
constexpr int64_t most_selected = 32;

bool is_tiled_matmul(const Node* node, const Choices& choices) {
  return node != nullptr && node->as<Matmul>() != nullptr &&
         choices.of(*node).algorithm == Algorithm::matrix;
}

// Null when the weights have no user that can take them row by row.
Value result_of(Value weights, const Groups& groups, const Choices& choices) {
  const Node* user = groups.next_link(weights);
  if (user == nullptr) return {};
  if (const auto* top = user->as<TopK>()) {
    const bool fits = weights.made_by<Softmax>() != nullptr && top->descending &&
                      top->axis == weights.rank() - 1 && top->k.upper_bound() <= most_selected;
    return fits ? user->result() : Value();
  }
  if (!is_tiled_matmul(user, choices) || user->operands[0] != weights) return {};
  const Value root = groups.root_of_anchor(*user);
  const Dims& shape = weights.shape();
  const bool same_rows = root.rank() == weights.rank() &&
                         std::equal(shape.begin(), shape.end() - 1, root.shape().begin());
  return same_rows ? root : Value();
}

class ChainPlanner {
 public:
  ChainPlanner(Planner& planner, const SoftmaxChain& chain)
      : planner_(planner),
        chain_(chain),
        draft_(planner.new_draft()),
        shape_(chain.scores.shape()) {}

  void plan(const View& view) {
    const Node* second = planner_.groups().anchor(chain_.result);
    const size_t batch_axes = std::max(batch_axes_of(*planner_.groups().anchor(chain_.scores)),
                                       second != nullptr ? batch_axes_of(*second) : 0);
    batch_shape_ = std::span(shape_).first(batch_axes);
    row_shape_ = std::span(shape_).subspan(batch_axes, shape_.size() - batch_axes - 1);
    SoftmaxKernel kernel{product(batch_shape_), product(row_shape_)};
    block_ = kernel.block = {batch_axes, draft_.new_index(kernel.batches),
                             draft_.new_index(kernel.rows), draft_.new_index(block_rows + 1)};
    // The weights take the place of the scores.
    const View scores = add_scores(kernel.rows);
    kernel.scores = multiply(chain_.scores, scores);
    planner_.memory().set(chain_.scores, scores);
    const Loop row = draft_.new_loop(block_.count), column = draft_.new_loop(shape_.back());
    const Dims index = index_of(row.symbol, column.symbol);
    kernel.softmax = {{row, column}, {scores.at(index), draft_.element(chain_.weights, index)}};
    planner_.memory().set(chain_.weights, scores);
    name_ += "+softmax+";
    if (second != nullptr) {
      kernel.user = multiply(chain_.result, view);
    } else {
      kernel.user = select(scores, view);
    }

    const int64_t tile_rows = kernel.scores.blocking.tile().rows;
    kernel.block_tiles = block_rows / tile_rows;
    const Work work{kernel.batches * ceil_div(kernel.rows, tile_rows)};
    Launch& launch =
        planner_.launch(draft_, {std::move(kernel), work}, name_, view, chain_.result.type());
    if (second == nullptr) launch.access.writes.push_back(positions().buffer);
  }

 private:
  Dims index_of(Dim row, Dim column) const {
    Dims index = unravel(block_.batch, batch_shape_);
    for (const Dim digit : unravel(block_.first + row, row_shape_)) index.push_back(digit);
    index.push_back(column);
    return index;
  }

  // A view of all the scores, placed so that the block's lie in the scratch.
  View add_scores(Dim rows) {
    TensorType padded = chain_.scores.type();
    const int64_t line = line_elements(padded.dtype);
    const Dim pitch = padded.shape.back() = ceil_div(shape_.back(), line) * line + line;
    const Place first = draft_.scratch().add("scores", padded.dtype, min(rows, block_rows) * pitch);
    View view = View::dense(scratch_buffer, padded);
    view.offset = first.offset - view.at(index_of(0, 0)).offset;
    return view;
  }

  ProductKernel multiply(Value root, const View& view) {
    ProductDraft product(planner_, draft_, root, view);
    ProductKernel kernel = plan_matmul(product, block_);
    draft_.forget_overrides();
    name_ += product.name;
    return kernel;
  }

  View positions() const { return planner_.destination(chain_.result.node()->results[1]); }

  SoftmaxKernel::Selection select(const View& weights, const View& values) {
    draft_.note_node(*chain_.result.node());
    name_ += "top_k";
    const Loop row = draft_.new_loop(block_.count), rank = draft_.new_loop(chain_.result.dim(-1));
    const Dims index = index_of(row.symbol, rank.symbol);
    return {row, rank, weights.at(index_of(row.symbol, 0)), values.at(index),
            positions().at(index)};
  }

  Planner& planner_;
  const SoftmaxChain& chain_;
  Draft draft_;
  const Dims& shape_;
  std::span<const Dim> batch_shape_;
  std::span<const Dim> row_shape_;
  RowBlock block_;
  std::string name_;
};

}  // namespace

std::vector<SoftmaxChain> find_softmax_chains(const Block& block, const Groups& groups,
                                              const Choices& choices) {
  std::vector<SoftmaxChain> chains;
  std::unordered_set<Value> results;
  for (const Node* node : block.nodes) {
    const auto* softmax = node->as<Softmax>();
    if (softmax == nullptr) continue;
    const Value scores = node->operands[0], weights = groups.root_of_anchor(*node);
    if (softmax->axis != scores.rank() - 1 || !is_tiled_matmul(groups.anchor(scores), choices) ||
        groups.next_link(scores) != node || results.contains(scores) ||
        scores.dtype() != DType::f32 || weights.dtype() != DType::f32 ||
        scores.type().element_count() == 0)
      continue;
    if (const Value result = result_of(weights, groups, choices)) {
      chains.push_back({scores, weights, result});
      results.insert(result);
    }
  }
  return chains;
}

void plan_softmax_chain(Planner& planner, const SoftmaxChain& chain, const View& view) {
  ChainPlanner(planner, chain).plan(view);
}

}  // namespace tirc::lowering
