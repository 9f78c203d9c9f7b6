#include <algorithm>
#include <unordered_set>

#include "ir/passes/passes.h"
#include "ir/rewriter.h"
#include "ir/walk.h"

namespace tirc {
namespace {

class Liveness {
 public:
  explicit Liveness(const Function& function) : values_(function.value_count) {
    visit(function.body);
  }

  bool found_dead_code() const { return found_dead_code_; }

  bool is_live(const Node& node) const {
    const auto is_read = [&](Value value) { return values_[value.id()]; };
    const auto is_needed = [&](Dim symbol) { return symbols_.contains(symbol); };
    return std::any_of(node.results.begin(), node.results.end(), is_read) ||
           std::any_of(node.binds.begin(), node.binds.end(), is_needed);
  }

 private:
  void need(Dim dim) {
    for (Dim symbol : symbols_in(dim)) symbols_.insert(symbol);
  }

  void visit(const Block& block) {
    for (Value result : block.results) values_[result.id()] = true;
    for (auto next = block.nodes.rbegin(); next != block.nodes.rend(); ++next) {
      const Node& node = **next;
      if (!is_live(node)) {
        found_dead_code_ = true;
        continue;
      }
      for (Value operand : node.operands) values_[operand.id()] = true;
      for_each_dim(node.op, [&](Dim dim) { need(dim); });
      for (Value result : node.results) {
        for (Dim dim : result.shape()) need(dim);
      }
      for (const Block& region : node.regions) visit(region);
    }
  }

  std::vector<bool> values_;
  std::unordered_set<Dim> symbols_;
  bool found_dead_code_ = false;
};

}  // namespace

Function remove_dead_code(const Function& function) {
  const Liveness liveness(function);
  if (!liveness.found_dead_code()) return function;
  return Rewriter::run(function, [&](Rewriter&, const Node& old) {
    return liveness.is_live(old) ? std::nullopt : std::optional(Values(old.results.size()));
  });
}

}  // namespace tirc
