// The rows of the tables that compare compiled code with the interpreter.
#pragma once

#include <catch2/catch.hpp>

#include "tests/support/compiled.h"
#include "tests/support/plans.h"
#include "tests/support/programs.h"

namespace tirc::test {

// Below, at and above a vector and a tile of each target.
inline const Ints line_sizes{0, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 33, 64, 67, 131, 300};
inline const Ints image_sizes{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 14, 15, 17, 29, 150};

struct Case {
  std::string params;
  std::string body;
  std::string kernel;  // If given, a part of some kernel's name: the row is there to reach it.
};

// Sums of up to a thousand terms near 1, in another order.
inline constexpr double sum_tolerance = 1e-4;

inline void check(const Case& row, const Ints& sizes, double tolerance = sum_tolerance) {
  CAPTURE(row.params, row.body);
  const Function function = parse_function(row.params, row.body);
  const Trials trials = seeded_trials(function, sizes, static_cast<int>(sizes.size()) + 6);
  CHECK(compiled_difference(function, trials, tolerance) == "");
  if (row.kernel.empty()) return;
  for (const std::string& target : runnable_targets()) {
    CAPTURE(target);
    CHECK_THAT(lines_from(plan_of(function, target), {"kernel ", "extern "}),
               Catch::Contains(row.kernel));
  }
}

}  // namespace tirc::test
