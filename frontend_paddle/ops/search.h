#pragma once

#include "frontend_paddle/expr.h"

namespace tirc::paddle {

// The coordinates of x's elements that are not zero, as i64[count, rank].
Expr nonzero(Expr x);

}  // namespace tirc::paddle
