#pragma once

#include "ir/function.h"

namespace tirc::test {

// A well-typed function with symbolic dims, run-time broadcasting, views, shared values, twins and
// control flow. Only exact values meet a step such as a comparison, so rounding moves the results
// little. Its guards may refuse some sizes, or all. Symbols are named for `seeded_trials`.
Function random_graph(uint64_t seed);

}  // namespace tirc::test
