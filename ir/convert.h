// Conversion between dtypes, by the rules of the `cast` op.
#pragma once

#include "ir/tensor.h"

namespace tirc {

void convert(DType from, const void* source, DType to, void* target, int64_t count);

// Shares the buffer when the dtype is `to` already.
Tensor converted(const Tensor& x, DType to);

}  // namespace tirc
