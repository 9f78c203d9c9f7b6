#include "lowering/plan/nests.h"

#include <algorithm>

namespace tirc::lowering {
namespace {

constexpr int64_t unit_cost = 16384;  // In element operations: a few microseconds.
constexpr int64_t widest_vector = 16;
constexpr int64_t transposing_chunk = 256;  // Cache lines that stay in the first level.

Dim extent_of(const Loop& loop) { return loop.end - loop.begin; }

// Whether a step of `outer` moves every access as far as a whole turn of `inner`.
bool walk_as_one(const Store& store, const Loop& outer, const Loop& inner) {
  DimMap carry{{outer.symbol, outer.symbol + 1}, {inner.symbol, inner.symbol - extent_of(inner)}};
  // Only linear uses count: the simplifier may have relied on the symbols' ranges in any other.
  const auto unmoved = [&](Dim dim) {
    return stride_of(dim, inner.symbol) && stride_of(dim, outer.symbol) &&
           substitute(dim, carry) == dim;
  };
  const std::vector<const ExprNode*> nodes = nodes_in(store.value);
  return unmoved(store.place.offset) &&
         std::all_of(nodes.begin(), nodes.end(), [&](const ExprNode* node) {
           return std::all_of(node->dims.begin(), node->dims.end(), unmoved);
         });
}

// The cost of one element, folds included when they run anew for each.
int64_t element_cost(const Expr& value, const Loop& inner, const Estimator& estimate) {
  int64_t cost = cost_of(value) + 1;
  for (const ExprNode* node : nodes_in(value)) {
    if (node->kind == ExprNode::fold && node->uses(inner.symbol))
      cost = std::min(cost * estimate(node->dims[1] - node->dims[0]), unit_cost);
  }
  return cost;
}

bool transposes(const Nest& nest) {
  const std::vector<const ExprNode*> nodes = nodes_in(nest.store.value);
  return std::any_of(nodes.begin(), nodes.end(), [&](const ExprNode* node) {
    if (node->kind != ExprNode::load) return false;
    const std::optional<Dim> stride = stride_of(node->dims[0], nest.loops.back().symbol);
    return stride && stride->upper_bound() > 2;
  });
}

// A chunk of a vectorised loop is whole vectors, and divides a constant extent if it can.
int64_t vector_chunk(int64_t wanted, Dim extent) {
  const int64_t chunk = std::max<int64_t>(wanted / widest_vector, 4) * widest_vector;
  if (!extent.is_constant()) return chunk;
  for (int64_t size = 2 * chunk; size >= chunk / 2; size -= widest_vector / 2) {
    if (extent.value() % size == 0) return size;
  }
  return extent.value() < 2 * chunk ? std::max<int64_t>(extent.value(), 1) : chunk;
}

// The loops outside some loop, and chunks of that loop, become the units.
LoopKernel::Part divide(Draft& draft, Nest nest, Dim unit, bool whole_lines,
                        const Estimator& estimate) {
  std::vector<Loop>& loops = nest.loops;
  if (loops.size() <= (whole_lines ? 1 : 0)) return {1, {}, std::move(nest)};
  const size_t last = loops.size() - 1;
  size_t split = last;
  int64_t cost = element_cost(nest.store.value, loops.back(), estimate);
  while (split > 0 &&
         (cost * estimate(loops[split].end) < unit_cost || (whole_lines && split == last)))
    cost *= estimate(loops[split--].end);

  const Dim extent = loops[split].end;
  int64_t chunk = std::max<int64_t>(unit_cost / cost, 1);
  // A transpose reads each cache line for several outer positions, so those run back to back.
  const bool chunks_first = split == last && split > 0 && transposes(nest);
  if (split == last) chunk = vector_chunk(chunks_first ? transposing_chunk : chunk, extent);

  Dims counts;
  for (size_t i = 0; i < split; ++i) counts.push_back(loops[i].end);
  counts.insert(chunks_first ? counts.begin() : counts.end(), ceil_div(extent, chunk));
  const Dims digits = unravel(unit, counts);

  LoopKernel::Part part{product(counts)};
  for (size_t i = 0; i < split; ++i)
    part.locals.emplace_back(loops[i].symbol, digits[chunks_first ? i + 1 : i]);
  const Dim start = (chunks_first ? digits.front() : digits.back()) * chunk;
  const Dim first = draft.new_index(extent);
  part.locals.emplace_back(first, start);
  const bool divides = floor_mod(extent, chunk) == 0;
  loops[split].begin = first;
  loops[split].end = divides ? first + chunk : min(first + chunk, extent);
  loops.erase(loops.begin(), loops.begin() + static_cast<ptrdiff_t>(split));
  part.nest = std::move(nest);
  return part;
}

}  // namespace

Nest make_nest(Draft& draft, const Dims& shape, const std::function<Store(const Dims&)>& store_at,
               std::optional<int64_t> line_axis) {
  Nest nest;
  Dims index(shape.size(), 0);
  const auto add_loop = [&](int64_t axis) {
    index[axis] = nest.loops.emplace_back(draft.new_loop(shape[axis])).symbol;
  };
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] != 1 && axis != line_axis) add_loop(axis);
  }
  if (line_axis) add_loop(*line_axis);
  nest.store = store_at(index);
  return line_axis ? nest : merge_loops(draft, std::move(nest));
}

Nest merge_loops(Draft& draft, Nest nest) {
  std::vector<Loop>& loops = nest.loops;
  for (size_t inner = loops.size(); inner-- > 1;) {
    Loop& outer = loops[inner - 1];
    if (loops[inner].begin != 0 || has_locals(loops[inner].end) ||
        !walk_as_one(nest.store, outer, loops[inner]))
      continue;
    const Dim turn = loops[inner].end;
    const Dim merged =
        has_locals(outer.end) ? draft.new_symbol() : draft.new_index(outer.end * turn);
    DimMap renamed{{outer.symbol, 0}, {loops[inner].symbol, merged}};
    nest.store.place.offset = substitute(nest.store.place.offset, renamed);
    nest.store.value = substitute(nest.store.value, renamed);
    outer = {merged, outer.begin * turn, outer.end * turn};
    loops.erase(loops.begin() + static_cast<ptrdiff_t>(inner));
  }
  return nest;
}

Kernel make_loop_kernel(Draft& draft, Nests nests, bool whole_lines, const Estimator& estimate) {
  LoopKernel body{draft.new_index(Dim::max_size * Dim::max_size)};
  Dim units = 0;
  for (Nest& nest : nests) {
    Dim count = 1;
    for (const Loop& loop : nest.loops) count = count * loop.end;
    if (count == 0) continue;
    int64_t operations = 0;
    for (const ExprNode* node : nodes_in(nest.store.value))
      operations += node->kind == ExprNode::unary || node->kind == ExprNode::binary ? 1 : 0;
    draft.label().flops = draft.label().flops + count * operations;
    body.parts.push_back(divide(draft, std::move(nest), body.unit, whole_lines, estimate));
    units = body.parts.size() == 1 ? body.parts[0].units : max(units, body.parts.back().units);
  }
  return {std::move(body), {units}};
}

}  // namespace tirc::lowering
