// The JSON programs of Paddle 3. Their SSA values become variables: a vector is a list of them, an
// in-place op writes its operand's, and a block's arguments and yields become copies.
#include <simdjson.h>

#include <limits>
#include <unordered_map>

#include "frontend_paddle/program.h"
#include "frontend_paddle/registry.h"
#include "ir/error.h"

namespace tirc::paddle {
namespace {

using Json = simdjson::dom::element;
using JsonList = simdjson::dom::array;

std::string_view tag(Json object) { return object["#"].get_string(); }

// "1.conv2d" is conv2d of dialect 1.
std::string_view without_dialect(std::string_view name) { return name.substr(name.find('.') + 1); }

std::optional<Json> field(Json object, std::string_view key) {
  Json value;
  return object[key].get(value) == simdjson::SUCCESS ? std::optional(value) : std::nullopt;
}

// A list, an absent one, or a lone object, which is how a parameter's result is written.
std::vector<Json> items(Json object, std::string_view key) {
  const auto value = field(object, key);
  if (!value || value->is_null()) return {};
  if (!value->is_array()) return {*value};
  std::vector<Json> list;
  for (const Json item : JsonList(*value)) list.push_back(item);
  return list;
}

Variable declared_variable(Json type, std::string name) {
  Variable variable{.name = std::move(name)};
  const auto kind = without_dialect(tag(type));
  if (kind != "t_dtensor") return variable;
  const JsonList parts = type["D"];
  const auto dtype = without_dialect(tag(parts.at(0))).substr(std::string_view("t_").size());
  variable.dtype = dtype == "ui8" ? DType::u8 : parse_dtype(dtype);
  Ints sizes;
  for (const Json size : JsonList(parts.at(1))) sizes.push_back(size.get_int64());
  variable.shape = open_shape(sizes);
  return variable;
}

double special_real(std::string_view name) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  return name == "INF"    ? infinity
         : name == "-INF" ? -infinity
                          : std::numeric_limits<double>::quiet_NaN();
}

void append_value(Argument& to, Json value, bool is_real) {
  if (value.is_object()) {
    const auto kind = without_dialect(tag(value));
    if (const auto special = field(value, "VD"))
      to.reals.push_back(special_real(special->get_string()));
    else if (kind == "a_scalar")  // Its dtype's name, then its value.
      append_value(to, value["D"].at(1), false);
    else if (const auto data = field(value, "D"))
      append_value(to, *data, kind == "a_f32" || kind == "a_f64");
  } else if (value.is_array()) {
    for (const Json item : JsonList(value)) append_value(to, item, is_real);
  } else if (value.is_string()) {
    to.text += std::string_view(value);
  } else if (value.is_bool()) {
    to.ints.push_back(bool(value) ? 1 : 0);
  } else if (value.is_int64() && !is_real) {
    to.ints.push_back(value.get_int64());
  } else {
    to.reals.push_back(value.get_double());
  }
}

std::vector<Argument> read_attributes(Json op, std::string_view key) {
  std::vector<Argument> arguments;
  for (const Json attribute : items(op, key)) {
    const std::string name(attribute["N"].get_string().value());
    append_value(arguments.emplace_back(Argument{name, name}), attribute["AT"], false);
  }
  return arguments;
}

Argument attribute(Json op, std::string_view name, std::string_view key = "A") {
  for (Argument& argument : read_attributes(op, key))
    if (argument.name == name) return argument;
  return {};
}

// The first of a parameter's flags says so. Programs saved as not trainable have none.
bool is_persistable(Json parameter, std::string_view name) {
  const std::vector<Json> flags = items(parameter, "OA");
  if (!flags.empty() && flags[0].is_int64()) return int64_t(flags[0]) != 0;
  return !name.ends_with("__non_persistable");
}

// Each version has changed what some ops compute, so a newer one cannot be guessed at.
int64_t known_version(Json root) {
  const auto header = field(root, "base_code");
  const auto stated = header ? field(*header, "version") : std::nullopt;
  const int64_t version = stated ? int64_t(*stated) : 0;
  if (version > version_of_paddle_3_3)
    throw unsupported(
        "its format has version {}, and tirc knows the versions up to {}, which Paddle 3.3 writes. "
        "Export the model with Paddle 3.3 or older, or update tirc.",
        version, version_of_paddle_3_3);
  return version;
}

class Reader {
 public:
  Program read(Json root) {
    program_.version = known_version(root);
    program_.body = read_block(only_block(root["program"]["regions"].at(0)), {}, {}, 0);
    for (auto& [column, output] : outputs_) program_.outputs.push_back(std::move(output));
    return std::move(program_);
  }

