// The simplifier. A dim is a polynomial with integer coefficients over atoms, the other kinds.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "ir/dim_node.h"
#include "ir/error.h"

namespace tirc {
namespace {

using Kind = Dim::Kind;

constexpr size_t most_terms = 4096;  // Real models stay below 100.
constexpr size_t most_factors = 64;
constexpr int proof_depth = 4;

[[noreturn]] void overflow() { throw invalid("a size does not fit in 64 bits"); }

int64_t checked_add(int64_t a, int64_t b) {
  int64_t result = 0;
  if (__builtin_add_overflow(a, b, &result)) overflow();
  return result;
}

int64_t checked_multiply(int64_t a, int64_t b) {
  int64_t result = 0;
  if (__builtin_mul_overflow(a, b, &result)) overflow();
  return result;
}

Dim atom(Kind kind, Dims operands) {
  return DimNode::intern({.kind = kind, .operands = std::move(operands)});
}

// The constant term has the monomial 1.
struct Term {
  Dim monomial;
  int64_t coefficient;
};
using Terms = std::vector<Term>;

Terms terms_of(Dim dim) {
  if (!dim.is_constant() && dim.kind() != Kind::sum) return {{dim, 1}};
  Terms terms;
  for (size_t i = 0; i < dim.operands().size(); ++i)
    terms.push_back({dim.operands()[i], dim.coefficients()[i]});
  if (dim.value() != 0) terms.push_back({1, dim.value()});
  return terms;
}

Dim sum_of(Terms terms) {
  std::sort(terms.begin(), terms.end(),
            [](const Term& a, const Term& b) { return sorts_before(a.monomial, b.monomial); });
  DimNode sum{.kind = Kind::sum};
  for (size_t i = 0; i < terms.size();) {
    const Dim monomial = terms[i].monomial;
    int64_t coefficient = 0;
    for (; i < terms.size() && terms[i].monomial == monomial; ++i)
      coefficient = checked_add(coefficient, terms[i].coefficient);
    if (monomial.is_constant()) {
      sum.constant = coefficient;
    } else if (coefficient != 0) {
      sum.operands.push_back(monomial);
      sum.coefficients.push_back(coefficient);
    }
  }
  if (sum.operands.size() > most_terms) throw unsupported("a size expression is too long");
  if (sum.operands.empty()) return sum.constant;
  if (sum.constant == 0 && sum.coefficients == Ints{1}) return sum.operands[0];
  return DimNode::intern(std::move(sum));
}

Dims factors_of(Dim monomial) {
  if (monomial.is_constant()) return {};
  if (monomial.kind() != Kind::product) return {monomial};
  return {monomial.operands().begin(), monomial.operands().end()};
}

Dim monomial_of(Dims factors) {
  if (factors.size() < 2) return factors.empty() ? 1 : factors[0];
  if (factors.size() > most_factors) throw unsupported("a size expression is too long");
  std::sort(factors.begin(), factors.end(), sorts_before);
  return atom(Kind::product, std::move(factors));
}

Term operator*(const Term& a, const Term& b) {
  const int64_t coefficient = checked_multiply(a.coefficient, b.coefficient);
  if (a.monomial.is_constant()) return {b.monomial, coefficient};
  if (b.monomial.is_constant()) return {a.monomial, coefficient};
  Dims factors = factors_of(a.monomial);
  for (const Dim& factor : factors_of(b.monomial)) factors.push_back(factor);
  return {monomial_of(std::move(factors)), coefficient};
}

std::optional<Term> exact_quotient(const Term& a, const Term& b) {
  if (a.coefficient == unbounded_below || a.coefficient % b.coefficient != 0) return std::nullopt;
  Dims factors = factors_of(a.monomial);
  for (const Dim& factor : factors_of(b.monomial)) {
    const auto found = std::find(factors.begin(), factors.end(), factor);
    if (found == factors.end()) return std::nullopt;
    factors.erase(found);
  }
  return Term{monomial_of(std::move(factors)), a.coefficient / b.coefficient};
}

// By degree, then lexically: an order that multiplication keeps, so long division ends.
Term leading_term(Dim dim) {
  const Terms terms = terms_of(dim);
  return *std::max_element(terms.begin(), terms.end(), [](const Term& a, const Term& b) {
    const Dims x = factors_of(a.monomial);
    const Dims y = factors_of(b.monomial);
    if (x.size() != y.size()) return x.size() < y.size();
    return std::lexicographical_compare(y.begin(), y.end(), x.begin(), x.end(), sorts_before);
  });
}

// Returns q and r with a = q * b + r, where b's leading term divides no term of r.
std::pair<Dim, Dim> long_division(Dim a, Dim b) {
  const Term divisor = leading_term(b);
  Terms quotient;
  Terms remainder;
  while (a != 0) {
    const Term leading = leading_term(a);
    if (const auto term = exact_quotient(leading, divisor)) {
      quotient.push_back(*term);
      a = a - sum_of({*term}) * b;
    } else {
      remainder.push_back(leading);
      a = a - sum_of({leading});
    }
  }
  return {sum_of(quotient), sum_of(remainder)};
}

int64_t common_factor(Dim dim) {
  if (dim.kind() != Kind::sum) return dim.is_constant() ? 0 : 1;
  uint64_t factor = 0;
  for (const int64_t coefficient : dim.coefficients())
    factor = std::gcd(factor, coefficient < 0 ? -static_cast<uint64_t>(coefficient) : coefficient);
  return factor > unbounded_above ? 1 : static_cast<int64_t>(factor);
}

bool never_zero(Dim dim) {
  if (dim.lower_bound() > 0 || dim.upper_bound() < 0) return true;
  return !dim.is_constant() && dim.value() % common_factor(dim) != 0;
}

bool is_non_negative(Dim dim, int depth);

// Tries to prove `rest + term >= 0` by replacing the term's atom with a bound on it.
bool is_non_negative(Dim rest, const Term& term, int depth) {
  const std::span<const Dim> operands = term.monomial.operands();
  const int64_t c = term.coefficient;
  const auto holds_with = [&](Dim bound) { return is_non_negative(rest + c * bound, depth); };
  switch (term.monomial.kind()) {
    case Kind::symbol: {
      const std::optional<Dim>& extent = DimNode::of(term.monomial).extent;
      return extent && c < 0 && holds_with(*extent - 1);
    }
    case Kind::min:
    case Kind::max:
      if ((term.monomial.kind() == Kind::max) == (c > 0))
        return holds_with(operands[0]) || holds_with(operands[1]);
      return holds_with(operands[0]) && holds_with(operands[1]);
    case Kind::floor_div: {
      if (!operands[1].is_constant()) return false;
      // k * (x // k) lies in [x - k + 1, x], and a multiple of k above -k is not negative.
      const Dim k = operands[1];
      return is_non_negative(k * rest + c * (c > 0 ? operands[0] - k + 1 : operands[0]) + k - 1,
                             depth);
    }
    default:
      return false;
  }
}

bool is_non_negative(Dim dim, int depth) {
  if (dim.lower_bound() >= 0) return true;
  if (depth == 0 || dim.upper_bound() < 0 || dim.operands().size() > 6) return false;
  for (const Term& term : terms_of(dim)) {
    if (term.monomial.is_constant()) continue;
    if (is_non_negative(dim - sum_of({term}), term, depth - 1)) return true;
  }
  return false;
}

// For b > 1.
Dim floor_div_by_constant(Dim a, int64_t b) {
  const int64_t factor = std::gcd(common_factor(a), b);
  b /= factor;
  Terms whole;
  Terms rest;
  for (const auto& [monomial, unreduced] : terms_of(a)) {
    const int64_t coefficient = floor_quotient(unreduced, factor);
    const bool divides = monomial.is_constant() || coefficient % b == 0;
    const int64_t quotient = divides ? floor_quotient(coefficient, b) : 0;
    whole.push_back({monomial, quotient});
    rest.push_back({monomial, checked_add(coefficient, checked_multiply(quotient, -b))});
  }
  const Dim quotient = sum_of(whole);
  const Dim remainder = sum_of(rest);
  if (remainder.lower_bound() >= 0 && remainder.upper_bound() < b) return quotient;
  if (std::gcd(common_factor(remainder), b) > 1) return quotient + floor_div(remainder, b);
  // (x // c + k) // b is (x + k * c) // (c * b).
  const Dim inner = remainder - remainder.value();
  if (inner.kind() == Kind::floor_div) {
    const Dim c = inner.operands()[1];
    if (c.is_constant() && c.value() < Dim::max_size && b < Dim::max_size)
      return quotient + floor_div(inner.operands()[0] + remainder.value() * c, c * b);
  }
  return quotient + atom(Kind::floor_div, {remainder, b});
}

Dim extremum(Kind kind, Dim a, Dim b) {
  if (provably_less_equal(a, b)) return kind == Kind::min ? a : b;
  if (provably_less_equal(b, a)) return kind == Kind::min ? b : a;
  return sorts_before(a, b) ? atom(kind, {a, b}) : atom(kind, {b, a});
}

}  // namespace

int64_t floor_quotient(int64_t a, int64_t b) {
  if (b == 0) return 0;
  if (b == -1) return checked_multiply(a, -1);
  return a / b - static_cast<int64_t>(a % b != 0 && (a < 0) != (b < 0));
}

int64_t scaled(int64_t value, float factor) {
  const float result = static_cast<float>(value) * factor;
  if (!(std::abs(result) < 0x1p63F)) overflow();
  return static_cast<int64_t>(result);
}

Dim operator+(Dim a, Dim b) {
  if (a.is_constant() && b.is_constant()) return checked_add(a.value(), b.value());
  if (a == 0 || b == 0) return a == 0 ? b : a;
  Terms terms = terms_of(a);
  for (const Term& term : terms_of(b)) terms.push_back(term);
  return sum_of(std::move(terms));
}

Dim operator-(Dim a) { return a * -1; }
Dim operator-(Dim a, Dim b) { return a == b ? 0 : a + -b; }

Dim operator*(Dim a, Dim b) {
  if (a.is_constant() && b.is_constant()) return checked_multiply(a.value(), b.value());
  if (a == 1 || b == 1) return a == 1 ? b : a;
  const Terms left = terms_of(a);
  const Terms right = terms_of(b);
  if (left.size() * right.size() > most_terms) throw unsupported("a size expression is too long");
  Terms terms;
  for (const Term& x : left) {
    for (const Term& y : right) terms.push_back(x * y);
  }
  return sum_of(std::move(terms));
}

Dim floor_div(Dim a, Dim b) {
  if (a.is_constant() && b.is_constant()) return floor_quotient(a.value(), b.value());
  if (a == 0 || b == 0) return 0;
  if (b == 1) return a;
  if (b.is_constant())
    return b.value() < 0 ? floor_div(-a, -b) : floor_div_by_constant(a, b.value());
  const auto [quotient, remainder] = long_division(a, b);
  if (remainder == 0 || (remainder.lower_bound() >= 0 && provably_less_equal(remainder + 1, b)))
    return quotient;
  return atom(Kind::floor_div, {a, b});
}

Dim ceil_div(Dim a, Dim b) { return floor_div(a + b - 1, b); }
Dim floor_mod(Dim a, Dim b) { return a - b * floor_div(a, b); }
Dim min(Dim a, Dim b) { return extremum(Kind::min, a, b); }
Dim max(Dim a, Dim b) { return extremum(Kind::max, a, b); }

Dim broadcast(Dim a, Dim b) {
  if (a == 1 || b == 1 || a == b) return a == 1 ? b : a;
  const auto parts = [](const Dim& size) {
    return size.kind() == Kind::broadcast ? size.operands() : std::span(&size, 1);
  };
  if (parts(a).size() < parts(b).size()) std::swap(a, b);
  Dims sizes = sorted_union(parts(a), {parts(b).begin(), parts(b).end()});
  if (sizes.back().is_constant()) return sizes.back();
  for (const Dim& size : sizes) {
    // The parts of a broadcast have been through this test.
    if ((size == a || size == b) && never_zero(size - 1)) return size;
  }
  return atom(Kind::broadcast, std::move(sizes));
}

Dim if_negative(Dim test, Dim then, Dim otherwise) {
  if (then == otherwise || provably_less_equal(0, test)) return otherwise;
  if (provably_less_equal(test, -1)) return then;
  return atom(Kind::if_negative, {test, then, otherwise});
}

Dim if_equal(Dim a, Dim b, Dim then, Dim otherwise) {
  if (a == b) return then;
  if (a.upper_bound() < b.lower_bound() || b.upper_bound() < a.lower_bound()) return otherwise;
  const Dim difference = a - b;
  if (never_zero(difference)) return otherwise;
  return if_negative(min(difference, -difference), otherwise, then);
}

Dim scale(Dim a, float factor) {
  if (!std::isfinite(factor)) throw invalid("a size is scaled by {}", factor);
  if (a.is_constant()) return scaled(a.value(), factor);
  // Exact in float32 for sizes up to 2^16 with sixteenths, and up to 2^24 with powers of two.
  const float sixteenths = factor * 16;
  if (factor > 0 && factor <= 16 && sixteenths == std::floor(sixteenths)) {
    const auto numerator = static_cast<int64_t>(sixteenths);
    if (numerator % 16 == 0 || a.lower_bound() >= 0) return floor_div(a * numerator, 16);
  }
  return DimNode::intern({.kind = Kind::scale, .operands = {a}, .factor = factor});
}

Dim sum(std::span<const Dim> dims) {
  Terms terms;
  for (const Dim& dim : dims) {
    for (const Term& term : terms_of(dim)) terms.push_back(term);
  }
  return sum_of(std::move(terms));
}

Dim product(std::span<const Dim> dims) {
  Dim result = 1;
  for (const Dim& dim : dims) result = result * dim;
  return result;
}

bool provably_less_equal(Dim a, Dim b) {
  if (a == b) return true;
  if (a.upper_bound() <= b.lower_bound()) return true;
  if (a.lower_bound() > b.upper_bound()) return false;
  try {
    return is_non_negative(b - a, proof_depth);
  } catch (const Error&) {
    return false;  // The proof overflowed.
  }
}

Dim with_operands(Dim dim, std::span<const Dim> operands) {
  switch (dim.kind()) {
    case Kind::sum: {
      Terms terms{{1, dim.value()}};
      for (size_t i = 0; i < operands.size(); ++i) {
        for (const Term& term : terms_of(operands[i]))
          terms.push_back(term * Term{1, dim.coefficients()[i]});
      }
      return sum_of(std::move(terms));
    }
    case Kind::product:
      return product(operands);
    case Kind::floor_div:
      return floor_div(operands[0], operands[1]);
    case Kind::min:
    case Kind::max:
      return extremum(dim.kind(), operands[0], operands[1]);
    case Kind::broadcast:
      return std::accumulate(operands.begin(), operands.end(), Dim(1), broadcast);
    case Kind::if_negative:
      return if_negative(operands[0], operands[1], operands[2]);
    case Kind::scale:
      return scale(operands[0], dim.factor());
    default:
      return dim;
  }
}

}  // namespace tirc
