#include "lowering/emit/scope.h"

#include <algorithm>

#include "lowering/emit/math.h"

namespace tirc::lowering {
namespace {

bool may_fault(const Expr& expr) {
  return std::ranges::any_of(nodes_in(expr), [](const ExprNode* node) {
    return node->divides_integers() || node->kind == ExprNode::checked;
  });
}

// Independent chains that hide the latency of an addition, or of a polynomial.
constexpr int fold_registers = 4;
constexpr int widest_spacing = 4;  // Of elements that are worth loading as one run.

bool has_fold_over(const Expr& expr, Dim symbol) {
  const std::vector<const ExprNode*> nodes = nodes_in(expr);
  return std::any_of(nodes.begin(), nodes.end(), [&](const ExprNode* node) {
    return node->kind == ExprNode::fold && node->uses(symbol);
  });
}

}  // namespace

bool diverges(const Expr& expr, Dim symbol) {
  const std::vector<const ExprNode*> nodes = nodes_in(expr);
  return std::any_of(nodes.begin(), nodes.end(), [&](const ExprNode* node) {
    return (node->kind == ExprNode::guarded || node->kind == ExprNode::fold) &&
           std::any_of(node->dims.begin(), node->dims.end(),
                       [&](Dim dim) { return depends_on(dim, symbol); });
  });
}

void Scope::bind(Dim symbol, Val value) {
  levels_.back().symbols.emplace_back(symbol, code_.constant(DType::i64, value));
}

void Scope::bind_lanes(Dim symbol, Val first, int lanes) {
  bind(symbol, first);
  levels_.back().lane = {symbol, lanes};
}

const Val* Scope::find(Dim symbol) const {
  for (auto level = levels_.rbegin(); level != levels_.rend(); ++level) {
    for (const auto& [bound, value] : level->symbols) {
      if (bound == symbol) return &value;
    }
  }
  return nullptr;
}

bool Scope::varies(std::span<const Dim> symbols) const {
  return lane().count > 1 && std::any_of(symbols.begin(), symbols.end(), [&](Dim symbol) {
           const Val* value = find(symbol);
           return symbol == lane().symbol || (value != nullptr && value->lanes() > 1);
         });
}

Val Scope::argument(const Argument& argument) {
  const auto index = std::find(arguments_.begin(), arguments_.end(), argument) - arguments_.begin();
  if (index == std::ssize(arguments_)) {
    arguments_.push_back(argument);
    code_.at_entry([&] {
      argument_values_.push_back((code_.pointer(code_.parameter(0), DType::i64) + index).load());
    });
  }
  return argument_values_[index];
}

Val Scope::dim(Dim dim) { return evaluate(dim, false); }

bool Scope::can_evaluate(const Dims& dims) const {
  return std::all_of(dims.begin(), dims.end(), [&](const Dim& dim) {
    const std::span<const Dim> symbols = symbols_in(dim);
    return std::all_of(symbols.begin(), symbols.end(),
                       [&](Dim symbol) { return !is_local(symbol) || find(symbol) != nullptr; });
  });
}

Val Scope::none_negative(const Dims& dims) {
  Val signs = code_.constant(DType::i64, 0);
  for (const Dim& bound : dims) signs = signs | dim(bound);
  return signs >= 0;
}

Val Scope::evaluate(Dim dim, bool in_lanes) {
  if (dim.is_constant()) return code_.constant(DType::i64, dim.value());
  if (!has_locals(dim)) return argument(dim);
  if (dim.kind() == Dim::Kind::symbol) {
    const Val* value = find(dim);
    if (value == nullptr) throw std::logic_error("unbound symbol " + dim.name());
    const bool spreads = in_lanes && dim == lane().symbol && lane().count > 1;
    return spreads ? *value + code_.lane_numbers(lane().count) : *value;
  }
  if (dim.kind() == Dim::Kind::sum || dim.kind() == Dim::Kind::product)
    return evaluate_polynomial(dim, in_lanes);
  if (dim.kind() == Dim::Kind::floor_div && !varies(symbols_in(dim))) {
    for (const Bindings& level : levels_) {
      if (const auto found = level.quotients.find(dim); found != level.quotients.end())
        return found->second;
    }
  }
  Vals operands;
  for (const Dim& operand : dim.operands()) operands.push_back(evaluate(operand, in_lanes));
  return dim_step(dim, operands);
}

// Gathers the terms by their local factors, so that each stride is one argument, and adds the
// outer loops' terms first, so that their sum can leave the inner loops.
Val Scope::evaluate_polynomial(Dim dim, bool in_lanes) {
  struct Term {
    Dims locals;
    Dim stride;
    size_t level = 0;
  };
  std::vector<Term> terms;
  const bool is_sum = dim.kind() == Dim::Kind::sum;
  for (size_t i = 0; i < (is_sum ? dim.operands().size() : 1); ++i) {
    const Dim monomial = is_sum ? dim.operands()[i] : dim;
    Term term{{}, is_sum ? dim.coefficients()[i] : 1};
    for (const Dim& factor :
         monomial.kind() == Dim::Kind::product ? monomial.operands() : std::span(&monomial, 1)) {
      if (has_locals(factor)) {
        term.locals.push_back(factor);
      } else {
        term.stride = term.stride * factor;
      }
    }
    for (size_t level = 0; level < levels_.size(); ++level) {
      for (const auto& binding : levels_[level].symbols) {
        if (depends_on(monomial, binding.first)) term.level = level;
      }
    }
    const auto same = std::find_if(terms.begin(), terms.end(),
                                   [&](const Term& other) { return other.locals == term.locals; });
    if (same == terms.end()) {
      terms.push_back(std::move(term));
    } else {
      same->stride = same->stride + term.stride;
    }
  }
  std::stable_sort(terms.begin(), terms.end(),
                   [](const Term& a, const Term& b) { return a.level < b.level; });
  Val sum = code_.constant(DType::i64, 0);
  for (const Term& term : terms) {
    Val value = evaluate(term.stride, false);
    for (const Dim& factor : term.locals) value = value * evaluate(factor, in_lanes);
    sum = sum + value;
  }
  return sum + dim.value();
}

Ptr Scope::pointer(Place place) {
  const Val address = place.buffer == scratch_buffer ? code_.parameter(3) : argument(place.buffer);
  Ptr base;
  code_.at_entry([&] { base = code_.pointer(address, place.dtype); });
  return base + dim(place.offset);
}

// Calls `access` with an address, a first lane and a number of lanes, until all are covered.
void Scope::for_each_address(Place place, const std::function<void(Ptr, int, int)>& access) {
  const std::span<const Dim> symbols = symbols_in(place.offset);
  if (!varies(symbols)) return access(pointer(place), 0, 1);
  const int lanes = lane().count;
  const bool gathers = std::any_of(symbols.begin(), symbols.end(), [&](const Dim& symbol) {
    return symbol != lane().symbol && varies({&symbol, 1});
  });
  const std::optional<Dim> stride = gathers ? std::nullopt : stride_of(place.offset, lane().symbol);
  if (stride == Dim(1)) return access(pointer(place), 0, lanes);
  const Ptr base = pointer(stride ? place : place.at(0));
  const Val offsets = stride ? dim(*stride) : evaluate(place.offset, true);
  for (int i = 0; i < lanes; ++i) access(base + (stride ? offsets * i : offsets.part(i, 1)), i, 1);
}

// Elements that lie only a few apart are loaded as one run, and picked out by a shuffle.
std::optional<Val> Scope::load_spaced(Place place) {
  const int lanes = lane().count;
  const auto is_gathered = [&](Dim symbol) {
    return symbol != lane().symbol && varies({&symbol, 1});
  };
  if (lanes < 4 || std::ranges::any_of(symbols_in(place.offset), is_gathered)) return std::nullopt;
  const Dim stride = stride_of(place.offset, lane().symbol).value_or(0);
  if (!stride.is_constant() || stride.value() < 2 || stride.value() > widest_spacing)
    return std::nullopt;
  std::vector<int> sources(lanes);
  for (int i = 0; i < lanes; ++i) sources[i] = i * static_cast<int>(stride.value());
  return pointer(place).load(sources.back() + 1).shuffled(sources);
}

Val Scope::load(Place place) {
  if (const std::optional<Val> spaced = load_spaced(place)) return *spaced;
  Val result;
  for_each_address(place, [&](Ptr address, int first, int count) {
    const Val part = address.load(count);
    result = first == 0 ? part : result.splat(lane().count).with_lane(first, part);
  });
  return result;
}

void Scope::store(Place place, Val value) {
  for_each_address(place, [&](Ptr address, int first, int count) {
    address.store(value.part(first, count).splat(count));
  });
}

void Scope::store(const Store& store) { this->store(store.place, value(store.value)); }

Val Scope::value(const Expr& expr) {
  for (const Bindings& level : levels_) {
    if (const auto found = level.values.find(expr.get()); found != level.values.end())
      return found->second;
  }
  const Val result = compute(*expr);
  return levels_.back().values[expr.get()] = result;
}

void Scope::hoist(const Expr& expr, bool is_used) {
  std::vector<std::pair<Expr, bool>> pending{{expr, is_used}};
  std::vector<const ExprNode*> seen;
  while (!pending.empty()) {
    const auto [next, used] = pending.back();
    pending.pop_back();
    if (std::find(seen.begin(), seen.end(), next.get()) != seen.end()) continue;
    seen.push_back(next.get());
    const auto is_bound = [&](Dim symbol) { return find(symbol) != nullptr; };
    if (std::all_of(next->locals.begin(), next->locals.end(), is_bound) &&
        (used || !may_fault(next))) {
      value(next);
    } else if (next->kind != ExprNode::guarded) {
      for (auto operand = next->operands.rbegin(); operand != next->operands.rend(); ++operand)
        pending.emplace_back(*operand, used && next->kind != ExprNode::fold);
    }
  }
}

void Scope::hoist_quotients(Dim dim) {
  if (!has_locals(dim)) return;
  for (const Dim& operand : dim.operands()) hoist_quotients(operand);
  if (dim.kind() != Dim::Kind::floor_div || !can_evaluate({dim})) return;
  const Val quotient = this->dim(dim);
  levels_.back().quotients.emplace(dim, quotient);
}

void Scope::hoist_quotients(const Store& store) {
  hoist_quotients(store.place.offset);
  for (const ExprNode* node : nodes_in(store.value)) {
    for (const Dim& dim : node->dims) hoist_quotients(dim);
  }
}

Val Scope::compute(const ExprNode& node) {
  const auto operand = [&](size_t i) { return value(node.operands[i]); };
  switch (node.kind) {
    case ExprNode::literal:
      // A trained scalar is an argument, so that layers which differ in nothing else share code.
      if (node.dtype == DType::f32 && (node.bits & 0xff) != 0)
        return argument(Dim(static_cast<int64_t>(node.bits))).to(DType::i32).bits_as(DType::f32);
      return code_.from_bits(node.dtype, node.bits);
    case ExprNode::index:
      return evaluate(node.dims[0], true);
    case ExprNode::load:
      return load(node.place());
    case ExprNode::accumulator:
      return accumulator(lane().count);
    case ExprNode::unary:
      return apply(static_cast<Unary::Kind>(node.operation), operand(0));
    case ExprNode::decay:
      return decay(operand(0));
    case ExprNode::binary: {
      const Val first = operand(0);
      const Val second = operand(1);
      code_.allow_contraction(node.contracts);
      const Val result = apply(static_cast<Binary::Kind>(node.operation), first, second);
      code_.allow_contraction(false);
      return result;
    }
    case ExprNode::select: {
      const Vals x{operand(0), operand(1), operand(2)};
      return select(x[0], x[1], x[2]);
    }
    case ExprNode::cast:
      return convert(operand(0), node.dtype);
    case ExprNode::bind: {
      const Val position = operand(0);
      const Level level(*this);
      bind(node.symbol, position);
      return operand(1);
    }
    case ExprNode::checked:
      return checked(node);
    case ExprNode::guarded:
      return guarded(node);
    case ExprNode::fold:
      return fold(node);
    case ExprNode::keep:
      store(node.place(), operand(0));
      return operand(0);
  }
  throw std::logic_error("unknown kind of expression");
}

Val Scope::checked(const ExprNode& node) {
  const Val given = value(node.operands[0]);
  const Val size = dim(node.dims[0]);
  const Val index = select(given < 0, given + size, given);
  code_.return_if(any((index < 0) | (index >= size)),
                  [&] { return code_.string_address("an index is out of range"); });
  return index;
}

Val Scope::guarded(const ExprNode& node) {
  const Var result(code_, code_.constant(node.dtype, 0, varies(node.locals) ? lane().count : 1));
  code_.branch(none_negative(node.dims), [&] {
    const Level level(*this);
    result.set(value(node.operands[0]));
  });
  return result.get();
}

// A long sum is taken in runs, each from zero, so that late terms do not drown in the total.
Val Scope::fold(const ExprNode& node) {
  const Val identity = value(node.operands[0]);
  const Val end = dim(node.dims[1]);
  const Val begin = dim(node.dims[0]);
  hoist(node.operands[1], false);
  if (static_cast<Combine>(node.operation) != Combine::sum || node.dtype != DType::f32 ||
      provably_less_equal(node.dims[1] - node.dims[0], longest_sum))
    return fold_run(node, begin, end, identity);
  const Var total(code_, identity.splat(varies(node.locals) ? lane().count : 1));
  code_.loop(begin, end, longest_sum, [&](Val first) {
    const Val run = fold_run(node, first, min(first + longest_sum, end), identity);
    total.set(total.get() + run);
  });
  return total.get();
}

Val Scope::fold_run(const ExprNode& node, Val begin, Val end, Val identity) {
  const auto combine = static_cast<Combine>(node.operation);
  const Expr& body = node.operands[1];
  const bool in_lanes = varies(node.locals);
  const Var position(code_, begin);
  const Var total(code_, identity.splat(in_lanes ? lane().count : 1));
  if (!in_lanes && !has_fold_over(body, node.symbol) && !diverges(body, node.symbol)) {
    const int lanes =
        target_.registers.bytes / static_cast<int>(std::max<int64_t>(size_bytes(node.dtype), 4));
    const Dim count = node.dims[1] - node.dims[0];

    for (const int width : {fold_registers * lanes, lanes}) {
      if (count.upper_bound() < width) continue;
      const Val part = fold_in_lanes(node, position, end, width, identity);
      total.set(apply(combine, total.get(), part));
      if (floor_mod(count, width) == 0) return total.get();
    }
  }
  code_.loop(position.get(), end, 1, [&](Val i) {
    const Level level(*this);
    bind(node.symbol, i);
    const Val term = value(body);
    total.set(apply(combine, total.get(), term));
  });
  return total.get();
}

// Folds as many whole vectors as fit from `position` on, and then their lanes.
Val Scope::fold_in_lanes(const ExprNode& node, const Var& position, Val end, int lanes,
                         Val identity) {
  const auto combine = static_cast<Combine>(node.operation);
  const Var totals(code_, identity.splat(lanes));
  code_.loop(position.get(), end - (lanes - 1), lanes, [&](Val i) {
    const Level level(*this);
    bind_lanes(node.symbol, i, lanes);
    const Val term = value(node.operands[1]);
    totals.set(apply(combine, totals.get(), term));
    position.set(i + lanes);
  });
  return across_lanes(totals.get(), [&](Val a, Val b) { return apply(combine, a, b); });
}

}  // namespace tirc::lowering
