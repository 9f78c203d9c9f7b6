#include "tests/ir/pass_table.h"

#include <catch2/catch.hpp>

#include "ir/passes/pipeline.h"
#include "ir/text.h"
#include "ir/verify.h"
#include "tests/support/programs.h"

namespace tirc::test {
namespace {

// Passes reorder float32 sums of up to a few hundred terms near 1, each rounded by 6e-8.
constexpr double tolerance = 1e-5;

void check_row(std::initializer_list<std::string_view> passes, std::string_view params, Row row) {
  const Function input = parse_function(params, row.before);
  Function output = input;
  for (const std::string_view name : passes) output = find_pass(name).run(output);
  verify(output);
  CHECK(outline(output) == outline(row.after.empty() ? input : parse_function(params, row.after)));
  CHECK(difference(output, input, tolerance) == "");

  const Function optimised = run_passes(input, default_pipeline());
  CHECK(difference(optimised, input, tolerance) == "");
  for (const Function* function : {&input, &optimised}) {
    CHECK(print(parse(print(*function))) == print(*function));
  }
}

}  // namespace

void check_passes(std::initializer_list<std::string_view> passes, std::string_view params,
                  std::initializer_list<Row> rows) {
  for (const Row& row : rows) {
    INFO(row.before);
    CHECK_NOTHROW(check_row(passes, params, row));
  }
}

}  // namespace tirc::test
