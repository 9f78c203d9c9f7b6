#pragma once

#include <functional>

#include "frontend_paddle/expr.h"

namespace tirc::paddle {

// The coefficients rise in degree.
Expr polynomial(Expr x, const std::vector<double>& coefficients);

// A polynomial in x that is `function` from `low` to `high`, to the precision of x's dtype. The
// function is smooth there, and is not called at the ends.
Expr fitted(Expr x, double low, double high,
            const std::function<long double(long double)>& function);

}  // namespace tirc::paddle
