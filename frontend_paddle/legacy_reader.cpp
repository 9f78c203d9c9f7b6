// The protobuf programs of Paddle 1 and 2.
#include <algorithm>
#include <array>
#include <limits>
#include <unordered_map>

#include "frontend_paddle/legacy_branches.h"
#include "frontend_paddle/program.h"
#include "frontend_paddle/registry.h"
#include "ir/error.h"
#include "legacy.pb.h"

namespace tirc::paddle {
namespace {

constexpr int dense_tensor_kind = 7;
constexpr int tensor_array_kind = 13;

using Names = google::protobuf::RepeatedPtrField<std::string>;

template <class To, class From>
void append(std::vector<To>& to, const From& from) {
  to.insert(to.end(), from.begin(), from.end());
}

void append_scalar(Argument& argument, const wire::Scalar& scalar) {
  if (scalar.has_real())
    argument.reals.push_back(scalar.real());
  else if (scalar.has_integer() || scalar.has_flag())
    argument.ints.push_back(scalar.has_flag() ? int64_t{scalar.flag()} : scalar.integer());
  else
    append(argument.reals, std::array{scalar.complex().real(), scalar.complex().imaginary()});
}

// Of `legacy_sources`, the first that is not empty takes the parameter's name, and the rest go.
void rename(std::vector<Argument>& arguments, const Signature::Parameter& parameter) {
  std::optional<Argument> winner;
  for (const auto source : parameter.legacy_sources) {
    const auto found = std::find_if(arguments.begin(), arguments.end(), [&](const Argument& each) {
      return each.name.empty() && each.spelling == source;
    });
    if (found == arguments.end()) continue;
    if (!winner || winner->empty()) winner = std::move(*found);
    arguments.erase(found);
  }
  if (!winner) return;
  winner->name = parameter.name;
  arguments.push_back(std::move(*winner));
}

int64_t column_of(const wire::Op& op) {
  for (const auto& attribute : op.attributes())
    if (attribute.name() == "col") return attribute.integer();
  throw invalid("a {} op has no 'col'", op.type());
}

class Reader {
 public:
  explicit Reader(const wire::Program& source)
      : source_(source), block_seen_(source.blocks_size()) {}

  Program read() {
    program_.legacy = true;
    program_.body = read_block(0);
    for (const auto& [column, var] : inputs_) program_.inputs.push_back(var);
    for (const auto& [column, var] : outputs_)
      program_.outputs.push_back({program_.variables[var].name, var});
    return std::move(program_);
  }

 private:
  Operations read_block(int64_t index) {
    if (index < 0 || index >= source_.blocks_size() || block_seen_[index])
      throw invalid("block {} is missing or used twice", index);
    if (std::ssize(scopes_) > max_block_depth)
      throw invalid("its blocks nest over the limit of {} deep", max_block_depth);
    block_seen_[index] = true;
    const wire::Block& block = source_.blocks(static_cast<int>(index));
    scopes_.emplace_back();
    for (const auto& variable : block.variables()) declare(variable);
    Operations operations;
    for (int i = 0; i < block.ops_size(); ++i) read_op(block.ops(i), i, operations);
    scopes_.pop_back();
    return pair_branches(std::move(operations));
  }

  void declare(const wire::Variable& variable) {
    const bool is_outermost = scopes_.size() == 1;
    // A persistable variable lives in the outermost scope, whichever blocks declare it.
    if (variable.persistable() && scopes_.front().contains(variable.name())) return;
    const auto& dense = variable.type().dense();
    const bool is_dense = variable.type().kind() == dense_tensor_kind;
    scopes_.back()[variable.name()] = program_.variables.size();
    program_.variables.push_back({
        .name = variable.name(),
        .dtype = is_dense ? dtype_from_number(dense.tensor().dtype()) : std::nullopt,
        .shape = open_shape({dense.tensor().dims().begin(), dense.tensor().dims().end()}),
        .stored = is_dense && is_outermost && variable.persistable(),
        .is_array = variable.type().kind() == tensor_array_kind,
        .lod_level = dense.lod_level(),
    });
  }

  Var find(const std::string& name) {
    for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope)
      if (const auto found = scope->find(name); found != scope->end()) return found->second;
    // Pruning can drop the declaration of a result that nothing reads.
    program_.variables.push_back({.name = name});
    return scopes_.front()[name] = program_.variables.size() - 1;
  }

