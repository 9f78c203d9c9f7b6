#include "ir/verify.h"

#include <algorithm>
#include <unordered_set>

#include "ir/error.h"
#include "ir/ops/control.h"
#include "ir/walk.h"

namespace tirc {
namespace {

constexpr int64_t max_readable_elements = 1 << 16;

void expect_condition(const Values& values) {
  if (values.empty() || values[0].type() != TensorType{DType::boolean, {}}) {
    throw invalid("expected a condition of type bool[], got {}",
                  values.empty() ? "none" : to_string(values[0].type()));
  }
}

void expect_types(const Types& actual, const Types& expected) {
  match_binds({}, expected, actual);
  for (size_t i = 0; i < actual.size(); ++i) {
    if (actual[i] == expected[i]) continue;
    throw invalid("expected {} for value {}, got {}", to_string(expected[i]), i,
                  to_string(actual[i]));
  }
}

void expect_fit(const Node& node, const Types& declared, const Values& values, size_t skipped) {
  const Types actual = types_of({values.begin() + skipped, values.end()});
  expect_types(actual, expected_types(node.binds, declared, actual));
}

void verify_if(const Node& node, const Types& results) {
  if (node.regions.size() != 2 || node.operands.size() != 1) {
    throw invalid("if takes one operand and two regions");
  }
  for (const Block& region : node.regions) {
    if (!region.params.empty()) throw invalid("a region of if takes no parameters");
    expect_fit(node, results, region.results, 0);
  }
}

void verify_while(const Node& node, const Types& results) {
  if (node.regions.size() != 1) throw invalid("while takes one region");
  const Block& body = node.regions[0];
  expect_condition(body.results);
  expect_types(types_of(body.params), results);
  expect_fit(node, results, node.operands, 1);
  expect_fit(node, results, body.results, 1);
}

// Returns the entries of the attributes that are read from operands.
Dims verify_reads(const Node& node) {
  const std::vector<Dims> attrs = read_attrs(node.op);
  if (attrs.empty()) throw invalid("{} has no dyn. twin", node.op.name());
  if (node.operands.size() < attrs.size()) throw invalid("{} lacks operands", node.op.name());
  Dims entries;
  const Value* source = node.operands.data() + node.operands.size() - attrs.size();
  for (const Dims& attr : attrs) {
    const TensorType& type = source++->type();
    // A twin's lists have an entry for each axis, and a longer one would only be refused slowly.
    if (node.dynamic && std::ssize(attr) > max_rank)
      throw invalid("a list for {} axes is above the limit of {}", attr.size(), max_rank);
    if (readable_count(type) != std::ssize(attr)) {
      throw invalid("cannot read {} from {}", to_string(attr), to_string(type));
    }
    entries.insert(entries.end(), attr.begin(), attr.end());
  }
  return entries;
}

class Verifier {
 public:
  explicit Verifier(const Function& function) : values_(function.value_count) {}

  void check_body(const Block& body) {
    for (Value param : body.params) {
      verify_param(param.name(), param.type());
      for (Dim dim : param.shape()) {
        if (!dim.is_constant()) symbols_[dim] = true;
      }
    }
    check_block(body);
  }

 private:
  struct Definition {
    Value value;
    bool visible = false;
  };

  void define(const Values& values) {
    for (Value value : values) {
      if (value.id() >= std::ssize(values_) || values_[value.id()].value) {
        throw invalid("value number {} is out of range, or defined twice", value.id());
      }
      values_[value.id()] = {value, true};
      for (Dim dim : value.shape()) use(dim);
    }
  }

  void use(const Values& values) const {
    for (Value value : values) {
      const Definition none;
      const Definition& found = value.id() < std::ssize(values_) ? values_[value.id()] : none;
      if (found.value != value || !found.visible) {
        throw invalid("a value of type {} is used where it is not visible",
                      to_string(value.type()));
      }
    }
  }