 private:
  static Json only_block(Json region) { return region["blocks"].at(0); }

  Var add(Variable variable) {
    program_.variables.push_back(std::move(variable));
    return program_.variables.size() - 1;
  }

  Vars define(int64_t id, Json type) {
    const std::string name = fmt::format("%{}", id);
    Vars vars;
    if (without_dialect(tag(type)) == "t_vec")
      for (const Json element : items(type, "D"))
        vars.push_back(add(declared_variable(element, name)));
    else
      vars.push_back(add(declared_variable(type, name)));
    return values_[id] = vars;
  }

  std::vector<Vars> define_results(Json op) {
    std::vector<Vars> results;
    for (const Json result : items(op, "O")) results.push_back(define(result["%"], result["TT"]));
    return results;
  }

  // Value 0 stands for an absent operand.
  std::vector<Vars> operands_of(Json op) const {
    std::vector<Vars> operands;
    for (const Json operand : items(op, "I")) {
      const int64_t id = operand["%"];
      const auto found = values_.find(id);
      if (id != 0 && found == values_.end()) throw invalid("value %{} is used but never made", id);
      operands.push_back(id == 0 ? Vars{} : found->second);
    }
    return operands;
  }

  static Vars joined(const std::vector<Vars>& lists) {
    Vars all;
    for (const Vars& list : lists) all.insert(all.end(), list.begin(), list.end());
    return all;
  }

  void alias(Json op, size_t result, Vars vars) {
    values_[items(op, "O").at(result)["%"]] = std::move(vars);
  }

  Operations read_block(Json block, const Vars& arguments, const Vars& yielded, int64_t depth) {
    if (depth > max_block_depth)
      throw invalid("its blocks nest over the limit of {} deep", max_block_depth);
    Operations operations;
    Vars parameters;
    for (const Json parameter : items(block, "args"))
      parameters.push_back(define(parameter["#"], parameter["TT"]).at(0));
    if (!parameters.empty()) operations.push_back(copy_operation(arguments, parameters));
    int64_t index = 0;
    for (const Json op : JsonList(block["ops"])) {
      if (++operation_count_ > max_operations)
        throw invalid("it has over the limit of {} ops", max_operations);
      const std::string type(tag(op) == "p" ? "parameter" : without_dialect(tag(op)));
      ++program_.op_counts[type];
      if (type == "yield")
        operations.push_back(copy_operation(joined(operands_of(op)), yielded));
      else if (type == "if" || type == "while" || type == "pylayer")
        read_control(op, {type, find_json_converter(type), index}, depth, operations);
      else if (!read_boundary(op, type) && !read_vector_op(op, type))
        operations.push_back(read_operation(op, {type, find_json_converter(type), index}));
      ++index;
    }
    return operations;
  }

  Variable& name_result(Json op, std::string name) {
    Variable& variable = program_.variables[define_results(op).at(0).at(0)];
    variable.name = std::move(name);
    return variable;
  }

