// Helpers on batches of matrices, which lie on the last two axes.
#pragma once

#include "frontend_paddle/complex.h"
#include "ir/ops/internal/elimination.h"

namespace tirc::paddle {

Expr transposed(Expr a);
Dims batch_of(Expr a);
Expr identity_like(Expr a);  // One matrix, with as many rows as `a` has columns.
Expr triangle(Expr a, bool upper);
Expr with_diagonal(Expr a, double value);
Expr solve(Expr a, Expr b, Solve::Form form);  // The batches broadcast.
Expr matrix_power(Expr a, int64_t n);
// [[re, -im], [im, re]], which adds, multiplies and inverts as the complex matrix does.
Expr real_form(Complex a);

}  // namespace tirc::paddle
