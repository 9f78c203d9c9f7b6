// Short programs and seeded inputs for tests.
#pragma once

#include <string>
#include <string_view>

#include "ir/function.h"

namespace tirc::test {

// Floats lie in [-1, 1), and integers from 1 to 3, so that they can serve as sizes.
Tensor seeded_tensor(DType dtype, const Ints& shape, uint64_t seed);
// Each symbol takes its value from `sizes`, or else from 1 to 6.
Tensors seeded_inputs(const Function& function, uint64_t seed, DimMap sizes = {});

// From the `.tir` text of the parameters and of the statements. A body without `return` is what to
// return. A constant written as `f32[8,3]{?}` gets seeded elements.
Function parse_function(std::string_view params, std::string_view body);
// Without weights and origins.
std::string outline(const Function& function);

// Empty when the types are equal and the elements close, and otherwise the first difference.
std::string difference(const Tensors& got, const Tensors& want, double tolerance);
// The same for two functions on several seeded inputs. `want` must accept some of them.
std::string difference(const Function& got, const Function& want, double tolerance);

}  // namespace tirc::test
