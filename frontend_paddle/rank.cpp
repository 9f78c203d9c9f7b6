#include "frontend_paddle/rank.h"

#include <fmt/format.h>

#include <algorithm>

#include "frontend_paddle/conversion.h"
#include "ir/ops/checks.h"
#include "ir/ops/internal/assume_rank.h"

namespace tirc::paddle {
namespace {

// "{}" in a name would take a size's place.
std::string printable(std::string name) {
  for (size_t at = name.find("{}"); at != std::string::npos; at = name.find("{}", at))
    name.insert(at + 1, " ");
  return name;
}

// Fixes the sizes that `test` reads. A size that a branch or a loop made may stem from any input.
void name_remedy(AssumeRank& guard, const Values& inputs) {
  const bool fixes_all = std::ranges::any_of(
      symbols_in(guard.test), [](Dim symbol) { return symbol.name().starts_with('_'); });
  std::vector<std::string> flags;
  for (const Value input : inputs) {
    const size_t sizes_before = guard.sizes.size();
    std::vector<std::string> words;
    for (const Dim dim : input.shape()) {
      const bool is_fixed = !dim.is_constant() && (fixes_all || depends_on(guard.test, dim));
      if (is_fixed) guard.sizes.push_back(dim);
      words.push_back(is_fixed ? "{}" : dim.is_constant() ? to_string(dim) : "?");
    }
    if (guard.sizes.size() > sizes_before)
      flags.push_back(fmt::format("--shape {}={}", printable(input.name()), fmt::join(words, "x")));
  }
  const std::string text = fmt::to_string(fmt::join(flags, " "));
  guard.flags.assign(text.begin(), text.end());
}

}  // namespace

Expr assume_rank(const Call& op, Expr x, Dim test) {
  if (provably_less_equal(0, test)) return x;
  AssumeRank guard{test};
  if (!is_data_dependent(test)) name_remedy(guard, op.conversion().inputs());
  return emit(guard, {x});
}

Expr assume_size(const Call& op, Expr x, int64_t axis, int64_t size) {
  Dims shape = x.shape();
  shape.at(axis) = size;
  return reshape(assume_rank(op, x, if_equal(x.dim(axis), size, 0, -1)), shape);
}

}  // namespace tirc::paddle
