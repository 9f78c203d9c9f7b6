#include "lowering/plan/groups.h"

#include <algorithm>

#include "ir/ops/axes.h"
#include "ir/ops/creation.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/gather.h"
#include "ir/ops/movement.h"
#include "ir/ops/pool.h"
#include "ir/ops/product.h"
#include "ir/ops/reduction.h"
#include "ir/ops/resize.h"
#include "ir/walk.h"
#include "lowering/plan/inlining.h"
#include "lowering/program/view.h"

namespace tirc::lowering {
namespace {

// Bounds the size of one kernel, and the recursion that builds it.
constexpr int deepest_fusion = 48;
// Each of these may use its index several times over, so nesting them multiplies a formula.
constexpr int most_index_maps = 3;
constexpr size_t most_pieces_read = 16;

bool has_kernel_of_its_own(const Node& node) {
  const Fusion op_class = node.op.info().fusion;
  return op_class == Fusion::control || (op_class == Fusion::external && !pieces_of(node));
}

// Whether broadcasting surely repeats the operand; a size that merely may be 1 rarely is.
bool is_repeated_in(const Dims& operand, const Dims& result) {
  const size_t missing = result.size() - operand.size();
  for (size_t axis = 0; axis < result.size(); ++axis) {
    if (result[axis] != 1 && (axis < missing || operand[axis - missing] == 1)) return true;
  }
  return false;
}

// Whether the value is 8-bit pixels, scaled and shifted by constants. Doing that for each window
// costs less than a float copy of the picture.
bool converts_pixels(Value value) {
  while (value.made_by<Binary>() != nullptr && value.node()->operands[1].constant() != nullptr)
    value = value.node()->operands[0];
  return value.made_by<Cast>() != nullptr && value.node()->operands[0].dtype() == DType::u8;
}

bool merges_axes(const Node& reshape) {
  const auto groups = group_axes(reshape.operands[0].shape(), reshape.result().shape());
  return std::any_of(groups.begin(), groups.end(),
                     [](const AxisGroup& group) { return group.from.size() > 1; });
}

// Whether the op reads at a position that is not linear in the result's.
bool maps_index(const Node& node) {
  const Op& op = node.op;
  return op.as<Tile>() != nullptr || op.as<DepthToSpace>() != nullptr ||
         op.as<Resize>() != nullptr || (op.as<Pad>() != nullptr && !pieces_of(node));
}

}  // namespace

bool only_moves(const Node& node) {
  if (const auto* resize = node.op.as<Resize>()) return resize->method == Resize::nearest;
  return node.op.info().fusion == Fusion::injective || pieces_of(node).has_value();
}

Groups::Groups(const Function& function, const Choices& choices, const Arrays& arrays,
               const std::vector<bool>& exact)
    : choices_(choices), arrays_(arrays), exact_(exact), facts_(function.value_count) {
  number_stages(function.body);
  analyse(function.body);
}

Value Groups::root_of_anchor(const Node& anchor) const {
  const Value root = facts_[anchor.result().id()].root;
  return this->anchor(root) == &anchor ? root : anchor.result();
}

void Groups::number_stages(const Block& block) {
  const int block_id = static_cast<int>(block_of_stage_.size());
  const auto new_stage = [&] {
    block_of_stage_.push_back(block_id);
    return static_cast<int>(block_of_stage_.size() - 1);
  };
  int stage = new_stage();
  for (const Node* node : block.nodes) {
    for (const Block& region : node->regions) number_stages(region);
    if (!node->binds.empty()) stage = new_stage();
    for (const Value& result : node->results) facts(result).stage = stage;
  }
}

void Groups::analyse(const Block& block) {
  for (const Value& result : block.results) {
    note_use(result, nullptr, Use::stored);
    if (!block.nodes.empty() && result.node() != nullptr) facts(result).placed = true;
  }
  for (auto node = block.nodes.rbegin(); node != block.nodes.rend(); ++node) group(**node);
  for (const Node* node : block.nodes) choose_anchor(*node);
  for (const Node* node : block.nodes) choose_assembly(*node);
  for (auto node = block.nodes.rbegin(); node != block.nodes.rend(); ++node) choose_hosts(**node);
}

// Every user has been seen by now.
void Groups::group(const Node& node) {
  for (const Block& region : node.regions) analyse(region);
  for (const Value& result : node.results) {
    Facts& own = facts(result);
    if (own.depth > deepest_fusion || has_kernel_of_its_own(node)) own.use = Use::stored;
    if (own.index_maps >= most_index_maps && maps_index(node)) own.use = Use::stored;
    if (arrays_.of(result) != nullptr || arrays_.is_snapshot(result)) own.use = Use::stored;
    if (arrays_.of(result) != nullptr) own.placed = true;
    if (own.use != Use::same_index) own.root = result;
    own.stored = own.use == Use::stored || (own.use == Use::repeated && !only_moves(node));
    if (own.stored) own.depth = own.index_maps = 0;
  }
  if (node.op.as<ShapeOf>() != nullptr) return;
  for (size_t i = 0; i < node.operands.size(); ++i) {
    Use use = use_of(node, i);
    if (use == Use::once) {
      const Facts& own = facts(node.result());
      if (own.use == Use::repeated && !own.stored && !pieces_of(node)) use = Use::repeated;
    }
    note_use(node.operands[i], &node, use);
  }
}

bool Groups::reads_each_element_once(const Node& node, size_t operand) const {
  const Op& op = node.op;
  if (const auto* pool = op.as<Pool2d>())
    return pool->window[0] <= pool->strides[0] && pool->window[1] <= pool->strides[1];
  if (op.as<Conv2d>() != nullptr || op.as<Matmul>() != nullptr) {
    return choices_.of(node).can_stage() && (op.as<Matmul>() != nullptr || has_one_tap(node) ||
                                             converts_pixels(node.operands[operand]));
  }
  if (op.as<TakeAlongAxis>() != nullptr) return operand == 1;
  if (op.as<Pad>() != nullptr) return operand == 0;
  return op.as<Reshape>() != nullptr || op.as<Transpose>() != nullptr ||
         op.as<Slice>() != nullptr || op.as<DepthToSpace>() != nullptr ||
         op.as<Concatenate>() != nullptr || op.as<Reduce>() != nullptr ||
         op.as<AdaptivePool2d>() != nullptr;
}

Groups::Use Groups::use_of(const Node& node, size_t operand) const {
  if (has_kernel_of_its_own(node) || (node.dynamic && operand >= own_operands(node).size()))
    return Use::stored;
  const Dims& shape = node.operands[operand].shape();
  const Dims& result = node.result().shape();
  const Fusion op_class = node.op.info().fusion;
  if (op_class == Fusion::elementwise && shape == result) return Use::same_index;
  if (op_class == Fusion::elementwise || node.op.as<BroadcastTo>() != nullptr)
    return is_repeated_in(shape, result) ? Use::repeated : Use::once;
  if (op_class == Fusion::product && operand == 0 &&
      choices_.of(node).algorithm == Algorithm::depthwise)
    return Use::stored;
  if (node.op.as<Reshape>() != nullptr && merges_axes(node)) return Use::stored;
  return reads_each_element_once(node, operand) ? Use::once : Use::repeated;
}

void Groups::note_use(Value value, const Node* user, Use use) {
  Facts& own = facts(value);
  Value root;
  const Node* sole = own.use == Use::none ? user : nullptr;
  if (user != nullptr && !user->results.empty()) {
    const Facts& users = facts(user->result());
    root = users.root;
    own.depth = std::max(own.depth, users.depth + 1);
    own.index_maps = std::max(own.index_maps, users.index_maps + (maps_index(*user) ? 1 : 0));
    // A region may run many times, and what it computes is gone afterwards.
    if (own.stage >= 0 && block_of_stage_[own.stage] != block_of_stage_[users.stage]) {
      use = Use::stored;
      sole = nullptr;
    }
  }
  const bool first = own.use == Use::none;
  const bool shares_group = use == Use::same_index && own.use == use && own.root == root;
  own.use = first || shares_group ? use : std::max({own.use, use, Use::repeated});
  own.user = sole;
  own.root = root;
}

void Groups::choose_anchor(const Node& node) {
  const Fusion op_class = node.op.info().fusion;
  if (op_class != Fusion::product && op_class != Fusion::reduction) return;
  Facts& root = facts(facts(node.result()).root);
  // The later anchor takes the group, so the earlier one's result is there to be read.
  if (root.anchor != nullptr) {
    Facts& earlier = facts(root.anchor->result());
    earlier.stored = true;
    earlier.anchor = root.anchor;
  }
  root.anchor = &node;
  root.stored = true;
}

void Groups::choose_assembly(const Node& node) {
  const std::optional<Pieces> pieces = pieces_of(node);
  if (!pieces) return;
  Facts& own = facts(node.result());
  Facts& root = facts(own.root);
  // When kernels of their own make all pieces, writing them in place is free.
  const bool written_in_place =
      std::all_of(pieces->begin(), pieces->end(), [&](const Piece& piece) {
        const Facts& source = facts(piece.source);
        return piece.whole && source.stored && source.stage == own.stage &&
               !only_moves(*piece.source.node()) && !has_kernel_of_its_own(*piece.source.node());
      });
  const bool staged = is_staged(own.root, node);
  if (own.stored || written_in_place || pieces->size() > most_pieces_read ||
      root.anchor != nullptr || root.assembly != nullptr ||
      (own.root == node.result() && !staged)) {
    own.stored = true;
    return;
  }
  root.assembly = &node;
  root.stored = root.stored || !staged;
}

// Whether the root's one user is a product that can copy its channels piece by piece.
bool Groups::is_staged(Value root, const Node& assembly) {
  const Node* user = facts(root).user;
  const auto* concatenate = assembly.op.as<Concatenate>();
  if (user == nullptr || user->op.info().fusion != Fusion::product || user->operands[0] != root ||
      concatenate == nullptr || concatenate->known_axis(root.rank()) != root.rank() - 1)
    return false;
  const auto* conv = user->op.as<Conv2d>();
  return choices_.of(*user).can_stage() && (conv == nullptr || conv->groups == 1);
}

void Groups::choose_hosts(const Node& node) {
  // An array makes room for a piece only when its turn has come.
  if (node.results.size() != 1 || arrays_.of(node.result()) != nullptr) return;
  const Facts& own = facts(node.result());
  const auto offer = [&](Value value) {
    Facts& guest = facts(value);
    // In an earlier stage, the host's size is not known yet.
    if (guest.placed || guest.stage != own.stage) return;
    guest.placed = true;
    guest.host = &node;
  };
  if (const std::optional<Pieces> pieces = pieces_of(node)) {
    for (const Piece& piece : *pieces) {
      if (own.stored && piece.whole) offer(piece.source);
    }
  } else if (const auto* transpose = node.op.as<Transpose>()) {
    const bool keeps_rows =
        transpose->axes.empty() || transpose->axes.back() == node.result().rank() - 1;
    if (keeps_rows && (own.stored || own.host != nullptr)) offer(node.operands[0]);
  } else if (node.op.as<Reshape>() != nullptr && own.placed) {
    offer(node.operands[0]);
  }
}

}  // namespace tirc::lowering
