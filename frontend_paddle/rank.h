// In Paddle a size can decide a rank, and in the IR a rank is fixed. The importer picks the likely
// one, and guards it.
#pragma once

#include "frontend_paddle/call.h"

namespace tirc::paddle {

// x, which has the op's result take the compiled rank unless `test` is negative. A run in which it
// is gets an error that names the `--shape` flags for that run's sizes.
Expr assume_rank(const Call& op, Expr x, Dim test);

// x with `size` on an axis whose size decides a rank.
Expr assume_size(const Call& op, Expr x, int64_t axis, int64_t size);

}  // namespace tirc::paddle
