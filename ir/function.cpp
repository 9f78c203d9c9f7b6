#include "ir/function.h"

#include "ir/error.h"

namespace tirc {

std::string to_string(const Origin& origin) {
  if (origin.op.empty()) return "";
  const std::string index = origin.index < 0 ? "" : fmt::format("{} ", origin.index);
  if (origin.output.empty()) return fmt::format("op {}({})", index, origin.op);
  return fmt::format("op {}({}, making '{}')", index, origin.op, origin.output);
}

std::optional<Dims> Value::known_dims() const {
  if (contents() == nullptr) return std::nullopt;
  Dims dims;
  for (const std::optional<Dim>& element : *contents()) {
    if (!element) return std::nullopt;
    dims.push_back(*element);
  }
  return dims;
}

std::optional<Ints> Value::known_ints() const {
  const std::optional<Dims> dims = known_dims();
  return dims ? to_ints(*dims) : std::nullopt;
}

}  // namespace tirc