  Vars find(const Names& names) {
    Vars vars;
    for (const std::string& name : names)
      if (name != "@EMPTY@") vars.push_back(find(name));
    return vars;
  }

  Var only_variable(const google::protobuf::RepeatedPtrField<wire::Slot>& slots) {
    if (slots.size() != 1 || slots[0].variables_size() != 1)
      throw invalid("a feed or fetch op does not name one variable");
    return find(slots[0].variables(0));
  }

  void read_op(const wire::Op& op, int64_t index, Operations& operations) {
    if (++operation_count_ > max_operations)
      throw invalid("it has over the limit of {} ops", max_operations);
    ++program_.op_counts[op.type()];
    if (op.type() == "feed")
      inputs_[column_of(op)] = only_variable(op.outputs());
    else if (op.type() == "fetch")
      outputs_[column_of(op)] = only_variable(op.inputs());
    else
      operations.push_back(read_operation(op, index));
  }

  Operation read_operation(const wire::Op& op, int64_t index) {
    Operation operation{op.type(), find_legacy_converter(op.type()), index};
    for (const auto& slot : op.inputs())
      operation.arguments.push_back({.spelling = slot.name(), .vars = find(slot.variables())});
    for (const auto& attribute : op.attributes()) {
      if (attribute.has_block())
        operation.blocks.push_back(read_block(attribute.block()));
      else if (attribute.blocks_size() > 0)  // Any others compute gradients.
        operation.blocks.push_back(read_block(attribute.blocks(0)));
      else if (attribute.name() != "op_callstack")
        operation.arguments.push_back(read_attribute(attribute));
    }
    static const Signature unknown;
    const Signature& signature = operation.converter ? signature_of(*operation.converter) : unknown;
    for (const auto& parameter : signature.parameters) rename(operation.arguments, parameter);
    for (Argument& argument : operation.arguments)
      if (argument.name.empty()) argument.name = argument.spelling;
    operation.results = read_results(op, signature.legacy_results);
    return operation;
  }

  // The slots of `order` come first.
  std::vector<Vars> read_results(const wire::Op& op, const std::vector<std::string_view>& order) {
    std::vector<Vars> results(order.size());
    for (const auto& slot : op.outputs()) {
      const auto place = std::find(order.begin(), order.end(), slot.name());
      (place == order.end() ? results.emplace_back() : results[place - order.begin()]) =
          find(slot.variables());
    }
    return results;
  }

  Argument read_attribute(const wire::Attribute& from) {
    Argument to{.spelling = from.name(), .vars = find(from.variables()), .text = from.text()};
    if (from.has_variable()) to.vars.push_back(find(from.variable()));
    if (from.has_integer()) to.ints.push_back(from.integer());
    if (from.has_wide_integer()) to.ints.push_back(from.wide_integer());
    if (from.has_flag()) to.ints.push_back(int64_t{from.flag()});
    if (from.has_real()) to.reals.push_back(from.real());
    if (from.has_wide_real()) to.reals.push_back(from.wide_real());
    if (from.has_scalar()) append_scalar(to, from.scalar());
    append(to.ints, from.integers());
    append(to.ints, from.wide_integers());
    append(to.ints, from.flags());
    append(to.reals, from.reals());
    append(to.reals, from.wide_reals());
    for (const auto& scalar : from.scalars()) append_scalar(to, scalar);
    for (const std::string& text : from.texts()) to.text += (to.text.empty() ? "" : " ") + text;
    return to;
  }

  const wire::Program& source_;
  Program program_;
  std::vector<bool> block_seen_;
  std::vector<std::unordered_map<std::string, Var>> scopes_;
  std::map<int64_t, Var> inputs_;  // By column.
  std::map<int64_t, Var> outputs_;
  int64_t operation_count_ = 0;
};

}  // namespace

Program read_legacy_program(std::string_view bytes) {
  google::protobuf::Arena arena;
  auto* source = google::protobuf::Arena::CreateMessage<wire::Program>(&arena);
  if (!source->ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) ||
      source->blocks().empty())
    throw invalid("it is cut short, damaged or no Paddle program");
  return Reader(*source).read();
}

}  // namespace tirc::paddle
