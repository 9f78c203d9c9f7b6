#include <algorithm>

#include "ir/ops/control.h"
#include "ir/ops/creation.h"
#include "ir/passes/passes.h"
#include "ir/passes/support.h"
#include "ir/walk.h"

namespace tirc {
namespace {

struct Computation {
  Op op;
  Values operands;
  bool operator==(const Computation&) const = default;
};

struct HashComputation {
  size_t operator()(const Computation& computation) const {
    size_t hash = std::hash<std::string_view>()(computation.op.name());
    const auto mix = [&](size_t part) { hash = (hash ^ part) * 0x100000001b3; };
    for (Value operand : computation.operands) mix(operand.id());
    for_each_dim(computation.op, [&](Dim dim) { mix(dim.hash()); });
    if (const auto* constant = computation.op.as<Constant>()) {
      // The first bytes tell weights apart, and leave the rest of a mapped file unread.
      const size_t size = constant->value.size_bytes();
      mix(size);
      mix(std::hash<std::string_view>()(
          {constant->value.data<char>(), std::min<size_t>(size, 1024)}));
    }
    return hash;
  }
};

class Merger {
 public:
  std::optional<Values> operator()(Rewriter& rewriter, const Node& old) {
    if (old.as<ReadDims>()) return merge_reads(rewriter, old);
    if (old.op.info().random || !old.regions.empty() || !old.binds.empty()) return std::nullopt;
    const Computation key{rewriter.mapped(old.op), rewriter.mapped(old.operands)};
    return results_.get(rewriter, key, [&] { return rewriter.copy(old); });
  }

 private:
  Values merge_reads(Rewriter& rewriter, const Node& old) {
    const Dims& entries = old.as<ReadDims>()->values;
    const Dims first = reads_.get(rewriter, rewriter.mapped(old.operands[0]), [&] {
      rewriter.copy(old);
      return rewriter.mapped(entries);
    });
    for (size_t i = 0; i < entries.size(); ++i) {
      if (entries[i] != first[i] && is_bound_by(old.binds, entries[i])) {
        rewriter.replace(entries[i], first[i]);
      }
    }
    return {};
  }

  ScopedCache<Computation, Values, HashComputation> results_;
  ScopedCache<Value, Dims> reads_;
};

}  // namespace

Function merge_duplicates(const Function& function) {
  Merger merger;
  return remove_dead_code(Rewriter::run(function, std::ref(merger)));
}

}  // namespace tirc
