#include "frontend_paddle/polynomial.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace tirc::paddle {
namespace {

using Real = long double;
using Reals = std::vector<Real>;

// The coefficients of the Chebyshev series on [-1, 1], without those too small to matter.
Reals chebyshev_series(const std::function<Real(Real)>& function, Real precision) {
  constexpr int nodes = 40;
  Reals series(nodes);
  for (int node = 0; node < nodes; ++node) {
    const Real angle = std::numbers::pi_v<Real> * (node + 0.5L) / nodes;
    const Real value = function(std::cos(angle));
    for (int k = 0; k < nodes; ++k)
      series[k] += value * std::cos(k * angle) * (k > 0 ? 2 : 1) / nodes;
  }
  while (series.size() > 2 && std::abs(series.back()) < precision * std::abs(series[0]))
    series.pop_back();
  return series;
}

std::vector<double> as_powers(const Reals& series) {
  Reals sum(series.size() + 1), before(sum.size()), term(sum.size());
  term[0] = before[1] = 1;  // T(-1) is T(1).
  for (const Real coefficient : series) {
    for (size_t i = 0; i < sum.size(); ++i) {
      sum[i] += coefficient * term[i];
      before[i] = (i > 0 ? 2 * term[i - 1] : 0) - before[i];
    }
    std::swap(before, term);
  }
  return {sum.begin(), sum.end() - 1};
}

}  // namespace

Expr polynomial(Expr x, const std::vector<double>& coefficients) {
  Expr sum = scalar_like(x, coefficients.back());
  for (auto each = coefficients.rbegin() + 1; each != coefficients.rend(); ++each)
    sum = *each == 0 ? sum * x : sum * x + *each;
  return sum;
}

Expr fitted(Expr x, double low, double high, const std::function<Real(Real)>& function) {
  const double middle = (low + high) / 2, radius = (high - low) / 2;
  const Reals series = chebyshev_series([&](Real t) { return function(middle + radius * t); },
                                        x.dtype() == DType::f32 ? 2e-8L : 1e-16L);
  return polynomial((x - middle) * (1 / radius), as_powers(series));
}

}  // namespace tirc::paddle
