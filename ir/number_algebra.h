// Elementwise ops on tracked elements. Each gives nothing where dims cannot express the result.
#pragma once

#include "ir/tracker.h"

namespace tirc {

Tracker::Element number_of(const Tensor& tensor, int64_t flat_index);
// Whether a tensor of `dtype` holds the number as it is, without wrapping or rounding.
bool fits(const Tracker::Number& number, DType dtype);
// `dtype` is that of the last operand.
Tracker::Element apply(const Op& elementwise, DType dtype, const Tracker::Elements& operands);

}  // namespace tirc
