#include <algorithm>

#include "ir/error.h"
#include "ir/interpreter.h"
#include "ir/ops/creation.h"
#include "ir/ops/movement.h"
#include "ir/passes/passes.h"
#include "ir/passes/support.h"
#include "ir/walk.h"

namespace tirc {
namespace {

// How large a result may be when it is much larger than its operands.
constexpr double max_repeated_elements = 1 << 14;
constexpr double max_computed_elements = 1 << 22;
constexpr double max_multiplications = 1 << 30;  // The interpreter takes seconds for these.

constexpr int64_t max_total_growth_bytes = 1 << 29;  // Of all results over their operands.

bool only_repeats(const Op& op) {
  return op.as<BroadcastTo>() || op.as<Tile>() || op.as<Pad>() || op.as<Full>() || op.as<Zeros>() ||
         op.as<Ones>() || op.as<Eye>();
}

bool is_worth_folding(const Op& op, const Tensors& operands) {
  Types types;
  double read = 0;
  for (const Tensor& operand : operands) {
    types.push_back(operand.type());
    read += operand.element_count();
  }
  Inference inference(types);
  double written = 0;
  for (const TensorType& type : op.infer(inference)) written += type.element_count().value();
  if (op.info().fusion == Fusion::product &&
      written * operands[0].shape().back() > max_multiplications) {
    return false;
  }
  if (only_repeats(op)) return written <= std::max(2 * read, max_repeated_elements);
  return written <= std::max(2 * read, max_computed_elements);
}

// Keeps folded tensors out of the new function until something else needs them, so that each step
// of a chain over a large weight is freed by the next.
class Folder {
 public:
  explicit Folder(const Function& function)
      : unfolded_uses_(count_uses(function)), tensors_(function.value_count) {}

  std::optional<Values> rewrite(Rewriter& rewriter, const Node& old) {
    if (!old.binds.empty() || old.as<Constant>()) return std::nullopt;
    Tensors operands;
    for (Value operand : own_operands(old)) {
      const std::optional<Tensor>& folded = tensors_[operand.id()];
      const Tensor* tensor = folded ? &*folded : rewriter.mapped(operand).constant();
      if (!tensor) return std::nullopt;
      operands.push_back(*tensor);
    }
    int64_t growth = 0;
    for (const Value result : old.results) {
      const Dim count = result.type().element_count();
      if (count.is_constant())
        growth += std::min(count.value(), max_total_growth_bytes) * size_bytes(result.dtype());
    }
    for (const Tensor& operand : operands) growth -= operand.size_bytes();
    if (growth > 0 && growth_ + growth > max_total_growth_bytes) return std::nullopt;
    const std::optional<Tensors> results = try_fold(rewriter.mapped(old.op), operands);
    if (!results) return std::nullopt;
    growth_ += std::max<int64_t>(growth, 0);
    for (size_t i = 0; i < results->size(); ++i) tensors_[old.results[i].id()] = (*results)[i];
    for (Value operand : old.operands) {
      if (--unfolded_uses_[operand.id()] == 0) tensors_[operand.id()].reset();
    }
    return Values(results->size());
  }

  Value resolve(Rewriter& rewriter, Value old) {
    return made_.get(rewriter, old,
                     [&] { return rewriter.builder().constant(*tensors_[old.id()]); });
  }

 private:
  std::vector<int64_t> unfolded_uses_;
  std::vector<std::optional<Tensor>> tensors_;
  ScopedCache<Value> made_;
  int64_t growth_ = 0;
};

}  // namespace

std::optional<Tensors> try_fold(const Op& op, const Tensors& operands) {
  if (op.info().random || op.info().fusion == Fusion::control || !has_constant_attrs(op)) {
    return std::nullopt;
  }
  try {
    return is_worth_folding(op, operands) ? std::optional(evaluate(op, operands)) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;  // The fault belongs to the run, which may never reach this op.
  }
}

Function fold_constants(const Function& function) {
  Folder folder(function);
  return remove_dead_code(Rewriter::run(function, std::bind_front(&Folder::rewrite, &folder),
                                        std::bind_front(&Folder::resolve, &folder)));
}

}  // namespace tirc
