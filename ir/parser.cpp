#include <algorithm>

#include "ir/assembler.h"
#include "ir/ops/control.h"
#include "ir/scanner.h"
#include "ir/text.h"
#include "ir/text_syntax.h"
#include "ir/verify.h"
#include "ir/walk.h"

namespace tirc {
namespace {

struct Declaration {
  std::string name;
  std::optional<TensorType> type;
};
using Declarations = std::vector<Declaration>;

// A call as it is written.
struct Call {
  Op op;
  bool dynamic = false;
  bool states_reads = false;  // Whether the attributes that are read from operands are written too.
  Values operands;
  Dims binds;
};

Types declared_types(const Declarations& declarations) {
  Types types;
  for (const Declaration& declaration : declarations) {
    if (!declaration.type) throw invalid("%{} needs a type here", declaration.name);
    types.push_back(*declaration.type);
  }
  return types;
}

// Types are inferred, and a later simplifier may spell a dim another way: only a plain
// contradiction is an error.
void check_declared(const TensorType& declared, const TensorType& inferred) {
  bool fits = declared.dtype == inferred.dtype && declared.rank() == inferred.rank();
  for (int64_t axis = 0; fits && axis < declared.rank(); ++axis) {
    const Dim difference = declared.shape[axis] - inferred.shape[axis];
    fits = !difference.is_constant() || difference == 0;
  }
  if (!fits) throw invalid("declared {}, but is {}", to_string(declared), to_string(inferred));
}

class Parser {
 public:
  explicit Parser(Scanner& in) : in_(in) {
    for (const Op& op : all_ops()) ops_.emplace(op.name(), &op);
  }

  Function function() {
    if (!in_.accept("tir")) throw in_.expected("a .tir text, which starts with 'tir 1'");
    if (const int64_t version = in_.integer(); version != text_format_version) {
      throw invalid("the text has format version {}, but this tirc reads version {}: upgrade tirc",
                    version, text_format_version);
    }
    in_.expect("function");
    in_.expect("(");
    in_.list(")", [&] { param(); });
    in_.expect("{");
    statements("return");
    Values results;
    std::vector<Output> outputs;
    in_.list("}", [&] {
      results.push_back(operand());
      outputs.push_back({in_.accept("as") ? in_.name() : fmt::format("out{}", outputs.size()),
                         in_.accept("auxiliary")});
    });
    if (!in_.at_end()) throw in_.expected("the end of the text");
    reserve_symbols();
    return builder_.finish(std::move(results), std::move(outputs));
  }

 private:
  // An input may be called "0" too, so numbers are kept apart from names.
  std::string value_name() {
    in_.expect("%");
    const bool is_quoted = in_.at("\"");
    const std::string name = in_.name();
    return is_quoted && !is_word(name) ? '"' + name : name;
  }

  Declaration declaration() {
    return {value_name(), in_.accept(":") ? std::optional(in_.type()) : std::nullopt};
  }

  void param() {
    const std::string name = value_name();
    in_.expect(":");
    define({{name}}, {builder_.param(name.substr(name.starts_with('"') ? 1 : 0), in_.type())});
  }

  void define(const Declarations& declarations, const Values& values) {
    if (declarations.size() != values.size()) {
      throw invalid("{} names are given for {} values", declarations.size(), values.size());
    }
    for (size_t i = 0; i < values.size(); ++i) {
      const auto& [name, type] = declarations[i];
      if (type) check_declared(*type, values[i].type());
      if (!values_.emplace(name, values[i]).second) throw invalid("%{} is defined twice", name);
      defined_.push_back(name);
    }
  }

  void reserve_symbols() {
    while (reserved_ < in_.symbols().size()) assembler_.reserve(in_.symbols()[reserved_++]);
  }

  void statements(std::string_view terminator) {
    while (!in_.accept(terminator)) {
      if (in_.at("#")) {
        in_.dim_definition();
        continue;
      }
      Declarations results;
      if (in_.at("%")) in_.list("=", [&] { results.push_back(declaration()); });
      const size_t start = in_.position();
      const Values values = in_.at("%") || at_tensor() ? Values{operand()} : call(results);
      at_statement(start, [&] { define(results, values); });
    }
  }

  // Errors of meaning point at the start of their call, wherever reading has got to.
  void at_statement(size_t start, const std::function<void()>& action) {
    const size_t end = in_.position();
    in_.seek(start);
    action();
    in_.seek(end);
  }

