#include "lowering/plan/draft.h"

#include <algorithm>

#include "lowering/plan/inlining.h"

namespace tirc::lowering {
namespace {

Dim step_along(Dim size) { return if_equal(size, 1, 0, 1); }

Expr elementwise_element(Draft& draft, const Node& node, const Dims& index) {
  std::vector<Expr> x;
  for (const Value& operand : node.operands)
    x.push_back(draft.broadcast_element(operand, index, node.result().shape()));
  if (const auto* op = node.op.as<Unary>()) return expr::unary(op->kind, x[0]);
  if (const auto* op = node.op.as<Binary>()) {
    const Tensor* right = node.operands[1].constant();
    const bool squares = op->kind == Binary::power && is_float(x[0]->dtype) && right != nullptr &&
                         right->element_count() == 1 && right->real_at(0) == 2;
    return squares ? x[0] * x[0] : expr::binary(op->kind, x[0], x[1]);
  }
  if (const auto* op = node.op.as<Cast>()) return expr::cast(op->to, x[0]);
  if (node.op.as<Select>() != nullptr) return expr::select(x[0], x[1], x[2]);
  throw std::logic_error("no lowering for " + std::string(node.op.name()));
}

Expr computed_element(Draft& draft, const Node& node, const Dims& index) {
  switch (node.op.info().fusion) {
    case Fusion::elementwise:
      return elementwise_element(draft, node, index);
    case Fusion::injective:
      return injective_element(draft, node, index);
    default:
      return folded_element(draft, node, index);
  }
}

}  // namespace

Dims broadcast_index(const Dims& index, const Dims& shape, const Dims& operand_shape) {
  const size_t missing = shape.size() - operand_shape.size();
  Dims result;
  for (size_t axis = 0; axis < operand_shape.size(); ++axis) {
    const Dim size = operand_shape[axis];
    Dim position = index[missing + axis];
    if (const Dim whole = shape[missing + axis]; size != whole) {
      // Where `whole` is 1, so is `size`: along a chain of broadcasts, only the last step counts.
      DimMap implied{{step_along(whole), 1}};
      position = substitute(position, implied) * step_along(size);
    }
    result.push_back(position);
  }
  return result;
}

Expr Draft::element(Value value, const Dims& index) {
  for (const Known& known : known_[value]) {
    if (known.index == index) return known.element;
  }
  Expr result;
  if (const auto source = overrides_.find(value); source != overrides_.end()) {
    result = source->second(index);
  } else if (value.constant() != nullptr && value.constant()->element_count() == 1) {
    result = expr::literal(*value.constant());
  } else if (const View* view = read(value)) {
    result = expr::load(view->at(index));
  } else {
    result = computed_element(*this, *value.node(), index);
    if (contracts_ && !is_exact(value) && value.made_by<Binary>() != nullptr)
      result = expr::contracting(result);
    note_node(*value.node());
  }
  known_[value].push_back({index, result});
  return result;
}

Expr Draft::broadcast_element(Value value, const Dims& index, const Dims& shape) {
  return element(value, broadcast_index(index, shape, value.shape()));
}

void Draft::override(Value value, Source source) {
  overrides_[value] = std::move(source);
  known_.clear();
}

void Draft::forget_overrides() {
  overrides_.clear();
  known_.clear();
}

void Draft::for_each_box(Value root, const std::function<void(const Dims&, const Dims&)>& visit) {
  const Node* assembly = groups_.assembly(root);
  if (assembly == nullptr || memory_.find(root) != nullptr) {
    visit(Dims(root.rank(), 0), root.shape());
    return;
  }
  note_node(*assembly);
  const Pieces pieces = pieces_of(*assembly).value_or(Pieces{});
  for (const Piece& piece : pieces) {
    override(assembly->result(), [this, piece](const Dims& index) {
      return element(piece.source, piece.source_index(index));
    });
    visit(piece.origin, piece.shape);
  }
}

const View* Draft::read(Value value) {
  const View* view = memory_.find(value);
  if (view != nullptr && read_.insert(value).second)
    note_read(view->buffer, size_bytes(value.type()));
  return view;
}

void Draft::note_read(BufferId buffer, Dim bytes) {
  if (buffer == scratch_buffer) return;
  reads_.push_back(buffer);
  label_.bytes = label_.bytes + bytes;
}

void Draft::note_node(const Node& node) {
  if (std::find(label_.nodes.begin(), label_.nodes.end(), &node) == label_.nodes.end())
    label_.nodes.push_back(&node);
}

}  // namespace tirc::lowering