  void use(Dim dim) const {
    for (Dim symbol : symbols_in(dim)) {
      const auto found = symbols_.find(symbol);
      if (found == symbols_.end() || !found->second) {
        throw invalid("symbol '{}' is used where nothing has bound it", symbol.name());
      }
    }
  }

  void bind(const Dims& symbols) {
    for (Dim symbol : symbols) {
      if (!symbols_.emplace(symbol, true).second) {
        throw invalid("symbol '{}' is bound twice", symbol.name());
      }
    }
  }

  void check_node(const Node& node) {
    use(node.operands);
    const Types results = types_of(node.results);
    verify_structure(node, results);
    if (!node.as<If>()) bind(node.binds);
    for (const Block& region : node.regions) check_block(region);
    if (node.as<If>()) bind(node.binds);
    for_each_dim(node.op, [&](Dim dim) { use(dim); });
    if (node.regions.empty()) {
      Inference inference(types_of(own_operands(node)));
      expect_types(results, node.op.infer(inference));
    }
    define(node.results);
  }

  void check_block(const Block& block) {
    define(block.params);
    for (const Node* node : block.nodes) {
      try {
        check_node(*node);
      } catch (const Error& error) {
        throw error.at(std::string(node->op.name())).at(to_string(node->origin));
      }
    }
    use(block.results);
    for (Value param : block.params) values_[param.id()].visible = false;
    for (const Node* node : block.nodes) {
      for (Value result : node->results) values_[result.id()].visible = false;
      for (Dim symbol : node->binds) symbols_[symbol] = false;
    }
  }

  std::vector<Definition> values_;
  std::unordered_map<Dim, bool> symbols_;  // Whether each is visible.
};

}  // namespace

void verify(const Function& function) {
  if (function.outputs.size() != function.body.results.size()) {
    throw invalid("expected a name for each result");
  }
  Verifier(function).check_body(function.body);
}

void verify_param(std::string_view name, const TensorType& type) {
  for (Dim dim : type.shape) {
    const bool is_size = dim.lower_bound() >= 0 && dim.upper_bound() <= Dim::max_size;
    if (is_size && (dim.is_constant() || dim.kind() == Dim::Kind::symbol)) continue;
    throw invalid("input '{}' is {}, but each dim must be a symbol or a size from 0 to {}", name,
                  to_string(type), Dim::max_size);
  }
}

void verify_structure(const Node& node, const Types& results) {
  Dims bindable;
  const bool is_control = node.as<If>() || node.as<While>();
  if (is_control) {
    expect_condition(node.operands);
    node.as<If>() ? verify_if(node, results) : verify_while(node, results);
    for (const TensorType& type : results) {
      bindable.insert(bindable.end(), type.shape.begin(), type.shape.end());
    }
  } else if (!node.regions.empty()) {
    throw invalid("{} takes no region", node.op.name());
  } else if (node.dynamic || node.as<ReadDims>()) {
    bindable = verify_reads(node);
  }
  std::unordered_map<Dim, int64_t> counts;
  for (Dim dim : bindable) ++counts[dim];
  for (Dim symbol : node.binds) {
    const int64_t count = counts[symbol];
    const bool fits = symbol.kind() == Dim::Kind::symbol && (is_control ? count > 0 : count == 1) &&
                      symbol.name().starts_with('$') != is_control;
    if (!fits) throw invalid("{} cannot bind '{}'", node.op.name(), to_string(symbol));
  }
}

int64_t readable_count(const TensorType& type) {
  if (type.dtype != DType::i32 && type.dtype != DType::i64) {
    throw invalid("expected sizes or positions as i32 or i64, got {}", to_string(type));
  }
  const Dim count = type.element_count();
  if (!count.is_constant() || count.value() > max_readable_elements) {
    throw unsupported("a list of sizes or positions must have a short, fixed length, but is {}",
                      to_string(type));
  }
  return count.value();
}

}  // namespace tirc