  // Weights, inputs and outputs.
  bool read_boundary(Json op, const std::string& type) {
    if (type == "parameter") {
      const std::string name = tag(op) == "p" ? std::string(op["A"].at(3).get_string().value())
                                              : attribute(op, "parameter_name").text;
      name_result(op, name).stored = is_persistable(op, name);
    } else if (type == "data" || type == "feed") {
      const bool stored = attribute(op, "persistable", "OA").ints == Ints{1};
      name_result(op, attribute(op, "name").text).stored = stored;
      if (!stored) program_.inputs.push_back(program_.variables.size() - 1);
    } else if (type == "fetch") {
      outputs_[attribute(op, "col").ints.at(0)] = {attribute(op, "name").text,
                                                   operands_of(op).at(0).at(0)};
      alias(op, 0, operands_of(op).at(0));
    } else {
      return type == "shadow_output";  // It only names a value.
    }
    return true;
  }

  bool read_vector_op(Json op, const std::string& type) {
    if (!tag(op).starts_with("0.") && !tag(op).starts_with("builtin.")) return false;
    const Vars elements = joined(operands_of(op));
    if (type == "combine")
      alias(op, 0, elements);
    else if (type == "slice")
      alias(op, 0, {elements.at(attribute(op, "index").ints.at(0))});
    else if (type == "split")
      for (size_t i = 0; i < items(op, "O").size(); ++i) alias(op, i, {elements.at(i)});
    else
      return false;
    return true;
  }

  void read_control(Json op, Operation operation, int64_t depth, Operations& operations) {
    const Vars operands = joined(operands_of(op));
    const Vars results = joined(define_results(op));
    Vars yielded = results;
    if (operation.type == "while") {
      yielded.insert(yielded.begin(), add({.name = "the loop's condition"}));
      operations.push_back(copy_operation(operands, yielded));
      operation.arguments = {{.name = "cond", .vars = {yielded[0]}}};
    } else if (operation.type == "if") {
      operation.arguments = {{.name = "cond", .vars = {operands.at(0)}}};
    }
    for (const Json region : items(op, "regions"))
      operation.blocks.push_back(read_block(only_block(region), results, yielded, depth + 1));
    operations.push_back(std::move(operation));
  }

  Operation read_operation(Json op, Operation operation) {
    const std::vector<Vars> operands = operands_of(op);
    operation.results = define_results(op);
    std::optional<size_t> overwritten;
    if (operation.type == "assign_out_") {
      overwritten = 1;
    } else if (operation.converter == nullptr && operation.type.ends_with('_')) {
      operation.converter =
          find_json_converter(operation.type.substr(0, operation.type.size() - 1));
      overwritten = 0;
    }
    if (operation.converter == nullptr) return operation;
    if (overwritten) alias(op, 0, operation.results.at(0) = operands.at(*overwritten));

    const auto& parameters = signature_of(*operation.converter).parameters;
    for (size_t i = 0; i < operands.size(); ++i) {
      const std::string spelling = fmt::format("operand {}", i);
      const std::string name = i < parameters.size() ? parameters[i].name : spelling;
      operation.arguments.push_back({name, name, operands[i]});
    }
    for (Argument& argument : read_attributes(op, "A"))
      operation.arguments.push_back(std::move(argument));
    return operation;
  }

  Program program_;
  std::unordered_map<int64_t, Vars> values_;
  std::map<int64_t, ProgramOutput> outputs_;  // By column.
  int64_t operation_count_ = 0;
};

}  // namespace

Program read_json_program(std::string_view bytes) {
  simdjson::dom::parser parser;
  Json root;
  const auto error = parser.parse(bytes.data(), bytes.size()).get(root);
  if (error == simdjson::MEMALLOC) throw std::bad_alloc();
  if (error != simdjson::SUCCESS)
    throw invalid("it is cut short or damaged JSON ({})", simdjson::error_message(error));
  if (!field(root, "program")) throw invalid("it is JSON, but no Paddle program");
  try {
    return Reader().read(root);
  } catch (const simdjson::simdjson_error& error) {
    throw invalid("its JSON is not laid out as a Paddle program ({})", error.what());
  } catch (const std::out_of_range&) {
    throw invalid("an op lacks an operand, a result or an attribute");
  }
}

}  // namespace tirc::paddle
