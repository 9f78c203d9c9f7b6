// Random graphs, interpreted before and after the pipeline.
#include <catch2/catch.hpp>

#include "ir/passes/pipeline.h"
#include "ir/text.h"
#include "ir/verify.h"
#include "tests/support/programs.h"
#include "tests/support/random_graph.h"

using namespace tirc;

TEST_CASE("the pipeline keeps the meaning of random graphs") {
  const int seed = GENERATE(range(0, 1000));
  const Function input = test::random_graph(seed);
  CAPTURE(seed, test::outline(input));
  const Function output = run_passes(input, default_pipeline());
  CAPTURE(test::outline(output));
  verify(output);
  REQUIRE(print(parse(print(output))) == print(output));
  // A dozen layers of sums in another order; a misplaced element is off by 0.1 or more.
  const std::string found = test::difference(output, input, 1e-3);
  if (!found.starts_with("no input was accepted")) REQUIRE(found == "");
}
