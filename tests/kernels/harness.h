// Calls a kernel as an artifact does, and compares it with the op's `evaluate`.
#pragma once

#include "ir/op.h"
#include "runtime/abi.h"

#define TIRC_DECLARE_KERNEL(name) \
  extern "C" const char* tirc_##name(const void*, int64_t, int64_t, void*)

namespace tirc::testing {

// Seeded values from `low` to `high`, converted to the dtype.
Tensor random_reals(DType dtype, const Ints& shape, double low = -1, double high = 1);
Tensor random_ints(DType dtype, const Ints& shape, int64_t low, int64_t high);

// Runs the kernel into `results`, and returns its fault. An operand with null bytes stays null.
// Each `parallel` is done in `parts` ranges, the last one first.
const char* call_kernel(TircTask kernel, const Op& op, const Tensors& operands,
                        const Tensors& results, int64_t parts = 1);

// Checks that the results are the reference's, within `tolerance` (absolute and relative), that
// they do not depend on how the work is divided, and that nothing around them is written.
void check_kernel(TircTask kernel, const Op& op, const Tensors& operands, double tolerance = 0);

// Checks that both the kernel and the reference refuse the data, with `message`.
void check_fault(TircTask kernel, const Op& op, const Tensors& operands,
                 const std::string& message);

}  // namespace tirc::testing
