// The elementwise ops on scalars and vectors.
#pragma once

#include "lowering/emit/code.h"
#include "lowering/program/expr.h"

namespace tirc::lowering {

Val apply(Unary::Kind kind, Val x);
bool is_vectorised(Unary::Kind kind, DType dtype);  // Rather than a call to libm for each lane.
Val apply(Binary::Kind kind, Val a, Val b);  // An integer division by zero leaves the kernel.
Val apply(Combine combine, Val total, Val x);
Val decay(Val x);              // As ExprNode::decay.
Val convert(Val x, DType to);  // As `cast`.

// One step of a dim: its own operation, on its operands' values.
Val dim_step(Dim dim, const Vals& operands);

}  // namespace tirc::lowering
