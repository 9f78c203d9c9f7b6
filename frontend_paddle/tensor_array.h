// Paddle's tensor arrays, as ordinary tensors. A Datum's `value` stacks the elements on a new first
// axis, and is null until the array has a type. Where the elements may differ in size, they are
// padded to the largest: `ragged_axes` lists those axes of an element, and `sizes`,
// i64[elements, element rank], then has every true size.
#pragma once

#include "frontend_paddle/datum.h"

namespace tirc::paddle {

Dim array_length(const Datum& array);
Expr array_read(const Datum& array, Expr index);  // For an i64[] index.
Datum array_write(Datum array, Dim index, Expr element);
Datum array_slice(Datum array, Dim start, Dim end);
Expr array_stack(const Datum& array, int64_t axis);
Expr array_concatenate(const Datum& array, int64_t axis);
// Each element's size on one axis.
Expr array_sizes(const Datum& array, int64_t axis);

// The same array, counted as ragged on these axes too.
Datum with_ragged_axes(Datum array, const Ints& axes);

}  // namespace tirc::paddle
