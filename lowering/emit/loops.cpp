#include <algorithm>
#include <bit>

#include "lowering/emit/kernels.h"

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

// The numbers of lanes to try for the innermost loop, widest first; the last fits any extent.
std::vector<int> lane_counts(const Scope& scope, const Nest& nest) {
  const Loop& loop = nest.loops.back();
  const std::vector<const ExprNode*> nodes = nodes_in(nest.store.value);
  if (diverges(nest.store.value, loop.symbol) || folds_along_data(nodes, loop.symbol)) return {1};
  const int lanes = scope.target().vector_bytes / static_cast<int>(sizeof(float));
  // Each register of a fold is one chain of dependent additions, so it takes several.
  const bool folds = std::any_of(nodes.begin(), nodes.end(), [&](const ExprNode* node) {
    return node->kind == ExprNode::fold && node->uses(loop.symbol);
  });
  const Dim extent = loop.end - loop.begin;
  if (!extent.is_constant())
    return folds ? std::vector{4 * lanes, lanes, 1} : std::vector{lanes, 1};
  const int64_t count = std::max<int64_t>(extent.value(), 1);
  if (count < lanes) return {static_cast<int>(std::bit_floor(static_cast<uint64_t>(count)))};
  // Short cheap loops are unrolled, which lets their guards and addresses be shared.
  const bool widens = folds || (cost_of(nest.store.value) <= 4 && count % lanes == 0);
  int registers = widens ? static_cast<int>(std::min<int64_t>(count / lanes, 4)) : 1;
  while (!folds && count % (int64_t{registers} * lanes) != 0 && registers > 1) --registers;
  return {registers * lanes};
}

void emit_innermost(Scope& scope, const Nest& nest, std::span<const int> counts) {
  Code& code = scope.code();
  const Loop& loop = nest.loops.back();
  const Dim extent = loop.end - loop.begin;
  const Val begin = scope.dim(loop.begin);
  const Val end = extent.is_constant() ? begin + extent.value() : scope.dim(loop.end);
  const auto emit_widest = [&] {
    for_each_span(code, begin, end, counts[0], floor_mod(extent, counts[0]) == 0, [&](Val first) {
      const Scope::Level level(scope);
      scope.bind_lanes(loop.symbol, first, counts[0]);
      scope.store(nest.store);
    });
  };
  if (counts.size() == 1) return emit_widest();
  code.branch(end - begin >= counts[0], emit_widest,
              [&] { emit_innermost(scope, nest, counts.subspan(1)); });
}

void emit_from(Scope& scope, const Nest& nest, size_t depth) {
  if (depth == nest.loops.size()) return scope.store(nest.store);
  const Loop& loop = nest.loops[depth];
  const Val begin = scope.dim(loop.begin);
  const Val end = scope.dim(loop.end);
  scope.code().branch(begin < end, [&] {
    const Scope::Level level(scope);
    scope.hoist(nest.store.value);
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
