#include "ir/passes/exactness.h"

#include <algorithm>
#include <cmath>

#include "ir/ops/control.h"
#include "ir/ops/creation.h"
#include "ir/passes/support.h"
#include "ir/walk.h"

namespace tirc {
namespace {

// Hand-made filters, such as Sobel's or a binomial blur, are multiples of this.
constexpr double round_weight_step = 1.0 / 256;

// How a value reaches a step function, by rising demand.
enum class Demand { none, step, rounding };

bool is_product(const Node& node) { return node.op.info().fusion == Fusion::product; }

bool rounds(const Node& node) {
  if (const auto* cast = node.as<Cast>()) {
    return cast->to != DType::f32 && cast->to != DType::f64 && cast->to != DType::boolean;
  }
  if (const auto* unary = node.as<Unary>()) {
    return unary->kind == Unary::floor || unary->kind == Unary::ceil ||
           unary->kind == Unary::round_even || unary->kind == Unary::round_away;
  }
  const auto* binary = node.as<Binary>();
  return binary && (binary->kind == Binary::floor_divide || binary->kind == Binary::modulo);
}

// Any op that makes integers or bools out of floats compares them in some way.
bool compares(const Node& node) {
  return node.regions.empty() && node.op.as<ShapeOf>() == nullptr &&
         std::ranges::any_of(node.results, [](Value result) { return !is_float(result.dtype()); });
}

// The values that carry the rounding errors of some earlier sum.
std::vector<bool> find_noisy_values(const Function& function) {
  std::vector<bool> noisy(function.value_count);
  const auto is_noisy = [&](Value value) -> bool { return noisy[value.id()]; };
  for_each_node(function.body, [&](const Node& node) {
    if (rounds(node) || !node.regions.empty()) return;
    const auto* binary = node.as<Binary>();
    const bool mixes = is_product(node) || (binary && binary->kind != Binary::maximum &&
                                            binary->kind != Binary::minimum);
    const auto passes_clean_values = [&](Value operand) {
      return is_float(operand.dtype()) && !operand.constant() && !is_noisy(operand);
    };
    const bool inherits = std::ranges::any_of(node.operands, is_noisy) &&
                          (mixes || std::ranges::none_of(node.operands, passes_clean_values));
    for (Value result : node.results)
      noisy[result.id()] = is_float(result.dtype()) && (inherits || has_inexact_sums(node));
  });
  return noisy;
}

class Demands {
 public:
  explicit Demands(const Function& function)
      : noisy_(find_noisy_values(function)), demands_(function.value_count) {
    visit(function.body);
  }

  Demand of(int64_t id) const { return demands_[id]; }

 private:
  // Returns whether that changed anything.
  bool raise(Value value, Demand demand) {
    const bool is_lost = demand == Demand::step && noisy_[value.id()];
    if (!is_float(value.dtype()) || is_lost || demand <= of(value.id())) return false;
    demands_[value.id()] = demand;
    return true;
  }

  void visit(const Block& block) {
    for (auto node = block.nodes.rbegin(); node != block.nodes.rend(); ++node) {
      if ((*node)->op.as<While>() != nullptr) {
        visit_loop(**node);
      } else if ((*node)->op.as<If>() != nullptr) {
        visit_branch(**node);
      } else {
        visit_op(**node);
      }
    }
  }

  void visit_op(const Node& node) {
    Demand demand = rounds(node) ? Demand::rounding : compares(node) ? Demand::step : Demand::none;
    for (Value result : node.results) demand = std::max(demand, of(result.id()));
    if (is_product(node)) demand = std::min(demand, Demand::step);
    for (Value operand : node.operands) raise(operand, demand);
  }

  void visit_branch(const Node& node) {
    for (const Block& region : node.regions) {
      for (size_t i = 0; i < node.results.size(); ++i)
        raise(region.results[i], of(node.results[i].id()));
      visit(region);
    }
  }

  // A carried value serves the next turn, and whatever follows the loop. The node's operands and
  // the body's results both start with the condition.
  void visit_loop(const Node& node) {
    const Block& body = node.regions[0];
    const auto hand_back = [&] {
      bool changed = false;
      for (size_t i = 0; i < node.results.size(); ++i) {
        const Demand demand = std::max(of(node.results[i].id()), of(body.params[i].id()));
        raise(node.operands[i + 1], demand);
        changed = raise(body.results[i + 1], demand) || changed;
      }
      return changed;
    };
    hand_back();
    do {
      visit(body);
    } while (hand_back());
  }

  std::vector<bool> noisy_;
  std::vector<Demand> demands_;
};

}  // namespace

bool has_inexact_sums(const Node& node) {
  const Tensor* weights = is_product(node) ? node.operands[1].constant() : nullptr;
  for (int64_t i = 0; weights && i < weights->element_count(); ++i) {
    const double steps = weights->real_at(i) / round_weight_step;
    if (steps != std::floor(steps)) return true;
  }
  return false;
}

std::vector<bool> find_exact_values(const Function& function) {
  const Demands demands(function);
  std::vector<bool> exact(function.value_count);
  for (int64_t id = 0; id < function.value_count; ++id) exact[id] = demands.of(id) != Demand::none;
  return exact;
}

}  // namespace tirc
