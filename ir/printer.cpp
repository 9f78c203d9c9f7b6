#include <cmath>
#include <map>
#include <unordered_set>
#include <utility>

#include "ir/error.h"
#include "ir/ops/creation.h"
#include "ir/text.h"
#include "ir/text_syntax.h"
#include "ir/walk.h"

namespace tirc {
namespace {

constexpr int64_t max_inline_elements = 16;
constexpr size_t max_inline_dim_letters = 24;

template <class Range, class Text>
std::string join(const Range& items, std::string_view separator, Text text) {
  std::string joined;
  bool first = true;
  for (const auto& item : items) {
    if (!std::exchange(first, false)) joined += separator;
    joined += text(item);
  }
  return joined;
}

// The shortest decimal that reads back as the same element.
std::string element_text(const Tensor& tensor, int64_t i) {
  if (!is_float(tensor.dtype())) return std::to_string(tensor.int_at(i));
  if (tensor.dtype() == DType::f64) return fmt::format("{}", tensor.real_at(i));
  return fmt::format("{}", static_cast<float>(tensor.real_at(i)));
}

bool prints_inline(const Tensor& tensor) {
  if (tensor.element_count() > max_inline_elements) return false;
  for (int64_t i = 0; i < tensor.element_count(); ++i) {
    if (std::isnan(tensor.real_at(i))) return false;  // Its payload has no decimal form.
  }
  return true;
}

class Printer {
 public:
  explicit Printer(const PrintOptions& options) : options_(options) {}

  std::string print(const Function& function) {
    text_ = fmt::format("tir {}\n", text_format_version);
    for (Value param : function.body.params) names_[param] = "%" + name_text(param.name());
    line("function(" + declarations(function.body.params) + ") {");
    ++depth_;
    for (const Node* node : function.body.nodes) print(*node);
    size_t next = 0;
    const auto result_text = [&](const Output& output) {
      return operand(function.body.results[next++]) + " as " + name_text(output.name) +
             (output.auxiliary ? " auxiliary" : "");
    };
    line("return " + join(function.outputs, ", ", result_text));
    --depth_;
    line("}");
    for (size_t i = 0; options_.weights && i < weights_.size(); ++i) {
      text_ += fmt::format("@{} = ", i);
      append_base64(text_, weights_[i]);
      text_ += '\n';
    }
    return std::move(text_);
  }

 private:
  void line(std::string_view text) {
    text_.append(2 * depth_, ' ').append(text.substr(0, text.find_last_not_of(' ') + 1)) += '\n';
  }

  // A long expression is named on a line of its own, so that no text grows with a dim's depth.
  const std::string& text_of(Dim dim) {
    if (const auto found = dims_.find(dim); found != dims_.end()) return found->second;
    if (dim.kind() == Dim::Kind::symbol) return dims_[dim] = name_text(dim.name());
    for (Dim operand : dim.operands()) text_of(operand);
    std::string text = to_string(dim, [&](Dim part) {
      const bool has_name = part.kind() == Dim::Kind::symbol || named_dims_.contains(part);
      return has_name ? std::optional(text_of(part)) : std::nullopt;
    });
    if (text.size() > max_inline_dim_letters) {
      const std::string name = fmt::format("#{}", named_dims_.size());
      line(name + " = " + std::exchange(text, name));
      named_dims_.insert(dim);
    }
    return dims_[dim] = std::move(text);
  }

  std::string text_of(const Dims& dims) {
    return "[" + join(dims, ",", [&](Dim dim) { return text_of(dim); }) + "]";
  }

  std::string text_of(const Tensor& tensor) {
    std::string text = to_string(tensor.type());
    if (!prints_inline(tensor)) {
      const auto [entry, is_new] = weight_ids_.try_emplace({tensor.bytes(), text}, weights_.size());
      if (is_new) weights_.push_back(tensor);
      return fmt::format("{}@{}", text, entry->second);
    }
    text += '{';
    for (int64_t i = 0; i < tensor.element_count(); ++i) {
      text += (i == 0 ? "" : ",") + element_text(tensor, i);
    }
    return text + '}';
  }

