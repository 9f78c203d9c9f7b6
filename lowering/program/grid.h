// How floats are spelt as whole numbers for an integer dot step.
#pragma once

#include <cstdint>

namespace tirc::lowering {

// Floats that are all whole multiples of a step, from `low` steps to `high`.
struct Grid {
  double step;
  int64_t low;
  int64_t high;
};

// No sum of so many products of two bytes leaves 32 bits.
inline constexpr int64_t deepest_integer_sum = 65536;
// A sum is at most the product of its two operands' L2 norms. These leave room for rounding.
inline constexpr double most_row_norm = 32600;
inline constexpr double most_column_norm = 65000;
// A little under 255, so that a rounded zero point pushes neither end of a row out of a byte.
inline constexpr double byte_levels = 254.9;

}  // namespace tirc::lowering
