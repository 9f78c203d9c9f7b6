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

constexpr double max_total_growth_bytes = 1 << 29;  // Of all results over their operands.

bool only_repeats(const Op& op) {
  return op.as<BroadcastTo>() || op.as<Tile>() || op.as<Pad>() || op.as<Full>() || op.as<Zeros>() ||
         op.as<Ones>() || op.as<Eye>();
}

// If it is, takes what the results add to the operands' size out of `spare_bytes`.
bool is_worth_folding(const Op& op, const Tensors& operands, double& spare_bytes) {
  Types types;
  double read = 0, growth_bytes = 0;
  for (const Tensor& operand : operands) {
    types.push_back(operand.type());
    read += operand.element_count();
    growth_bytes -= operand.size_bytes();
  }
  Inference inference(types);
  double written = 0;
  for (const TensorType& type : op.infer(inference)) {
    const auto count = static_cast<double>(type.element_count().value());
    written += count;
    growth_bytes += count * size_bytes(type.dtype);
  }
  if (op.info().fusion == Fusion::product &&
      written * operands[0].shape().back() > max_multiplications) {
    return false;
  }
  const double most = only_repeats(op) ? max_repeated_elements : max_computed_elements;
  if (written > std::max(2 * read, most) || growth_bytes > spare_bytes) return false;
  spare_bytes -= std::max(growth_bytes, 0.0);
  return true;
}

std::optional<Tensors> fold_within(const Op& op, const Tensors& operands, double& spare_bytes) {
  if (op.info().random || op.info().fusion == Fusion::control || !has_constant_attrs(op)) {
    return std::nullopt;
  }
  try {
    if (!is_worth_folding(op, operands, spare_bytes)) return std::nullopt;
    return evaluate(op, operands);
  } catch (const Error&) {
    return std::nullopt;  // The fault belongs to the run, which may never reach this op.
  }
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
    const auto results = fold_within(rewriter.mapped(old.op), operands, spare_bytes_);
    if (!results) return std::nullopt;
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
  double spare_bytes_ = max_total_growth_bytes;
};

}  // namespace

std::optional<Tensors> try_fold(const Op& op, const Tensors& operands) {
  double spare_bytes = max_total_growth_bytes;
  return fold_within(op, operands, spare_bytes);
}

Function fold_constants(const Function& function) {
  Folder folder(function);
  return remove_dead_code(Rewriter::run(function, std::bind_front(&Folder::rewrite, &folder),
                                        std::bind_front(&Folder::resolve, &folder)));
}

}  // namespace tirc
