#include "lowering/program/formula_text.h"

#include <fmt/format.h>

#include <cstring>

#include "ir/text_syntax.h"

namespace tirc::lowering {
namespace {

constexpr size_t longest_unnamed_dim = 48;

std::string symbol_text(Dim symbol) {
  const std::string& name = symbol.name();
  if (is_local(symbol)) return fmt::format("i{}", std::stoi(name.substr(2)));
  return name.starts_with('$') && is_word("_" + name.substr(1)) ? name : name_text(name);
}

std::string literal_text(const ExprNode& node) {
  const Tensor scalar(node.dtype, {});
  std::memcpy(scalar.bytes(), &node.bits, size_bytes(node.dtype));
  if (node.dtype == DType::f32) return fmt::format("{}", *scalar.data<float>());
  return is_float(node.dtype) ? fmt::format("{}", scalar.real_at(0))
                              : fmt::format("{}", scalar.int_at(0));
}

std::string_view name_of(Combine combine) {
  if (combine == Combine::sum) return "sum";
  if (combine == Combine::product) return "product";
  return combine == Combine::min ? "min" : "max";
}

}  // namespace

std::string FormulaText::of(Dim dim) {
  if (dim.is_constant()) return to_string(dim);
  if (dim.kind() == Dim::Kind::symbol) return symbol_text(dim);
  if (const auto found = dims_.find(dim); found != dims_.end()) return found->second;
  std::string text = to_string(dim, [&](Dim part) -> std::optional<std::string> {
    if (part == dim || part.is_constant()) return std::nullopt;
    const std::string own = of(part);
    const bool is_name = part.kind() == Dim::Kind::symbol ||
                         (own[0] == '#' && own.find_first_not_of("0123456789", 1) == own.npos);
    return is_name ? std::optional(own) : std::nullopt;
  });
  if (text.size() > longest_unnamed_dim) {
    definitions_.push_back(fmt::format("#{} = {}", dim_names_, text));
    text = fmt::format("#{}", dim_names_++);
  }
  return dims_[dim] = text;
}

std::string FormulaText::of(const TensorType& type) {
  std::vector<std::string> sizes;
  for (const Dim size : type.shape) sizes.push_back(of(size));
  return fmt::format("{}[{}]", to_string(type.dtype), fmt::join(sizes, ","));
}

std::string FormulaText::of(BufferId buffer) {
  return buffer == scratch_buffer ? "scratch" : fmt::format("b{}", buffer);
}

std::string FormulaText::of(const Place& place) {
  return fmt::format("{}[{}]", of(place.buffer), of(place.offset));
}

std::string FormulaText::of(const Loop& loop) {
  const std::string begin = loop.begin == 0 ? "" : of(loop.begin) + " <= ";
  return fmt::format("{}{} < {}", begin, of(loop.symbol), of(loop.end));
}

std::string FormulaText::of(const Store& store) {
  names_.clear();
  uses_.clear();
  for (const ExprNode* node : nodes_in(store.value)) {
    for (const Expr& operand : node->operands) ++uses_[operand.get()];
  }
  const std::string place = of(store.place);
  return place + " = " + of(store.value);
}

std::string FormulaText::of(const Expr& expr) {
  if (const auto found = names_.find(expr.get()); found != names_.end()) return found->second;
  const std::string text = spell(*expr);
  if (expr->operands.empty() || uses_[expr.get()] < 2) return text;
  const std::string name = fmt::format("t{}", names_.size());
  definitions_.push_back(name + " = " + text);
  return names_[expr.get()] = name;
}

std::string FormulaText::spell(const ExprNode& node) {
  std::vector<std::string> parts;
  for (const Expr& operand : node.operands) parts.push_back(of(operand));
  const auto call = [&](std::string_view name) {
    return fmt::format("{}({})", name, fmt::join(parts, ", "));
  };
  switch (node.kind) {
    case ExprNode::literal:
      return literal_text(node);
    case ExprNode::index:
      return of(node.dims[0]);
    case ExprNode::load:
      return of(node.place());
    case ExprNode::accumulator:
      return "SUM";
    case ExprNode::unary:
      return call(Unary{static_cast<Unary::Kind>(node.operation)}.name());
    case ExprNode::decay:
      return call("exp");
    case ExprNode::binary:
      return call(Binary{static_cast<Binary::Kind>(node.operation)}.name());
    case ExprNode::select:
      return call("select");
    case ExprNode::cast:
      return call(to_string(node.dtype));
    case ExprNode::bind:
      return fmt::format("({} with {} = {})", parts[1], of(node.symbol), parts[0]);
    case ExprNode::checked:
      return fmt::format("index({} below {})", parts[0], of(node.dims[0]));
    case ExprNode::guarded:
      for (const Dim bound : node.dims) parts.push_back(of(bound) + " >= 0");
      return call("zero_unless");
    case ExprNode::fold:
      return fmt::format("{}({} for {})", name_of(static_cast<Combine>(node.operation)), parts[1],
                         of(Loop{node.symbol, node.dims[0], node.dims[1]}));
    case ExprNode::keep:
      return fmt::format("({} = {})", of(node.place()), parts[0]);
  }
  throw std::logic_error("unknown kind of expression");
}

}  // namespace tirc::lowering
