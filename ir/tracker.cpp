#include "ir/tracker.h"

#include <algorithm>
#include <numeric>

#include "ir/error.h"
#include "ir/interpreter.h"
#include "ir/number_algebra.h"
#include "ir/ops/control.h"
#include "ir/ops/creation.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/gather.h"
#include "ir/ops/movement.h"
#include "ir/ops/reduction.h"
#include "ir/walk.h"

namespace tirc {
namespace {

using Element = Tracker::Element;
using Elements = Tracker::Elements;

// Every pass builds anew, so work on larger constants is left to fold-constants, which keeps it.
constexpr int64_t max_evaluated_elements = 4096;

std::optional<int64_t> small_count(const TensorType& type) {
  int64_t count = 1;
  for (Dim dim : type.shape) {
    if (!dim.is_constant()) return std::nullopt;
    count = std::min(count * std::min(dim.value(), Dim::max_size), max_tracked_elements + 1);
  }
  return count <= max_tracked_elements ? std::optional(count) : std::nullopt;
}

bool is_small(Value value) { return small_count(value.type()).has_value(); }

Elements wholes(const Dims& dims) {
  Elements elements;
  for (Dim dim : dims) elements.push_back(Tracker::Number{dim});
  return elements;
}

// In `value`'s shape, the integers from `first` on.
Tensor positions(Value value, int64_t first = 0) {
  Tensor tensor(DType::i64, *to_ints(value.shape()));
  std::iota(tensor.data<int64_t>(), tensor.data<int64_t>() + tensor.element_count(), first);
  return tensor;
}

Tensor broadcast_positions(Value from, Value to) {
  if (from.shape() == to.shape()) return positions(from);
  return evaluate(BroadcastTo{to.shape()}, {positions(from)})[0];
}

bool gathers(const Op& op) { return op.as<Take>() || op.as<TakeAlongAxis>() || op.as<GatherNd>(); }

bool moves(const Op& op) {
  return gathers(op) || op.as<Reshape>() || op.as<Transpose>() || op.as<BroadcastTo>() ||
         op.as<Slice>() || op.as<Concatenate>() || op.as<Tile>() || op.as<Pad>() || op.as<Full>();
}

// Runs the op on positions in a table of its operands' elements.
Elements follow_movement(const Op& op, const Values& operands, const std::vector<Elements>& known) {
  Elements table;
  Tensors inputs;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (i == 1 && gathers(op)) {
      if (!operands[i].constant()) return {};
      inputs.push_back(*operands[i].constant());
      continue;
    }
    inputs.push_back(positions(operands[i], std::ssize(table)));
    table.insert(table.end(), known[i].begin(), known[i].end());
  }
  const Tensor moved = evaluate(op, inputs)[0];
  Elements elements;
  for (int64_t i = 0; i < moved.element_count(); ++i) elements.push_back(table.at(moved.int_at(i)));
  return elements;
}

Elements follow_elementwise(const Node& node, const std::vector<Elements>& known) {
  Tensors sources;
  for (Value operand : node.operands)
    sources.push_back(broadcast_positions(operand, node.result()));
  Elements elements;
  for (int64_t i = 0; i < sources[0].element_count(); ++i) {
    Elements arguments;
    for (size_t k = 0; k < known.size(); ++k) arguments.push_back(known[k][sources[k].int_at(i)]);
    elements.push_back(apply(node.op, node.operands.back().dtype(), arguments));
  }
  return elements;
}

Elements follow_reduce(const Node& node, Reduce::Kind kind, const Elements& known) {
  const DType dtype = node.result().dtype();
  if (kind == Reduce::mean || known.empty()) return {};
  if (dtype == DType::boolean && kind != Reduce::max && kind != Reduce::min) return {};
  const Op combine = Binary{kind == Reduce::sum       ? Binary::add
                            : kind == Reduce::product ? Binary::multiply
                            : kind == Reduce::max     ? Binary::maximum
                                                      : Binary::minimum};
  const Tensor targets = broadcast_positions(node.result(), node.operands[0]);
  Elements elements;
  for (size_t i = 0; i < known.size(); ++i) {
    const size_t target = targets.int_at(i);
    if (target == elements.size()) {
      elements.push_back(known[i]);
    } else {
      elements[target] = apply(combine, dtype, {elements[target], known[i]});
    }
  }
  return elements;
}

Elements follow_arange(Value result, const Element& start, const Element& step) {
  Elements elements;
  for (int64_t i = 0; i < result.dim(0).value(); ++i) {
    const Element offset = apply(Binary{Binary::multiply}, result.dtype(), {step, {{Dim(i)}}});
    elements.push_back(apply(Binary{Binary::add}, result.dtype(), {start, offset}));
  }
  return elements;
}

std::optional<Tensors> evaluate_constants(const Node& node, const Values& operands) {
  Tensors inputs;
  for (Value operand : operands) {
    const Tensor* constant = operand.constant();
    if (!constant || constant->element_count() > max_evaluated_elements) return std::nullopt;
    inputs.push_back(*constant);
  }
  if (!has_constant_attrs(node.op)) return std::nullopt;
  return evaluate(node.op, inputs);
}

void set_constant(ValueData& value, Tensor tensor) {
  if (!is_float(tensor.dtype()) && tensor.element_count() <= max_tracked_elements) {
    value.contents.emplace();
    for (int64_t i = 0; i < tensor.element_count(); ++i) {
      value.contents->emplace_back(tensor.int_at(i));
    }
  }
  value.constant = std::move(tensor);
}

// What both branches agree on.
Elements common_contents(const Node& node, size_t result) {
  const Contents* a = node.regions[0].results[result].contents();
  const Contents* b = node.regions[1].results[result].contents();
  if (!a || !b || !is_small(node.results[result])) return {};
  Elements elements(a->size());
  for (size_t i = 0; i < a->size(); ++i) {
    if ((*a)[i] && (*a)[i] == (*b)[i]) elements[i] = {*(*a)[i]};
  }
  return elements;
}

}  // namespace

