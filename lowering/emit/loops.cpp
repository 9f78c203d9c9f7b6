#include <algorithm>
#include <bit>

#include "lowering/emit/kernels.h"
#include "lowering/emit/math.h"

namespace tirc::lowering {
namespace {

// Whether the data runs along a fold rather than along the loop, so the fold should take the lanes.
bool folds_along_data(const std::vector<const ExprNode*>& nodes, Dim symbol) {
  for (const ExprNode* fold : nodes) {
    if (fold->kind != ExprNode::fold || !fold->uses(symbol)) continue;
    for (const ExprNode* load : nodes_in(fold->operands[1])) {
      if (load->kind == ExprNode::load && load->uses(symbol) &&
          stride_of(load->dims[0], fold->symbol) == Dim(1) &&
          stride_of(load->dims[0], symbol) != Dim(1))
        return true;
    }
  }
  return false;
}

bool calls_libm(const std::vector<const ExprNode*>& nodes) {
  return std::any_of(nodes.begin(), nodes.end(), [](const ExprNode* node) {
    return node->kind == ExprNode::unary &&
           !is_vectorised(static_cast<Unary::Kind>(node->operation), node->dtype);
  });
}

// The numbers of lanes to try for the innermost loop, widest first; the last fits any extent.
std::vector<int> lane_counts(const Scope& scope, const Nest& nest) {
  const Loop& loop = nest.loops.back();
  const std::vector<const ExprNode*> nodes = nodes_in(nest.store.value);
  if (diverges(nest.store.value, loop.symbol) || folds_along_data(nodes, loop.symbol)) return {1};
  const int lanes = scope.target().registers.lanes(DType::f32);
  // Each register of a fold is one chain of dependent additions, so it takes several.
  const bool folds = std::any_of(nodes.begin(), nodes.end(), [&](const ExprNode* node) {
    return node->kind == ExprNode::fold && node->uses(loop.symbol);
  });
  // The steps of a polynomial depend on each other too.
  const bool has_polynomial = std::any_of(nodes.begin(), nodes.end(), [&](const ExprNode* node) {
    return node->is_slow_unary() && node->uses(loop.symbol);
  });
  const int widest = folds ? 4 * lanes : has_polynomial && !calls_libm(nodes) ? 3 * lanes : lanes;
  const Dim extent = loop.end - loop.begin;
  if (!extent.is_constant())
    return widest > lanes ? std::vector{widest, lanes, 1} : std::vector{lanes, 1};
  const auto count = static_cast<uint64_t>(std::max<int64_t>(extent.value(), 1));
  // LLVM takes a vector apart to carry it around a loop, unless its width is a power of two.
  return {count >= static_cast<uint64_t>(widest) ? widest
                                                 : static_cast<int>(std::bit_floor(count))};
}

void emit_innermost(Scope& scope, const Nest& nest, std::span<const int> counts) {
  Code& code = scope.code();
  const Loop& loop = nest.loops.back();
  const Dim extent = loop.end - loop.begin;
  const Val begin = scope.dim(loop.begin);
  const Val end = extent.is_constant() ? begin + extent.value() : scope.dim(loop.end);
  const int lanes = counts[0];
  const auto store = [&](Val first) {
    const Scope::Level level(scope);
    scope.bind_lanes(loop.symbol, first, lanes);
    scope.store(nest.store);
  };
  const auto emit_widest = [&] {
    if (!extent.is_constant() ||
        extent.value() * (cost_of(nest.store.value) + 1) > most_unrolled_cost * lanes)
      return for_each_span(code, begin, end, lanes, floor_mod(extent, lanes) == 0, store);
    for (int64_t i = 0; i < extent.value(); i += lanes)
      store(begin + std::min(i, extent.value() - lanes));
  };
  if (counts.size() == 1) return emit_widest();
  code.branch(end - begin >= counts[0], emit_widest,
              [&] { emit_innermost(scope, nest, counts.subspan(1)); });
}

void emit_from(Scope& scope, const Nest& nest, size_t depth) {
  if (depth == nest.loops.size()) return scope.store(nest.store);
  // A guard that the loops to come do not affect picks between two nests.
  if (const ExprNode& value = *nest.store.value;
      value.kind == ExprNode::guarded && scope.can_evaluate(value.dims)) {
    const auto emit_with = [&](Expr element) {
      emit_from(scope, {nest.loops, {nest.store.place, std::move(element)}}, depth);
    };
    return scope.code().branch(
        scope.none_negative(value.dims), [&] { emit_with(value.operands[0]); },
        [&] { emit_with(expr::number(value.dtype, 0)); });
  }
  const Loop& loop = nest.loops[depth];
  const Val begin = scope.dim(loop.begin);
  const Val end = scope.dim(loop.end);
  scope.code().branch(begin < end, [&] {
    const Scope::Level level(scope);
    scope.hoist_quotients(nest.store);
    scope.hoist(nest.store.value, depth + 1 == nest.loops.size());
    if (depth + 1 == nest.loops.size())
      return emit_innermost(scope, nest, lane_counts(scope, nest));
    scope.code().loop(begin, end, 1, [&](Val i) {
      const Scope::Level turn(scope);
      scope.bind(loop.symbol, i);
      emit_from(scope, nest, depth + 1);
    });
  });
}

}  // namespace

void for_each_span(Code& code, Val begin, Val end, int width, bool divides,
                   const std::function<void(Val)>& body) {
  begin = code.constant(DType::i64, begin);
  end = code.constant(DType::i64, end);
  code.loop(begin, end, width, [&](Val i) { body(divides ? i : min(i, end - width)); });
}

void emit(Scope& scope, const Nest& nest) {
  const Scope::Level level(scope);
  emit_from(scope, nest, 0);
}

void emit(Scope& scope, const LoopKernel& kernel, const Units& units) {
  Code& code = scope.code();
  code.loop(units.first, units.end, 1, [&](Val unit) {
    const Scope::Level level(scope);
    scope.bind(kernel.unit, unit);
    for (const LoopKernel::Part& part : kernel.parts) {
      code.branch(kernel.parts.size() == 1 ? Val(1) : unit < scope.dim(part.units), [&] {
        const Scope::Level inner(scope);
        for (const auto& [symbol, value] : part.locals) scope.bind(symbol, scope.dim(value));
        emit(scope, part.nest);
      });
    }
  });
}

}  // namespace tirc::lowering
