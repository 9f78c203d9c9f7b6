// Moves products that every turn of a loop would repeat in front of it, such as an attention
// decoder's projection of the encoder's output. Cheaper ops stay, to be fused with their users.
#include <algorithm>
#include <unordered_set>

#include "ir/ops/control.h"
#include "ir/ops/gather.h"
#include "ir/passes/passes.h"
#include "ir/passes/support.h"
#include "ir/walk.h"

namespace tirc {
namespace {

// A loop may run no turn at all, so nothing that can fail may leave it.
bool cannot_fail(const Node& node) {
  const Op& op = node.op;
  if (node.dynamic || !node.guards.empty() || op.info().fusion == Fusion::external ||
      op.info().fusion == Fusion::control)
    return false;
  if (op.as<Binary>() != nullptr) return is_float(node.operands[0].dtype());
  return op.as<Take>() == nullptr && op.as<TakeAlongAxis>() == nullptr &&
         op.as<GatherNd>() == nullptr;
}

// In order: the body's invariant products, and the nodes of the body that they need.
std::vector<const Node*> worth_hoisting(const Node& loop) {
  const Block& body = loop.regions[0];
  std::unordered_set<Value> varying(body.params.begin(), body.params.end());
  Dims varying_symbols = loop.binds;
  std::vector<const Node*> invariant;
  for (const Node* node : body.nodes) {
    bool varies = !cannot_fail(*node);
    for (const Value& operand : node->operands) varies = varies || varying.contains(operand);
    for_each_dim(node->op, [&](Dim dim) {
      for (const Dim& symbol : varying_symbols) varies = varies || depends_on(dim, symbol);
    });
    varying_symbols.insert(varying_symbols.end(), node->binds.begin(), node->binds.end());
    if (varies) {
      varying.insert(node->results.begin(), node->results.end());
    } else {
      invariant.push_back(node);
    }
  }
  std::unordered_set<const Node*> needed;
  for (auto node = invariant.rbegin(); node != invariant.rend(); ++node) {
    if ((*node)->op.info().fusion != Fusion::product && !needed.contains(*node)) continue;
    needed.insert(*node);
    for (const Value& operand : (*node)->operands) needed.insert(operand.node());
  }
  std::erase_if(invariant, [&](const Node* node) { return !needed.contains(node); });
  return invariant;
}

}  // namespace

Function hoist_invariants(const Function& function) {
  std::unordered_map<const Node*, Value> hoisted;
  const auto hoist = [&](Rewriter& rewriter, const Node& node) {
    Values operands;
    for (const Value& operand : node.operands) {
      const auto moved = hoisted.find(operand.node());
      operands.push_back(moved != hoisted.end() ? moved->second : rewriter.mapped(operand));
    }
    rewriter.builder().set_origin(node.origin);
    hoisted[&node] = rewriter.builder().call(rewriter.mapped(node.op), operands);
  };
  return Rewriter::run(function, [&](Rewriter& rewriter, const Node& old) -> std::optional<Values> {
    if (const auto moved = hoisted.find(&old); moved != hoisted.end()) return Values{moved->second};
    if (old.as<While>() == nullptr) return std::nullopt;
    for (const Node* node : worth_hoisting(old)) hoist(rewriter, *node);
    rewriter.builder().set_origin(old.origin);
    return std::nullopt;
  });
}

}  // namespace tirc
