#include "lowering/program/expr.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <unordered_set>

namespace tirc::lowering {
namespace {

Expr make(ExprNode node) {
  node.locals.clear();
  const auto note = [&](Dim symbol) {
    if (symbol != node.symbol && !node.uses(symbol)) node.locals.push_back(symbol);
  };
  for (const Dim& dim : node.dims) {
    for (const Dim& symbol : symbols_in(dim)) {
      if (is_local(symbol)) note(symbol);
    }
  }
  for (const Expr& operand : node.operands) {
    for (const Dim& symbol : operand->locals) note(symbol);
  }
  return std::make_shared<const ExprNode>(std::move(node));
}

Expr substitute(const Expr& root, DimMap& known, std::unordered_map<Expr, Expr>& done) {
  if (const auto found = done.find(root); found != done.end()) return found->second;
  ExprNode node = *root;
  for (Dim& dim : node.dims) dim = tirc::substitute(dim, known);
  for (Expr& operand : node.operands) operand = substitute(operand, known, done);
  return done[root] = make(std::move(node));
}

int64_t cost_of(const ExprNode& node) {
  constexpr int64_t polynomial = 16;
  switch (node.kind) {
    case ExprNode::literal:
    case ExprNode::accumulator:
    case ExprNode::bind:
      return 0;
    case ExprNode::decay:
      return polynomial;
    case ExprNode::unary:
      return node.is_slow_unary() ? polynomial : 1;
    case ExprNode::binary:
      return node.operation == Binary::power || node.operation == Binary::atan2 ? polynomial : 1;
    case ExprNode::load:
      return node.dims[0].kind() == Dim::Kind::sum && node.dims[0].operands().size() > 4 ? 3 : 1;
    default:
      return 1;
  }
}

}  // namespace

Dim local_symbol(int number) { return Dim::symbol(fmt::format("$#{:03}", number)); }
Dim local_index(int number, Dim extent) {
  return Dim::index(fmt::format("$#{:03}", number), extent);
}
bool is_local(Dim symbol) { return symbol.name().starts_with("$#"); }

bool has_locals(Dim dim) {
  const std::span<const Dim> symbols = symbols_in(dim);
  return std::any_of(symbols.begin(), symbols.end(), is_local);
}

Dim capacity_symbol(int number) {
  return Dim::index(fmt::format("$capacity{}", number), int64_t{1} << 48);
}

bool depends_on_capacity(Dim dim) {
  return std::ranges::any_of(symbols_in(dim),
                             [](Dim symbol) { return symbol.name().starts_with("$capacity"); });
}

std::optional<Dim> stride_of(Dim offset, Dim symbol) {
  DimMap next{{symbol, symbol + 1}};
  const Dim stride = substitute(offset, next) - offset;
  return has_locals(stride) ? std::nullopt : std::optional(stride);
}

bool ExprNode::uses(Dim local) const {
  return std::find(locals.begin(), locals.end(), local) != locals.end();
}

bool ExprNode::is_slow_unary() const {
  constexpr std::array quick{Unary::negate, Unary::abs,        Unary::bit_not,   Unary::floor,
                             Unary::ceil,   Unary::round_even, Unary::round_away};
  return kind == unary && std::ranges::count(quick, operation) == 0;
}

bool ExprNode::divides_integers() const {
  constexpr std::array divisions{Binary::divide, Binary::floor_divide, Binary::modulo};
  return kind == binary && !is_float(dtype) && std::ranges::count(divisions, operation) != 0;
}

namespace expr {

Expr literal(const Tensor& scalar) {
  ExprNode node{ExprNode::literal, scalar.dtype()};
  std::memcpy(&node.bits, scalar.bytes(), size_bytes(scalar.dtype()));
  return make(node);
}

Expr number(DType dtype, double value) { return literal(Tensor::of_reals(dtype, {}, {&value, 1})); }
Expr index(Dim value) { return make({ExprNode::index, DType::i64, {}, {value}}); }

Expr load(Place place) {
  return make({.kind = ExprNode::load,
               .dtype = place.dtype,
               .dims = {place.offset},
               .buffer = place.buffer});
}

Expr accumulator(Dims position) {
  return make({ExprNode::accumulator, DType::f32, {}, std::move(position)});
}

Expr unary(Unary::Kind kind, Expr x) { return make({ExprNode::unary, x->dtype, {x}, {}, kind}); }

Expr decay(Expr x) { return make({ExprNode::decay, x->dtype, {x}}); }

Expr binary(Binary::Kind kind, Expr a, Expr b) {
  const DType dtype = Binary{kind}.is_comparison() ? DType::boolean : a->dtype;
  return make({ExprNode::binary, dtype, {std::move(a), std::move(b)}, {}, kind});
}

Expr select(Expr condition, Expr then, Expr otherwise) {
  const DType dtype = then->dtype;
  return make(
      {ExprNode::select, dtype, {std::move(condition), std::move(then), std::move(otherwise)}});
}

Expr cast(DType dtype, Expr x) {
  return x->dtype == dtype ? x : make({ExprNode::cast, dtype, {std::move(x)}});
}

Expr bind(Dim symbol, Expr value, Expr body) {
  const DType dtype = body->dtype;
  return make({.kind = ExprNode::bind,
               .dtype = dtype,
               .operands = {cast(DType::i64, std::move(value)), std::move(body)},
               .symbol = symbol});
}

Expr checked(Expr index, Dim size) {
  return make({ExprNode::checked, DType::i64, {cast(DType::i64, std::move(index))}, {size}});
}

Expr guarded(const Dims& non_negative, Expr body) {
  Dims open;
  for (const Dim& dim : non_negative) {
    if (!provably_less_equal(0, dim)) open.push_back(dim);
  }
  return open.empty() ? body : make({ExprNode::guarded, body->dtype, {body}, open});
}

Expr fold(Combine combine, Expr initial, Dim symbol, Dim begin, Dim end, Expr body) {
  const DType dtype = body->dtype;
  return make({.kind = ExprNode::fold,
               .dtype = dtype,
               .operands = {std::move(initial), std::move(body)},
               .dims = {begin, end},
               .operation = static_cast<int>(combine),
               .symbol = symbol});
}

Expr keep(Expr value, Place place) {
  const DType dtype = value->dtype;
  return make({.kind = ExprNode::keep,
               .dtype = dtype,
               .operands = {std::move(value)},
               .dims = {place.offset},
               .buffer = place.buffer});
}

Expr contracting(const Expr& x) {
  ExprNode node = *x;
  node.contracts = true;
  return std::make_shared<const ExprNode>(std::move(node));
}

}  // namespace expr

Expr operator+(Expr a, Expr b) { return expr::binary(Binary::add, std::move(a), std::move(b)); }
Expr operator-(Expr a, Expr b) {
  return expr::binary(Binary::subtract, std::move(a), std::move(b));
}
Expr operator*(Expr a, Expr b) {
  return expr::binary(Binary::multiply, std::move(a), std::move(b));
}
Expr operator/(Expr a, Expr b) { return expr::binary(Binary::divide, std::move(a), std::move(b)); }

std::vector<const ExprNode*> nodes_in(const Expr& root) {
  std::vector<const ExprNode*> nodes{root.get()};
  std::unordered_set<const ExprNode*> seen{root.get()};
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (const Expr& operand : nodes[i]->operands) {
      if (seen.insert(operand.get()).second) nodes.push_back(operand.get());
    }
  }
  return nodes;
}

Expr substitute(const Expr& root, DimMap& known) {
  std::unordered_map<Expr, Expr> done;
  return substitute(root, known, done);
}

int64_t cost_of(const Expr& root) {
  int64_t cost = 0;
  for (const ExprNode* node : nodes_in(root)) cost += cost_of(*node);
  return cost;
}

}  // namespace tirc::lowering
