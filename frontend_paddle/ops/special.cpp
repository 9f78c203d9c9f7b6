// Special functions as polynomials, which vectorise and fuse. Each polynomial is fitted to the
// function while importing, so there are no tables of coefficients.
#include <cmath>
#include <limits>
#include <numbers>

#include "frontend_paddle/ops/families.h"
#include "frontend_paddle/polynomial.h"
#include "ir/ops/internal/pairwise.h"

namespace tirc::paddle {
namespace {

using Real = long double;
using std::numbers::pi;
constexpr Real long_pi = std::numbers::pi_v<Real>;
constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

// Paddle 3 computes these for integers in float32.
Expr real_input(Call& op, Call::Name name = "x") {
  const Expr x = op.input(name);
  return is_float(x.dtype()) ? x : cast(x, DType::f32);
}

// From -1/2 to 1/2.
Expr past_nearest_integer(Expr x) { return x - unary(Unary::round_even, x); }

// sin(πr), for r from -1/2 to 1/2.
Expr sin_pi(Expr r) {
  return r * fitted(r * r, 0, 0.25,
                    [](Real s) { return std::sin(long_pi * std::sqrt(s)) / std::sqrt(s); });
}

Real long_log_gamma(Real x) {
  int sign = 0;
  return lgammal_r(x, &sign);
}

// Near its zeros at 1 and 2 they are factors, and beyond 4 it is Stirling's formula and a
// remainder.
Expr log_gamma(Expr x) {
  const Expr y = abs(x), logarithm = log(y), is_small = y < 1;
  const Expr zeros = select(is_small, y, y - 2) * (y - 1);
  const Expr low = zeros * fitted(select(is_small, y + 1, y), 1, 4,
                                  [](Real t) { return long_log_gamma(t) / ((t - 1) * (t - 2)); }) -
                   select(is_small, logarithm, 0);
  const Expr high = (y - 0.5) * (logarithm - 1) + fitted(1 / y, 0, 0.25, [](Real u) {
                      return long_log_gamma(1 / u) - (1 / u - 0.5L) * (-std::log(u) - 1);
                    });
  const Expr value = select(y < 4, low, high);
  const Expr reflected = -log(abs(sin_pi(past_nearest_integer(x))) * (1 / pi)) - logarithm - value;
  return select(equal(y, infinity), y, select(x < 0, reflected, value));
}

Expr integer_power(Expr x, int64_t n) {
  if (n == 1) return x;
  const Expr root = integer_power(x, n / 2);
  return n % 2 == 0 ? root * root : root * root * x;
}

// Σ 1 / (x + k)^s over k >= 0, for x > 0; for s = 1, what stands in for it, -ψ(x). The first terms
// are summed, and the rest is Euler and Maclaurin's formula.
Expr hurwitz_zeta(Expr x, int64_t s) {
  constexpr double bernoulli[]{1. / 6, -1. / 30, 1. / 42, -1. / 30, 5. / 66, -691. / 2730, 7. / 6};
  const bool is_f32 = x.dtype() == DType::f32;
  const int summed = is_f32 ? 5 : 14;
  const auto order = static_cast<double>(s);
  std::vector<double> corrections;
  double factor = order / 2;
  for (int k = 1; k <= (is_f32 ? 4 : 7); ++k) {
    corrections.push_back(bernoulli[k - 1] * factor);
    factor *= (order + 2 * k - 1) * (order + 2 * k) / ((2 * k + 1) * (2 * k + 2));
  }
  const Expr u = 1 / (x + summed);
  Expr sum = (s == 1 ? -log(x + summed) : integer_power(u, s - 1) / (order - 1)) +
             integer_power(u, s) * (0.5 + u * polynomial(u * u, corrections));
  for (int k = summed - 1; k >= 0; --k) sum = sum + integer_power(1 / (x + k), s);
  return sum;
}

// Σ 1 / (x + k)^s over every integer k: π cot(πx) for s = 1, and from there by differentiating.
Expr two_sided_zeta(Expr x, int64_t s) {
  std::vector<double> powers{0, pi};
  for (int64_t order = 1; order < s; ++order) {
    std::vector<double> next(powers.size() + 1);
    for (size_t i = 1; i < powers.size(); ++i)
      for (const size_t to : {i - 1, i + 1}) next[to] += powers[i] * pi * i / order;
    powers = next;
  }
  const Expr r = past_nearest_integer(x);
  return polynomial(sin_pi(0.5 - abs(r)) / sin_pi(r), powers);
}

// `at_poles` is what Paddle gives at 0 and the negative integers.
Expr polygamma(Expr x, int64_t n, double at_poles) {
  const int64_t s = n + 1;
  const Expr direct = hurwitz_zeta(select(x < 0, 1 - x, x), s), whole = two_sided_zeta(x, s);
  const Expr zeta = select(x < 0, s % 2 == 0 ? whole - direct : whole + direct, direct);
  const double factor = (s % 2 == 0 ? 1 : -1) * std::tgamma(static_cast<double>(s));
  return select((x <= 0) & equal(x, unary(Unary::floor, x)), at_poles, zeta * factor);
}

Expr convert_digamma(Call& op) {
  const Expr x = real_input(op), value = polygamma(x, 0, not_a_number);
  return op.is_legacy() ? value : select(equal(x, 0), -1 / x, value);
}

Expr convert_polygamma(Call& op) {
  constexpr int64_t highest = 30;
  const int64_t n = op.integer("n");
  if (n < 0) throw invalid("expected n of at least 0, got {}", n);
  if (n > highest) throw unsupported("n={}", n);
  return n == 0 ? convert_digamma(op)
                : polygamma(real_input(op), n, n % 2 != 0 ? infinity : -infinity);
}

// erfinv(x) / x, for the x at which -log(1 - x²) is w. Newton's method on log erfc, which is
// concave.
Real erfinv_ratio(Real w) {
  const Real x = std::sqrt(-std::expm1(-w)), log_rest = -w - std::log1p(x);
  Real y = std::sqrt(w);
  for (int step = 0; step < 12; ++step) {
    const Real tail = std::erfc(y), log_tail = y < 0.5L ? std::log1p(-std::erf(y)) : std::log(tail);
    y += (log_tail - log_rest) * tail * std::exp(y * y) * std::sqrt(long_pi) / 2;
  }
  return y / x;
}

Expr erfinv(Expr x) {
  const Expr w = -log((1 - x) * (1 + x));
  const auto by_root = [&](double low, double high) {
    return fitted(sqrt(w), low, high, [](Real root) { return erfinv_ratio(root * root); });
  };
  // The nearest float32 to 1 has w below 16.
  Expr tail = by_root(2.25, 4);
  if (x.dtype() != DType::f32) tail = select(w < 16, tail, by_root(4, 6.125));
  const Expr ratio = select(w < 2.25 * 2.25, fitted(w, 0, 2.25 * 2.25, erfinv_ratio), tail);
  return x * select(abs(x) >= 1, infinity, ratio);  // As in Paddle, beyond 1 too.
}

// exp(-x) I(x): by its integral over a period, for which the midpoint rule is as good as any, or
// by its asymptotic series.
Real long_scaled_bessel(int order, Real x) {
  constexpr int points = 64, terms = 20;
  Real sum = 0;
  if (x < 50) {
    for (int i = 0; i < points; ++i) {
      const Real angle = long_pi * (i + 0.5L) / points;
      sum += std::exp(x * (std::cos(angle) - 1)) * std::cos(order * angle);
    }
    return sum / points;
  }
  for (int k = terms; k > 0; --k)
    sum = (1 + sum) * ((2 * k - 1) * (2 * k - 1) - 4 * order) / (8 * k * x);
  return (1 + sum) / std::sqrt(2 * long_pi * x);
}

// Of order 0 or 1. Near 0, a power of 1 + x/2 evens out the fall, which keeps the error relative.
Expr scaled_bessel(Expr x, int order) {
  const Expr y = abs(x), base = y * 0.5 + 1;
  const Expr low = fitted(y, 0, 8, [&](Real t) {
    return long_scaled_bessel(order, t) * (order == 0 ? 1 + t / 2 : (1 + t / 2) * (1 + t / 2) / t);
  });
  const Expr high =
      fitted(1 / y, 0, 0.125,
             [&](Real u) { return long_scaled_bessel(order, 1 / u) / std::sqrt(u); }) /
      sqrt(y);
  if (order == 0) return select(y <= 8, low / base, high);
  return select(y <= 8, x * low / (base * base), select(x < 0, -high, high));
}

Converter bessel(std::string_view name, int order, bool is_scaled) {
  return {name, name, "x -> out", [=](Call& op) {
            const Expr x = real_input(op), scaled = scaled_bessel(x, order);
            return is_scaled ? scaled : scaled * exp(abs(x));
          }};
}

Expr convert_logit(Call& op) {
  const double epsilon = op.real("eps", 1e-6);
  const Expr x = epsilon == 0 ? op.input() : maximum(epsilon, minimum(1 - epsilon, op.input()));
  return log(x / (1 - x));
}

Expr convert_heaviside(Call& op) {
  const Expr x = op.input("x");
  return select(equal(x, 0), cast(op.input("y"), x.dtype()), cast(x > 0, x.dtype()));
}

Expr pairwise(Call& op, Pairwise::Kind kind) {
  const Expr x = real_input(op, "x"), y = real_input(op, "y");
  const DType dtype = std::max(x.dtype(), y.dtype());
  return emit(Pairwise{kind}, broadcast_together({cast(x, dtype), cast(y, dtype)}));
}

Expr convert_copysign(Call& op) {
  const Expr x = op.input("x"), y = op.input("y");
  if (is_float(x.dtype()) || is_float(y.dtype())) return pairwise(op, Pairwise::copy_sign);
  return select(y < 0, -abs(x), abs(x));
}

}  // namespace

Converters special_converters() {
  constexpr auto plain = "X -> Out";
  return {
      {"copysign", "", "X Y -> Out", convert_copysign},
      {"digamma", "digamma", plain, convert_digamma},
      {"erfinv", "erfinv", plain, [](Call& op) { return erfinv(real_input(op)); }},
      {"gammaincc", "", "X Y -> Out", [](Call& op) { return pairwise(op, Pairwise::upper_gamma); }},
      {"heaviside", "elementwise_heaviside", "X Y -> Out", convert_heaviside},
      bessel("i0", 0, false),
      bessel("i0e", 0, true),
      bessel("i1", 1, false),
      bessel("i1e", 1, true),
      {"lgamma gammaln", "lgamma", plain, [](Call& op) { return log_gamma(real_input(op)); }},
      {"logit", "logit", plain, convert_logit},
      {"nextafter", "nextafter", "x y -> out",
       [](Call& op) { return pairwise(op, Pairwise::next_after); }},
      {"polygamma", "polygamma", "x -> out", convert_polygamma, "", "`n` is at most 30."},
  };
}

}  // namespace tirc::paddle
