#include "tests/support/shrink.h"

#include <algorithm>

#include "ir/error.h"
#include "ir/passes/passes.h"
#include "ir/rewriter.h"
#include "ir/verify.h"
#include "ir/walk.h"

namespace tirc::test {
namespace {

using Edit = std::function<Function()>;

// Every edit lowers this.
size_t weight_of(const Function& function) {
  size_t weight = function.outputs.size();
  for_each_node(function.body, [&](const Node&) { ++weight; });
  return weight;
}

Function returning(Function function, Values results) {
  function.outputs.resize(results.size());
  function.body.results = std::move(results);
  return function;
}

Edit replacing(const Function& function, const Node& node, std::function<Values(Rewriter&)> by) {
  return [&function, &node, by = std::move(by)] {
    return Rewriter::run(function, [&](Rewriter& rewriter, const Node& old) {
      return &old == &node ? std::optional(by(rewriter)) : std::nullopt;
    });
  };
}

// The boldest first.
std::vector<Edit> edits_of(const Function& function) {
  std::vector<Edit> edits;
  for (const Node* node : function.body.nodes) {
    if (!node->results.empty() && node->result().constant() == nullptr)
      edits.emplace_back([&function, node] { return returning(function, {node->result()}); });
  }
  for (int64_t i = 0; function.outputs.size() > 1 && i < std::ssize(function.outputs); ++i) {
    Values results = function.body.results;
    results.erase(results.begin() + i);
    edits.emplace_back([&function, results] { return returning(function, results); });
  }
  const size_t cuts = edits.size();
  for_each_node(function.body, [&](const Node& node) {
    if (node.results.size() != 1 || node.result().constant() != nullptr) return;
    for (const Value operand : node.operands) {
      if (operand.dtype() != node.result().dtype() || operand.rank() != node.result().rank())
        continue;
      edits.push_back(
          replacing(function, node, [=](Rewriter& r) { return Values{r.mapped(operand)}; }));
    }
    edits.push_back(replacing(function, node, [&](Rewriter& r) {
      const std::string name = fmt::format("p{}", function.body.params.size());
      return Values{r.builder().param(name, node.result().type())};
    }));
  });
  std::reverse(edits.begin() + static_cast<ptrdiff_t>(cuts), edits.end());
  return edits;
}

std::optional<Function> smaller(const Function& function,
                                const std::function<bool(const Function&)>& fails) {
  for (const Edit& edit : edits_of(function)) {
    try {
      Function candidate = remove_dead_code(edit());
      verify(candidate);
      if (weight_of(candidate) < weight_of(function) && fails(candidate)) return candidate;
    } catch (const Error&) {
      continue;  // The edit is ill-typed.
    }
  }
  return std::nullopt;
}

}  // namespace

Function shrink(Function function, const std::function<bool(const Function&)>& fails) {
  while (std::optional<Function> next = smaller(function, fails)) function = std::move(*next);
  return function;
}

}  // namespace tirc::test