void Tracker::track(const Node& node, std::span<ValueData* const> results) {
  if (const auto* constant = node.as<Constant>()) return set_constant(*results[0], constant->value);
  if (node.as<If>()) {
    for (size_t i = 0; i < results.size(); ++i) record(*results[i], common_contents(node, i));
  }
  if (node.op.info().random || node.op.info().fusion == Fusion::control) return;
  if (!std::all_of(node.results.begin(), node.results.end(), is_small)) return;
  const Values operands = own_operands(node);
  try {
    if (std::optional<Tensors> tensors = evaluate_constants(node, operands)) {
      for (size_t i = 0; i < results.size(); ++i) set_constant(*results[i], (*tensors)[i]);
    } else if (results.size() == 1) {
      record(*results[0], follow(node, operands));
    }
  } catch (const Error&) {
    // A fault or an overflow belongs to the run, which may never reach this node.
  }
}

Elements Tracker::elements_of(Value value) const {
  if (const auto found = floats_.find(value); found != floats_.end()) return found->second;
  Elements elements(*small_count(value.type()));
  for (size_t i = 0; i < elements.size(); ++i) {
    if (value.constant()) {
      elements[i] = number_of(*value.constant(), i);
    } else if (value.contents() && (*value.contents())[i]) {
      elements[i] = Number{*(*value.contents())[i]};
    }
  }
  return elements;
}

// Empty when nothing is known.
Elements Tracker::follow(const Node& node, const Values& operands) const {
  if (node.op.as<ShapeOf>()) return wholes(operands[0].shape());
  if (const auto* from_dims = node.op.as<FromDims>()) return wholes(from_dims->values);
  const auto is_known = [&](Value v) {
    return v.constant() || v.contents() || floats_.contains(v);
  };
  if (!std::all_of(operands.begin(), operands.end(), is_small) ||
      std::none_of(operands.begin(), operands.end(), is_known) || !has_constant_attrs(node.op)) {
    return {};
  }
  std::vector<Elements> known;
  for (Value operand : operands) known.push_back(elements_of(operand));
  if (moves(node.op)) return follow_movement(node.op, operands, known);
  if (node.op.info().fusion == Fusion::elementwise) return follow_elementwise(node, known);
  if (const auto* reduce = node.op.as<Reduce>()) return follow_reduce(node, reduce->kind, known[0]);
  if (node.op.as<Arange>()) return follow_arange(node.result(), known[0][0], known[1][0]);
  return {};
}

void Tracker::record(ValueData& value, Elements elements) {
  const DType dtype = value.type.dtype;
  for (Element& element : elements) {
    if (element && !fits(*element, dtype)) element.reset();
  }
  const auto is_known = [](const Element& element) { return element.has_value(); };
  const bool is_empty = small_count(value.type) == 0;
  if (!is_empty && std::none_of(elements.begin(), elements.end(), is_known)) return;
  if (is_float(dtype)) {
    floats_.emplace(Value(&value), std::move(elements));
    return;
  }
  value.contents.emplace();
  for (const Element& element : elements) {
    value.contents->push_back(element ? std::optional(element->value) : std::nullopt);
  }
  if (const std::optional<Ints> ints = Value(&value).known_ints()) {
    value.constant = Tensor::of_ints(dtype, *to_ints(value.type.shape), *ints);
  }
}

}  // namespace tirc
