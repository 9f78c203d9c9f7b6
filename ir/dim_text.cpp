#include <fmt/core.h>

#include "ir/dim.h"

namespace tirc {
namespace {

using Kind = Dim::Kind;

// For the inside of a product or a quotient.
std::string operand_text(Dim dim, const DimAlias& alias) {
  if (alias) {
    if (const auto name = alias(dim)) return *name;
  }
  const Kind kind = dim.kind();
  const bool loose = kind == Kind::sum || kind == Kind::product || kind == Kind::floor_div;
  return loose ? "(" + to_string(dim, alias) + ")" : to_string(dim, alias);
}

std::string sum_text(Dim sum, const DimAlias& alias) {
  std::string text;
  for (size_t i = 0; i < sum.operands().size(); ++i) {
    const Dim term = sum.operands()[i];
    const int64_t coefficient = sum.coefficients()[i];
    if (coefficient > 0 && i > 0) text += '+';
    if (coefficient != 1) text += coefficient == -1 ? "-" : fmt::format("{}*", coefficient);
    const bool bare = coefficient == 1 || term.kind() == Kind::product;
    text += bare ? to_string(term, alias) : operand_text(term, alias);
  }
  return sum.value() == 0 ? text : text + fmt::format("{:+}", sum.value());
}

std::string list_text(std::span<const Dim> dims, const DimAlias& alias) {
  std::string text;
  for (const Dim& dim : dims) text += (text.empty() ? "" : ",") + to_string(dim, alias);
  return text;
}

}  // namespace

std::string to_string(Dim dim, const DimAlias& alias) {
  if (dim.is_constant()) return std::to_string(dim.value());
  if (alias) {
    if (const auto name = alias(dim)) return *name;
  }
  const std::span<const Dim> operands = dim.operands();
  switch (dim.kind()) {
    case Kind::sum:
      return sum_text(dim, alias);
    case Kind::product: {
      std::string text;
      for (const Dim& factor : operands)
        text += (text.empty() ? "" : "*") + operand_text(factor, alias);
      return text;
    }
    case Kind::floor_div:
      return operand_text(operands[0], alias) + "//" + operand_text(operands[1], alias);
    case Kind::min:
      return "min(" + list_text(operands, alias) + ")";
    case Kind::max:
      return "max(" + list_text(operands, alias) + ")";
    case Kind::broadcast:
      return "broadcast(" + list_text(operands, alias) + ")";
    case Kind::if_negative:
      return "if_negative(" + list_text(operands, alias) + ")";
    case Kind::scale:
      return fmt::format("scale({},{})", list_text(operands, alias), dim.factor());
    default:
      return dim.name();
  }
}

std::string to_string(std::span<const Dim> dims) { return "[" + list_text(dims, {}) + "]"; }
std::string to_string(std::span<const int64_t> values) { return to_string(to_dims(values)); }

}  // namespace tirc
