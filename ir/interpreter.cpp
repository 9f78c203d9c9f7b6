#include "ir/interpreter.h"

#include <unordered_set>

#include "ir/error.h"
#include "ir/ops/control.h"
#include "ir/ops/movement.h"
#include "ir/walk.h"

namespace tirc {
namespace {

Types types_of(const Tensors& tensors) {
  Types types;
  for (const Tensor& tensor : tensors) types.push_back(tensor.type());
  return types;
}

// For each node, the block's own values that nothing after it reads.
std::vector<Values> last_uses(const Block& block) {
  std::unordered_set<Value> unseen(block.params.begin(), block.params.end());
  for (const Node* node : block.nodes) unseen.insert(node->results.begin(), node->results.end());
  for (Value result : block.results) unseen.erase(result);
  std::vector<Values> dying(block.nodes.size());
  for (size_t i = block.nodes.size(); i-- > 0;) {
    const auto see = [&](Value value) {
      if (unseen.erase(value) > 0) dying[i].push_back(value);
    };
    for (Value result : block.nodes[i]->results) see(result);
    for_each_use(*block.nodes[i], see);
  }
  return dying;
}

class Interpreter {
 public:
  Interpreter(const Function& function, const Observer& observer)
      : observer_(observer), values_(function.value_count) {}

  void bind_input(Value param, const Tensor& input) {
    bool fits = input.dtype() == param.dtype() && input.rank() == param.rank();
    for (int64_t axis = 0; fits && axis < param.rank(); ++axis) {
      const Dim dim = param.dim(axis);
      const int64_t size = input.shape()[axis];
      if (!dim.is_constant() && !symbols_.contains(dim)) bind(dim, size);
      fits = size <= Dim::max_size && value_of(dim) == size;
    }
    if (fits) return;
    std::string known;
    for (Dim dim : param.shape()) {
      if (!symbols_.contains(dim)) continue;
      known += fmt::format("{} {} = {}", known.empty() ? " with" : ",", dim.name(),
                           value_of(dim).value());
    }
    throw invalid("input '{}': expected {}{}, got {}", param.name(), to_string(param.type()), known,
                  to_string(input.type()));
  }

  Tensors run(const Block& block, Tensors arguments) {
    assign(block.params, std::move(arguments));
    auto [entry, is_new] = last_uses_.try_emplace(&block);
    std::vector<Values>& dying = entry->second;
    if (is_new) dying = last_uses(block);
    for (size_t i = 0; i < block.nodes.size(); ++i) {
      const Node& node = *block.nodes[i];
      Tensors results;
      try {
        results = run(node);
      } catch (const Error& error) {
        throw error.at(to_string(node.origin));
      }
      if (observer_) observer_(node, results);
      assign(node.results, std::move(results));
      for (Value value : dying[i]) values_[value.id()] = {};
    }
    return tensors_of(block.results);
  }

 private:
  void assign(const Values& values, Tensors tensors) {
    for (size_t i = 0; i < values.size(); ++i) values_[values[i].id()] = std::move(tensors[i]);
  }

  Tensors tensors_of(const Values& values) const {
    Tensors tensors;
    for (Value value : values) tensors.push_back(values_[value.id()]);
    return tensors;
  }

  Dim value_of(Dim dim) { return substitute(dim, evaluated_); }

  Dims values_of(Dims dims) {
    for (Dim& dim : dims) dim = value_of(dim);
    return dims;
  }

  void bind(Dim symbol, Dim value) {
    symbols_[symbol] = value;
    // A loop binds its symbols again, which outdates what was computed from them.
    if (evaluated_.emplace(symbol, value).first->second != value) evaluated_ = symbols_;
  }

  void bind_sizes(const Node& node, const Tensors& results) {
    const DimMap sizes = match_binds(node.binds, tirc::types_of(node.results), types_of(results));
    for (const auto& [symbol, size] : sizes) bind(symbol, size);
  }

  void bind_reads(const Node& node) {
    const std::vector<Dims> attrs = read_attrs(node.op);
    for (size_t i = 0; i < attrs.size(); ++i) {
      const Tensor& source = values_[node.operands[node.operands.size() - attrs.size() + i].id()];
      for (size_t k = 0; k < attrs[i].size(); ++k) {
        if (is_bound_by(node.binds, attrs[i][k])) bind(attrs[i][k], source.int_at(k));
      }
    }
  }

  Tensors run_if(const Node& node) {
    const bool condition = values_[node.operands[0].id()].int_at(0) != 0;
    Tensors results = run(node.regions[condition ? 0 : 1], {});
    bind_sizes(node, results);
    return results;
  }

  Tensors run_while(const Node& node) {
    for (Tensors state = tensors_of(node.operands);; state = run(node.regions[0], state)) {
      const bool condition = state[0].int_at(0) != 0;
      state.erase(state.begin());
      bind_sizes(node, state);
      if (!condition) return state;
    }
  }

  Op concrete_op(const Node& node) {
    // A symbol that turns out to be 0 must not start to mean "copy", nor make a -1 ambiguous.
    if (node.op.as<Reshape>()) return Reshape{values_of(node.result().shape())};
    return node.op.with_dims([&](Dim dim) { return value_of(dim); });
  }

  Tensors run(const Node& node) {
    if (node.as<If>()) return run_if(node);
    if (node.as<While>()) return run_while(node);
    if (!node.binds.empty()) bind_reads(node);
    for (const Guard& guard : node.guards) {
      Inference({}).require(value_of(guard.non_negative), guard.message, values_of(guard.values));
    }
    Tensors results = evaluate(concrete_op(node), tensors_of(own_operands(node)));
    for (size_t i = 0; i < results.size(); ++i) {
      const Dims inferred = values_of(node.results[i].shape());
      if (inferred == to_dims(results[i].shape())) continue;
      throw std::logic_error(fmt::format("{} {} was inferred to give {}, which is {}, but gave {}",
                                         to_string(node.origin), node.op.name(),
                                         to_string(node.results[i].shape()), to_string(inferred),
                                         to_string(results[i].shape())));
    }
    return results;
  }

  const Observer& observer_;
  Tensors values_;  // By id.
  DimMap symbols_;
  DimMap evaluated_;  // `symbols_`, and what follows from them.
  std::unordered_map<const Block*, std::vector<Values>> last_uses_;
};

}  // namespace

Tensors interpret(const Function& function, const Tensors& inputs, const Observer& observer) {
  const Values& params = function.body.params;
  if (inputs.size() != params.size()) {
    throw invalid("expected {} inputs, got {}", params.size(), inputs.size());
  }
  Interpreter interpreter(function, observer);
  for (size_t i = 0; i < inputs.size(); ++i) interpreter.bind_input(params[i], inputs[i]);
  return interpreter.run(function.body, inputs);
}

Tensors evaluate(const Op& op, const Tensors& operands) {
  Inference inference(types_of(operands));
  Tensors results;
  for (const TensorType& type : op.infer(inference)) {
    results.emplace_back(type.dtype, to_ints(type.shape).value());
  }
  op.evaluate(operands, results);
  return results;
}

}  // namespace tirc
