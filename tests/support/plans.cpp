#include "tests/support/plans.h"

#include <sstream>

#include "ir/passes/pipeline.h"
#include "lowering/lower.h"

namespace tirc::test {

std::string plan_of(const Function& function, std::string_view target,
                    const Permissions& permissions) {
  return lower_to_text(run_passes(function, default_pipeline()), Target::parse(target), permissions,
                       Listing::plan);
}

std::string lines_from(const std::string& text, std::initializer_list<std::string_view> starts) {
  std::istringstream lines(text);
  std::string found;
  for (std::string line; std::getline(lines >> std::ws, line);) {
    for (const std::string_view start : starts) {
      if (line.starts_with(start)) found += line + "\n";
    }
  }
  return found;
}

}  // namespace tirc::test
