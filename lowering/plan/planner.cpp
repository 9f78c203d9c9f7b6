// Gives values their memory and their kernels. Blocks and symbols are in control.cpp.
#include "lowering/plan/planner.h"

#include <algorithm>

#include "ir/dim_node.h"
#include "ir/ops/axes.h"
#include "ir/ops/movement.h"
#include "ir/passes/exactness.h"
#include "ir/walk.h"
#include "lowering/plan/nests.h"
#include "lowering/plan/products/product.h"

namespace tirc::lowering {
namespace {

constexpr size_t most_names = 4;

bool is_concatenate(const Node* node) { return node->op.as<Concatenate>() != nullptr; }

// The ops that say most about a kernel: those that compute, if it has any.
std::string name_of(const std::vector<const Node*>& nodes) {
  const bool computes =
      std::any_of(nodes.begin(), nodes.end(), [](const Node* node) { return !only_moves(*node); });
  std::vector<std::string_view> names;
  for (const Node* node : nodes) {
    const std::string_view name = node->op.name();
    if (is_concatenate(node) || (computes && only_moves(*node)) ||
        std::find(names.begin(), names.end(), name) != names.end())
      continue;
    const Fusion op_class = node->op.info().fusion;
    const bool leads = op_class != Fusion::elementwise && op_class != Fusion::injective;
    names.insert(leads ? names.begin() : names.end(), name);
  }
  std::string text;
  for (const std::string_view name : std::span(names).first(std::min(names.size(), most_names)))
    text += (text.empty() ? "" : "_") + std::string(name);
  return text.empty() ? "copy" : text;
}

bool only_rearranges(const Node* node) {
  const Op& op = node->op;
  return is_concatenate(node) || op.as<Reshape>() != nullptr || op.as<Transpose>() != nullptr ||
         op.as<Slice>() != nullptr;
}

std::optional<int64_t> line_axis(const Node* anchor) {
  const std::optional<AxisUse> use = anchor != nullptr ? axis_use(*anchor) : std::nullopt;
  return use && use->whole_lines ? std::optional(use->worked[0]) : std::nullopt;
}

Dims shifted(const Dims& index, const Dims& origin) {
  Dims result = index;
  for (size_t axis = 0; axis < index.size(); ++axis) result[axis] = index[axis] + origin[axis];
  return result;
}

}  // namespace

Planner::Planner(const Function& function, const Target& target, const Permissions& permissions,
                 WeightPool& weights)
    : function_(function),
      target_(target),
      estimate_(function),
      exact_(permissions.inexact ? find_exact_values(function)
                                 : std::vector(function.value_count, true)),
      choices_(function, target, permissions, estimate_, exact_),
      arrays_(function),
      groups_(function, choices_, arrays_, exact_),
      samples_(function, target),
      memory_(weights) {}

Program plan(const Function& function, const Target& target, const Permissions& permissions,
             WeightPool& weights) {
  return Planner(function, target, permissions, weights).run();
}

void Planner::plan_node(const Node& node) {
  if (node.op.info().fusion == Fusion::control) return plan_control(node);
  if (node.dynamic) read_attributes(node);
  add_checks(node);
  if (node.results.size() == 1 &&
      (node.result().constant() != nullptr || streamed_.contains(node.result())))
    return;
  const Value value = node.result();
  if (arrays_.of(value) != nullptr) return update_in_place(node);
  const std::optional<Pieces> pieces = pieces_of(node);
  if (node.op.info().fusion == Fusion::external && !pieces) {
    const auto chain = softmax_chains_.find(value);
    if (chain == softmax_chains_.end()) return call_extern(node);
    plan_softmax_chain(*this, chain->second, destination(value));
    for (const Value& result : node.results) settle(result, destination(result));
    return;
  }

  if (std::optional<View> view = derived_view(node)) return settle(value, *view);
  if (!groups_.is_stored(value)) return;
  const View view = destination(value);
  if (pieces) {
    assemble(node, *pieces, view);
  } else {
    compute(value, view);
  }
  settle(value, view);
}

void Planner::settle(Value value, const View& view) {
  memory_.set(value, view);
  if (!samples_.is_separate(value) || view.buffer == scratch_buffer) return;
  Buffer& buffer = memory_.buffers()[view.buffer];
  buffer.scatters_samples = buffer.scatters_samples || !samples_.has_slices(view, buffer);
}

bool Planner::separates_samples(const Label& label, const View& written) {
  const auto is_separate = [&](const Node* node) { return samples_.is_separate(node->result()); };
  return !label.nodes.empty() && std::all_of(label.nodes.begin(), label.nodes.end(), is_separate) &&
         samples_.has_slices(written, memory_.buffers()[written.buffer]);
}

// A value that is its operand's memory, seen otherwise.
std::optional<View> Planner::derived_view(const Node& node) {
  const Op& op = node.op;
  if (arrays_.is_snapshot(node.result())) return std::nullopt;
  if (is_concatenate(&node) || (!only_rearranges(&node) && op.as<BroadcastTo>() == nullptr))
    return std::nullopt;
  const Value x = node.operands[0];
  const View* source = memory_.find(x);
  if (source == nullptr) return std::nullopt;
  const Dims& shape = node.result().shape();
  if (op.as<Reshape>() != nullptr) {
    if (std::optional<View> view = source->reshaped(x.shape(), shape)) return view;
    const View copy = destination(node.result());
    const std::optional<View> in_place = copy.reshaped(shape, x.shape());
    if (!in_place) return dense(x).reshaped(x.shape(), shape);
    compute(x, *in_place);
    return copy;
  }
  // The other three are linear in the index, so one element's formula tells their strides.
  Draft draft = new_draft();
  Dims index;
  for (size_t axis = 0; axis < shape.size(); ++axis) index.push_back(draft.new_symbol());
  draft.override(x, [&](const Dims& at) { return expr::load(source->at(at)); });
  const Dim offset = injective_element(draft, node, index)->dims[0];
  View view{source->dtype, source->buffer};
  DimMap at_origin;
  for (const Dim& symbol : index) {
    view.strides.push_back(stride_of(offset, symbol).value_or(0));
    at_origin[symbol] = 0;
  }
  view.offset = substitute(offset, at_origin);
  return view;
}

View Planner::new_temporary(const TensorType& type) {
  return memory_.add(target_.apart ? Buffer::single : Buffer::arena, type);
}

// Where a value is to be written: inside its host's result if that can be, or in a new buffer.
View Planner::destination(Value value) {
  if (const auto found = destinations_.find(value); found != destinations_.end())
    return found->second;
  std::optional<View> view;
  if (const Node* host = groups_.host(value)) {
    const View outer = destination(host->result());
    if (const auto* transpose = host->op.as<Transpose>()) {
      view = outer;
      for (size_t axis = 0; axis < outer.strides.size(); ++axis)
        view->strides[transpose->axes[axis]] = outer.strides[axis];
    } else if (const std::optional<Pieces> pieces = pieces_of(*host)) {
      const auto is_value = [&](const Piece& piece) {
        return piece.whole && piece.source == value;
      };
      view = outer.from(std::find_if(pieces->begin(), pieces->end(), is_value)->origin);
    } else {
      view = outer.reshaped(host->result().shape(), value.shape());
    }
  }
  return destinations_[value] = view ? *view : new_temporary(padded_type(value));
}

// A product reads any pitch, and walks down many rows at once.
TensorType Planner::padded_type(Value value) const {
  TensorType type = value.type();
  const Node* user = groups_.sole_user(value);
  if (user != nullptr && user->op.info().fusion == Fusion::product && user->operands[0] == value &&
      groups_.anchor(value) != nullptr)
    type.shape.back() = spread_pitch(type.shape.back(), type.dtype);
  return type;
}

View Planner::dense(Value value) {
  const View* known = memory_.find(value);
  if (known != nullptr && known->is_dense(value.shape())) return *known;
  View view = new_temporary(value.type());
  compute(value, view);
  settle(value, view);
  return view;
}

void Planner::compute(Value value, const View& view) {
  const View* known = memory_.find(value);
  if (known != nullptr && known->same_elements(view, value.shape())) return;
  if (const auto chain = chains_.find(value); known == nullptr && chain != chains_.end())
    return plan_chain(*this, chain->second, view);
  if (const auto chain = softmax_chains_.find(value);
      known == nullptr && chain != softmax_chains_.end())
    return plan_softmax_chain(*this, chain->second, view);
  const Node* anchor = known == nullptr ? groups_.anchor(value) : nullptr;
  if (anchor != nullptr && anchor->op.info().fusion == Fusion::product &&
      choices_.of(*anchor).algorithm != Algorithm::loops)
    return plan_product(*this, value, view);

  Draft draft = new_draft();
  if (known != nullptr && value.node() != nullptr && only_rearranges(value.node()))
    draft.note_node(*value.node());
  Nests nests;
  draft.for_each_box(value, [&](const Dims& origin, const Dims& shape) {
    const auto store_at = [&](const Dims& within) -> Store {
      const Dims index = shifted(within, origin);
      return {view.at(index), draft.element(value, index)};
    };
    nests.push_back(make_nest(draft, shape, store_at, line_axis(anchor)));
  });
  launch_loops(draft, std::move(nests), line_axis(anchor).has_value(), view, value.type());
}

void Planner::launch_loops(Draft& draft, Nests nests, bool whole_lines, const View& view,
                           const TensorType& type) {
  const Label& label = draft.label();
  const auto concatenated = [&](BufferId buffer) { return memory_.buffers()[buffer].concatenated; };
  const bool moves_concatenation =
      std::all_of(label.nodes.begin(), label.nodes.end(), only_rearranges) &&
      (std::any_of(label.nodes.begin(), label.nodes.end(), is_concatenate) ||
       std::ranges::any_of(draft.reads(), concatenated) || concatenated(view.buffer));
  if (moves_concatenation) memory_.buffers()[view.buffer].concatenated = true;
  std::string name = (moves_concatenation ? "concat_" : "") + name_of(label.nodes);
  launch(draft, make_loop_kernel(draft, std::move(nests), whole_lines, estimate_), std::move(name),
         view, type);
}

Launch& Planner::launch(Draft& draft, Kernel kernel, std::string name, const View& view,
                        const TensorType& type) {
  Label label = std::move(draft.label());
  std::sort(label.nodes.begin(), label.nodes.end(),
            [](const Node* a, const Node* b) { return a->result().id() < b->result().id(); });
  label.name = std::move(name);
  label.bytes = label.bytes + size_bytes(type);
  kernel.scratch = draft.scratch();
  Access access{draft.reads(), {view.buffer}, separates_samples(label, view)};
  append(Launch{std::move(label), std::move(access), std::move(kernel)});
  return std::get<Launch>(steps_.back().action);
}

void Planner::assemble(const Node& node, const Pieces& pieces, const View& view) {
  const Value result = node.result();
  if (is_concatenate(&node)) memory_.buffers()[view.buffer].concatenated = true;
  std::vector<bool> in_place;
  Pieces absent;
  bool all_dense = view.is_dense(result.shape());
  for (const Piece& piece : pieces) {
    const View box = view.from(piece.origin);
    const View* source = memory_.find(piece.source);
    if (piece.whole && source == nullptr) compute(piece.source, box);
    in_place.push_back(piece.whole &&
                       (source == nullptr || source->same_elements(box, piece.shape)));
    if (in_place.back()) continue;
    absent.push_back(piece);
    all_dense = all_dense && piece.whole && source->is_dense(piece.source.shape());
  }
  if (absent.empty()) return;
  if (all_dense && node.op.info().fusion == Fusion::external) return call_extern(node, in_place);
  copy_pieces(node, absent, view);
}

void Planner::copy_pieces(const Node& node, const Pieces& pieces, const View& view) {
  Draft draft = new_draft();
  draft.note_node(node);
  Nests nests;
  Dim count = 0;
  for (const Piece& piece : pieces) {
    count = count + product(piece.shape);
    nests.push_back(make_nest(draft, piece.shape, [&](const Dims& within) -> Store {
      const Dims index = shifted(within, piece.origin);
      return {view.at(index), draft.element(piece.source, piece.source_index(index))};
    }));
  }
  launch_loops(draft, std::move(nests), false, view, {view.dtype, {count}});
}

void Planner::call_extern(const Node& node, const std::vector<bool>& in_place) {
  ExternCall call{{.name = std::string(node.op.name()), .nodes = {&node}}, {}, node.op};
  Dims bytes;
  const auto argument = [&](Value value, const View& view, std::vector<BufferId>& buffers) {
    buffers.push_back(view.buffer);
    bytes.push_back(size_bytes(value.type()));
    return ExternCall::Argument{value.type(), view.at({})};
  };
  const Values operands = own_operands(node);
  for (size_t i = 0; i < operands.size(); ++i) {
    call.operands.push_back(i < in_place.size() && in_place[i]
                                ? ExternCall::Argument{operands[i].type()}
                                : argument(operands[i], dense(operands[i]), call.access.reads));
  }
  for (const Value& result : node.results) {
    View view = destination(result);
    if (!view.is_dense(result.shape())) view = new_temporary(result.type());
    call.results.push_back(argument(result, view, call.access.writes));
    call.access.separates_samples = separates_samples(call.label, view);
    settle(result, view);
  }
  call.label.bytes = sum(bytes);
  append(std::move(call));
}

}  // namespace tirc::lowering
