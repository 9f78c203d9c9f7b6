// Interning, bounds and traversal. The simplifier is in dim_algebra.cpp.
#include "ir/dim.h"

#include <algorithm>
#include <bit>
#include <memory>
#include <mutex>

#include "ir/compiler_step.h"
#include "ir/dim_node.h"

namespace tirc {
namespace {

using Kind = Dim::Kind;

uint64_t mix(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15;
  return hash ^ (hash >> 29);
}

uint64_t hash_of(const DimNode& node) {
  uint64_t hash = mix(static_cast<uint64_t>(node.kind) + 1, node.constant);
  hash = mix(hash, std::bit_cast<uint32_t>(node.factor));
  for (const char letter : node.name) hash = mix(hash, letter);
  for (const Dim& operand : node.operands) hash = mix(hash, operand.hash());
  for (const int64_t coefficient : node.coefficients) hash = mix(hash, coefficient);
  return node.extent ? mix(hash, node.extent->hash()) : hash;
}

bool same_structure(const DimNode& a, const DimNode& b) {
  return a.kind == b.kind && a.constant == b.constant && a.factor == b.factor && a.name == b.name &&
         a.operands == b.operands && a.coefficients == b.coefficients && a.extent == b.extent;
}

struct Interval {
  int64_t lower;
  int64_t upper;
};

constexpr Interval anything{unbounded_below, unbounded_above};

Interval bounds(Dim dim) { return {dim.lower_bound(), dim.upper_bound()}; }
bool is_unbounded(int64_t bound) { return bound == unbounded_below || bound == unbounded_above; }

int64_t add_bounds(int64_t a, int64_t b, int64_t unbounded) {
  int64_t sum = 0;
  if (a == unbounded || b == unbounded || __builtin_add_overflow(a, b, &sum)) return unbounded;
  return sum;
}

int64_t multiply_bounds(int64_t a, int64_t b) {
  int64_t result = 0;
  if (a == 0 || b == 0) return 0;
  if (!is_unbounded(a) && !is_unbounded(b) && !__builtin_mul_overflow(a, b, &result)) return result;
  return (a < 0) == (b < 0) ? unbounded_above : unbounded_below;
}

Interval operator*(Interval a, Interval b) {
  const auto [lower, upper] =
      std::minmax({multiply_bounds(a.lower, b.lower), multiply_bounds(a.lower, b.upper),
                   multiply_bounds(a.upper, b.lower), multiply_bounds(a.upper, b.upper)});
  return {lower, upper};
}

Interval hull(std::span<const Dim> dims) {
  Interval result = bounds(dims[0]);
  for (const Dim& dim : dims)
    result = {std::min(result.lower, dim.lower_bound()), std::max(result.upper, dim.upper_bound())};
  return result;
}

Interval symbol_bounds(const DimNode& node) {
  if (node.extent) {
    return {0, std::max<int64_t>(add_bounds(node.extent->upper_bound(), -1, unbounded_above), 0)};
  }
  return node.name.starts_with('$') ? anything : Interval{0, Dim::max_size};
}

Interval sum_bounds(const DimNode& node) {
  Interval result{node.constant, node.constant};
  for (size_t i = 0; i < node.operands.size(); ++i) {
    const Interval term = bounds(node.operands[i]) * bounds(node.coefficients[i]);
    result = {add_bounds(result.lower, term.lower, unbounded_below),
              add_bounds(result.upper, term.upper, unbounded_above)};
  }
  return result;
}

Interval quotient_bounds(Interval a, Dim divisor) {
  if (divisor.is_constant()) {
    const auto divide = [&](int64_t bound) {
      return is_unbounded(bound) ? bound : floor_quotient(bound, divisor.value());
    };
    return {divide(a.lower), divide(a.upper)};
  }
  if (divisor.lower_bound() < 0) return anything;
  return {std::min<int64_t>(a.lower, 0), std::max<int64_t>(a.upper, 0)};
}

Interval bounds_of(const DimNode& node) {
  if (node.kind == Kind::symbol) return symbol_bounds(node);
  const Interval a = bounds(node.operands.front());
  const Interval b = bounds(node.operands.back());
  switch (node.kind) {
    case Kind::sum:
      return sum_bounds(node);
    case Kind::product: {
      Interval result{1, 1};
      for (const Dim& operand : node.operands) result = result * bounds(operand);
      return result;
    }
    case Kind::floor_div:
      return quotient_bounds(a, node.operands[1]);
    case Kind::min:
      return {std::min(a.lower, b.lower), std::min(a.upper, b.upper)};
    case Kind::max:
      return {std::max(a.lower, b.lower), std::max(a.upper, b.upper)};
    case Kind::broadcast:
      return hull(node.operands);
    case Kind::if_negative:
      return hull(std::span(node.operands).subspan(1));
    default:
      return a.lower >= 0 && node.factor >= 0 ? Interval{0, unbounded_above} : anything;
  }
}

// Most dims add few symbols, or none, to those of their largest operand.
std::shared_ptr<const Dims> symbols_of(std::span<const Dim> operands) {
  const Dim largest = *std::ranges::max_element(
      operands, {}, [](const Dim& dim) { return symbols_in(dim).size(); });
  const std::shared_ptr<const Dims>& known = DimNode::of(largest).symbols;
  Dims added;
  for (const Dim& operand : operands) {
    if (operand.is_constant() || DimNode::of(operand).symbols == known) continue;
    for (const Dim& symbol : symbols_in(operand)) added.push_back(symbol);
  }
  Dims all = sorted_union(*known, std::move(added));
  return all.size() == known->size() ? known : std::make_shared<const Dims>(std::move(all));
}

}  // namespace

Dim DimNode::intern(DimNode node) {
  const CompilerStep step;
  static std::mutex mutex;
  // Never destroyed: dims in other static objects point into it.
  static auto& table = *new std::unordered_multimap<uint64_t, std::unique_ptr<DimNode>>;

  node.hash = hash_of(node);
  Dim dim(node.constant);
  const std::scoped_lock lock(mutex);
  for (auto [it, end] = table.equal_range(node.hash); it != end; ++it) {
    dim.node_ = it->second.get();
    if (same_structure(*dim.node_, node)) return dim;
  }
  auto owned = std::make_unique<DimNode>(std::move(node));
  dim.node_ = owned.get();
  const Interval interval = bounds_of(*owned);
  owned->lower = interval.lower;
  owned->upper = interval.upper;
  owned->symbols = owned->kind == Kind::symbol ? std::make_shared<const Dims>(1, dim)
                                               : symbols_of(owned->operands);
  table.emplace(dim.hash(), std::move(owned));
  return dim;
}

Dim Dim::symbol(std::string_view name) {
  return DimNode::intern({.kind = Kind::symbol, .name = std::string(name)});
}

Dim Dim::index(std::string_view name, Dim extent) {
  return DimNode::intern({.kind = Kind::symbol, .name = std::string(name), .extent = extent});
}

Kind Dim::kind() const { return is_constant() ? Kind::constant : node_->kind; }
const std::string& Dim::name() const { return node_->name; }
float Dim::factor() const { return node_->factor; }
int64_t Dim::lower_bound() const { return is_constant() ? value_ : node_->lower; }
int64_t Dim::upper_bound() const { return is_constant() ? value_ : node_->upper; }
uint64_t Dim::hash() const { return is_constant() ? mix(0x51ed, value_) : node_->hash; }

std::span<const Dim> Dim::operands() const {
  return is_constant() ? std::span<const Dim>{} : node_->operands;
}

std::span<const int64_t> Dim::coefficients() const {
  return is_constant() ? std::span<const int64_t>{} : node_->coefficients;
}

bool sorts_before(Dim a, Dim b) {
  if (a.is_constant() != b.is_constant()) return b.is_constant();
  if (a.kind() != b.kind()) return a.kind() < b.kind();
  if (const int order = a.kind() == Kind::symbol ? a.name().compare(b.name()) : 0) return order < 0;
  return a.hash() < b.hash();
}

Dims sorted_union(std::span<const Dim> sorted, Dims added) {
  if (!std::ranges::is_sorted(added, sorts_before)) std::ranges::sort(added, sorts_before);
  Dims result;
  result.reserve(sorted.size() + added.size());
  auto next = sorted.begin();
  for (const Dim& dim : added) {
    const auto place = std::lower_bound(next, sorted.end(), dim, sorts_before);
    result.insert(result.end(), next, place);
    next = place != sorted.end() && *place == dim ? place + 1 : place;
    if (result.empty() || result.back() != dim) result.push_back(dim);
  }
  result.insert(result.end(), next, sorted.end());
  return result;
}

Dim substitute(Dim dim, DimMap& known) {
  if (dim.is_constant() || known.empty()) return dim;
  if (const auto found = known.find(dim); found != known.end()) return found->second;
  if (dim.kind() == Kind::symbol) return dim;
  Dims operands;
  for (const Dim& operand : dim.operands()) operands.push_back(substitute(operand, known));
  const bool unchanged = std::equal(operands.begin(), operands.end(), dim.operands().begin());
  return known[dim] = unchanged ? dim : with_operands(dim, operands);
}

std::span<const Dim> symbols_in(const Dim& dim) {
  return dim.is_constant() ? std::span<const Dim>{} : *DimNode::of(dim).symbols;
}

bool depends_on(Dim dim, Dim symbol) {
  const std::span<const Dim> symbols = symbols_in(dim);
  return std::find(symbols.begin(), symbols.end(), symbol) != symbols.end();
}

Dims to_dims(std::span<const int64_t> values) { return {values.begin(), values.end()}; }

std::optional<Ints> to_ints(std::span<const Dim> dims) {
  Ints values;
  for (const Dim& dim : dims) {
    if (!dim.is_constant()) return std::nullopt;
    values.push_back(dim.value());
  }
  return values;
}

}  // namespace tirc