  bool at_word_before(std::string_view token) {
    const size_t start = in_.position();
    const bool found = !in_.word().empty() && in_.at(token);
    in_.seek(start);
    return found;
  }

  bool at_tensor() { return at_word_before("["); }

  Value operand() {
    if (at_tensor()) return builder_.constant(in_.tensor());
    if (!in_.at("%")) {
      const Values results = call({});
      if (results.size() != 1) throw invalid("a call used as an operand must have one result");
      return results[0];
    }
    const std::string name = value_name();
    const auto found = values_.find(name);
    if (found == values_.end()) throw invalid("%{} is not defined", name);
    return found->second;
  }

  void argument(Call& call) {
    if (!at_word_before("=")) return call.operands.push_back(operand());
    const std::string_view name = in_.word();
    in_.expect("=");
    call.op = call.op.edited([&](const Attrs& attrs) {
      const auto is_named = [&](const Attr& attr) { return attr.name == name; };
      const auto attr = std::find_if(attrs.begin(), attrs.end(), is_named);
      if (attr == attrs.end()) throw invalid("{} has no attribute '{}'", call.op.name(), name);
      in_.attr(*attr);
      call.states_reads = call.states_reads || attr->dynamic || call.op.as<ReadDims>();
    });
  }

  Call call_head() {
    if (!at_word_before("(")) throw in_.expected("a call");
    const std::string_view name = in_.word();
    const bool dynamic = name.starts_with("dyn.");
    const auto found = ops_.find(name.substr(dynamic ? 4 : 0));
    if (found == ops_.end()) throw invalid("there is no op '{}'", name);
    Call call{*found->second, dynamic};
    in_.expect("(");
    in_.list(")", [&] { argument(call); });
    if (in_.accept("binds")) call.binds = in_.dims();
    builder_.set_origin(in_.accept("from") ? Origin{in_.name(), in_.integer(), in_.name()}
                                           : Origin{});
    reserve_symbols();
    return call;
  }

  Values call(const Declarations& results) {
    const Scanner::Nesting nesting(in_);
    const size_t start = in_.position();
    Call call = call_head();
    std::vector<Block> regions;
    while (in_.at("{") || in_.at("with")) regions.push_back(region());
    Values values;
    at_statement(start, [&] { values = build(std::move(call), std::move(regions), results); });
    return values;
  }

  Block region() {
    Declarations params;
    if (in_.accept("with")) {
      in_.expect("(");
      in_.list(")", [&] { params.push_back(declaration()); });
    }
    in_.expect("{");
    const size_t outer = defined_.size();
    Block block = assembler_.region(declared_types(params), [&](const Values& values) {
      define(params, values);
      statements("yield");
      Values results;
      in_.list("}", [&] { results.push_back(operand()); });
      return results;
    });
    for (; defined_.size() > outer; defined_.pop_back()) values_.erase(defined_.back());
    return block;
  }

  Values build(Call call, std::vector<Block> regions, const Declarations& results) {
    if (call.dynamic && read_attrs(call.op).empty()) {
      throw invalid("{} has no dyn. twin", call.op.name());
    }
    if (regions.empty()) {
      if (!call.dynamic || call.states_reads) {
        return assembler_.call(call.op, call.operands, call.dynamic, call.binds);
      }
      const auto own =
          call.operands.end() - std::min(read_attrs(call.op).size(), call.operands.size());
      return {
          builder_.call_dynamic(call.op, {call.operands.begin(), own}, {own, call.operands.end()})};
    }
    if (call.op.as<If>() && call.binds.empty() && call.operands.size() == 1 &&
        regions.size() == 2) {
      return assembler_.branch(call.operands[0], regions[0], regions[1]);
    }
    const Types types = call.op.as<If>() ? declared_types(results) : types_of(regions[0].params);
    return assembler_.control(call.op, call.operands, std::move(regions), types, call.binds);
  }

  Scanner& in_;
  Builder builder_;
  Assembler& assembler_ = Assembler::of(builder_);
  std::unordered_map<std::string_view, const Op*> ops_;
  std::unordered_map<std::string, Value> values_;
  std::vector<std::string> defined_;  // In order, so that a region can forget its own.
  size_t reserved_ = 0;
};

}  // namespace

Function parse(std::string_view text) {
  Scanner scanner(text);
  Function function;
  try {
    function = Parser(scanner).function();
  } catch (const Error& error) {
    throw error.at(scanner.place());
  }
  verify(function);
  return function;
}

}  // namespace tirc