  static std::string text_of(bool value) { return value ? "true" : "false"; }
  static std::string text_of(int64_t value) { return std::to_string(value); }
  static std::string text_of(double value) { return fmt::format("{}", value); }
  static std::string text_of(DType value) { return to_string(value); }
  static std::string text_of(const Ints& values) { return to_string(values); }
  static std::string text_of(const std::vector<double>& values) {
    return "[" + join(values, ",", [](double value) { return text_of(value); }) + "]";
  }

  std::string text_of(const Attr& attr) {
    return std::visit(
        [&]<class Field>(Field field) {
          if constexpr (std::is_same_v<Field, Attr::Enum>) {
            return std::string(field.names[*field.value]);
          } else {
            return std::string(text_of(*field));
          }
        },
        attr.field);
  }

  std::string operand(Value value) {
    const auto* constant = value.made_by<Constant>();
    return constant ? text_of(constant->value) : names_.at(value);
  }

  std::string operands(const Values& values) {
    return join(values, ", ", [&](Value value) { return operand(value); });
  }

  std::string declarations(const Values& values) {
    return join(values, ", ", [&](Value value) {
      const auto [entry, is_new] = names_.try_emplace(value);
      if (is_new) entry->second = fmt::format("%{}", value_count_++);
      return entry->second + ": " + to_string(value.dtype()) + text_of(value.shape());
    });
  }

  const Op& defaults_of(const Op& op) {
    if (defaults_.empty()) {
      for (const Op& known : all_ops()) defaults_.emplace(known.name(), &known);
    }
    return *defaults_.at(op.name());
  }

  std::string arguments(const Node& node) {
    std::string text = operands(node.operands);
    const Attrs attrs = node.op.attrs();
    const Attrs defaults = defaults_of(node.op).attrs();
    for (size_t i = 0; i < attrs.size(); ++i) {
      const std::string value = text_of(attrs[i]);
      // An axis reads better stated, and a twin without its attributes reads them anew.
      const bool is_stated = attrs[i].dynamic || attrs[i].name == "axis" ||
                             attrs[i].name == "kind" || attrs[i].name == "to";
      if (!is_stated && value == text_of(defaults[i])) continue;
      text += fmt::format("{}{}={}", text.empty() ? "" : ", ", attrs[i].name, value);
    }
    return text;
  }

  void print(const Node& node) {
    if (node.as<Constant>()) return;  // It stands where it is used.
    std::string text = node.results.empty() ? "" : declarations(node.results) + " = ";
    text += fmt::format("{}{}({})", node.dynamic ? "dyn." : "", node.op.name(), arguments(node));
    if (!node.binds.empty()) text += " binds " + text_of(node.binds);
    if (options_.origins && !node.origin.op.empty()) {
      text += fmt::format(" from {} {} {}", quote(node.origin.op), node.origin.index,
                          quote(node.origin.output));
    }
    for (const Block& region : node.regions) {
      if (!region.params.empty()) text += " with (" + declarations(region.params) + ")";
      line(text + " {");
      ++depth_;
      for (const Node* inner : region.nodes) print(*inner);
      line("yield " + operands(region.results));
      --depth_;
      text = "}";
    }
    line(text);
  }

  const PrintOptions& options_;
  std::string text_;
  size_t depth_ = 0;
  int64_t value_count_ = 0;
  std::unordered_map<Value, std::string> names_;
  std::unordered_map<Dim, std::string> dims_;
  std::unordered_set<Dim> named_dims_;
  std::unordered_map<std::string_view, const Op*> defaults_;
  std::map<std::pair<const std::byte*, std::string>, size_t> weight_ids_;
  Tensors weights_;
};

}  // namespace

std::string print(const Function& function, const PrintOptions& options) {
  return Printer(options).print(function);
}

}  // namespace tirc
