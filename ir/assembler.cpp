#include "ir/assembler.h"

#include <algorithm>
#include <charconv>

#include "ir/error.h"
#include "ir/ops/control.h"
#include "ir/verify.h"
#include "ir/walk.h"

namespace tirc {
namespace {

constexpr size_t max_nodes = 2'000'000;

void check_present(const Values& values) {
  if (std::find(values.begin(), values.end(), Value()) != values.end()) {
    throw std::logic_error("a null Value was given to the builder");
  }
}

}  // namespace

Assembler::Assembler() : storage_(std::make_shared<Storage>()), open_(1) {}

Dim Assembler::fresh_size() { return Dim::symbol(fmt::format("_{}", symbol_count++)); }
Dim Assembler::fresh_integer() { return Dim::symbol(fmt::format("${}", symbol_count++)); }

void Assembler::reserve(Dim symbol) {
  const std::string& name = symbol.name();
  if (!name.starts_with('_') && !name.starts_with('$')) return;
  uint32_t number = 0;
  std::from_chars(name.data() + 1, name.data() + name.size(), number);
  symbol_count = std::max(symbol_count, int64_t{number} + 1);
}

Value Assembler::param(std::string name, TensorType type) {
  verify_param(name, type);
  if (!param_names_.insert(name).second)
    throw invalid("two inputs are named '{}'. Give each a name of its own", name);
  for (Dim dim : type.shape) {
    if (!dim.is_constant()) reserve(dim);
  }
  ValueData& value = new_value(std::move(type), nullptr);
  value.name = std::move(name);
  return open_.front().block.params.emplace_back(&value);
}

Values Assembler::call(const Op& op, Values operands, bool dynamic, Dims binds) {
  check_present(operands);
  Node node{
      .op = op, .dynamic = dynamic, .operands = std::move(operands), .binds = std::move(binds)};
  verify_structure(node, {});
  Inference inference(types_of(own_operands(node)));
  const Types results = op.infer(inference);
  node.guards = inference.take_guards();
  return append(std::move(node), results);
}

Dims Assembler::read(Value integers, Dims& binds) {
  check_present({integers});
  Dims dims(readable_count(integers.type()));
  for (size_t i = 0; i < dims.size(); ++i) {
    if (integers.constant()) {
      dims[i] = integers.constant()->int_at(i);
    } else if (integers.contents() && (*integers.contents())[i]) {
      dims[i] = *(*integers.contents())[i];
    } else {
      dims[i] = binds.emplace_back(fresh_integer());
    }
  }
  return dims;
}

Block Assembler::region(const Types& params, const Builder::Body& body) {
  Values values;
  for (const TensorType& type : params) values.emplace_back(&new_value(type, nullptr));
  const Origin outer = origin;
  open_.push_back({{.params = values}, block_count_++});
  const auto close = [&] {
    Block block = std::move(open_.back().block);
    open_.pop_back();
    origin = outer;
    return block;
  };
  Values results;
  try {
    results = body(values);
    check_present(results);
  } catch (...) {
    close();
    throw;
  }
  Block block = close();
  block.results = std::move(results);
  return block;
}

Values Assembler::control(const Op& op, Values operands, std::vector<Block> regions,
                          const Types& results, Dims binds) {
  check_present(operands);
  Node node{.op = op,
            .operands = std::move(operands),
            .regions = std::move(regions),
            .binds = std::move(binds)};
  verify_structure(node, results);
  return append(std::move(node), results);
}

Values Assembler::branch(Value condition, Block then, Block otherwise) {
  Types results = types_of(then.results);
  const Types others = types_of(otherwise.results);
  match_binds({}, results, others);
  Dims binds;
  std::vector<std::pair<Dim, Dim>> choices;  // Equal choices share a symbol, so they stay equal.
  for (size_t i = 0; i < results.size(); ++i) {
    for (int64_t axis = 0; axis < results[i].rank(); ++axis) {
      const std::pair choice{results[i].shape[axis], others[i].shape[axis]};
      if (choice.first == choice.second) continue;
      const size_t index = std::find(choices.begin(), choices.end(), choice) - choices.begin();
      if (index == choices.size()) {
        choices.push_back(choice);
        binds.push_back(fresh_size());
      }
      results[i].shape[axis] = binds[index];
    }
  }
  return control(If{}, {condition}, {std::move(then), std::move(otherwise)}, results, binds);
}

bool Assembler::is_open(int64_t block_id) const {
  return std::any_of(open_.begin(), open_.end(),
                     [&](const OpenBlock& open) { return open.id == block_id; });
}

Function Assembler::finish(Values results, std::vector<Output> outputs) {
  check_present(results);
  if (results.size() != outputs.size()) {
    throw invalid("expected a name for each of {} results, got {}", results.size(), outputs.size());
  }
  Function function{open_.front().block, std::move(outputs), std::ssize(storage_->values),
                    symbol_count, storage_};
  function.body.results = std::move(results);
  return function;
}

ValueData& Assembler::new_value(TensorType type, const Node* node) {
  if (type.rank() > max_rank)
    throw invalid("a rank of {} is above the limit of {}", type.rank(), max_rank);
  if (std::ranges::any_of(type.shape,
                          [](Dim size) { return size.is_constant() && size.value() < 0; }))
    throw invalid("the type {} has a negative size", to_string(type));
  const int64_t id = std::ssize(storage_->values);
  return storage_->values.emplace_back(ValueData{.type = std::move(type), .node = node, .id = id});
}

Values Assembler::append(Node node, const Types& results) {
  if (storage_->nodes.size() == max_nodes)
    throw invalid("the model has over the limit of {} ops. Export it in parts", max_nodes);
  Node& stored = storage_->nodes.emplace_back(std::move(node));
  stored.origin = origin;
  std::vector<ValueData*> values;
  for (const TensorType& type : results) {
    stored.results.emplace_back(values.emplace_back(&new_value(type, &stored)));
  }
  tracker_.track(stored, values);
  open_.back().block.nodes.push_back(&stored);
  return stored.results;
}

}  // namespace tirc
