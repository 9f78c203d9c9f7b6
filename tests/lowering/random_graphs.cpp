// Compares compiled random graphs with the interpreter on each target, and shrinks each failure.
//
//   random-graphs COUNT [FIRST_SEED]
//
// Writes a failure to random-graph-SEED.tir in the current folder.
#include <fmt/core.h>

#include <cmath>
#include <fstream>

#include "ir/error.h"
#include "ir/interpreter.h"
#include "ir/text.h"
#include "tests/support/compiled.h"
#include "tests/support/programs.h"
#include "tests/support/random_graph.h"
#include "tests/support/shrink.h"

using namespace tirc;

namespace {

// A dozen layers of sums in another order; a misplaced element is off by 0.1 or so.
constexpr double tolerance = 1e-3;
constexpr int trial_count = 8;

// A maximum of nothing but NaN is the lowest float. Sums of such overflow, but for the
// interpreter's, which are doubles.
bool nears_overflow(const Function& function, const Tensors& inputs) {
  bool found = false;
  const auto look = [&](const Node&, const Tensors& results) {
    for (const Tensor& x : results) {
      if (x.dtype() != DType::f32) continue;
      for (const float value : std::span(x.data<float>(), x.element_count()))
        found = found || (std::isfinite(value) && std::abs(value) > 1e18F);
    }
  };
  try {
    interpret(function, inputs, look);
  } catch (const Error&) {
    return false;
  }
  return found;
}

std::string difference(const Function& function, int seed,
                       const std::vector<std::string>& targets) {
  const Ints sizes{1, 2, 3, 4, 5, 0, 7, 8, 9, 13, 17};
  test::Trials trials = test::seeded_trials(function, sizes, trial_count, seed);
  std::erase_if(trials, [&](const Tensors& inputs) {
    return test::passes_may_differ(function, inputs) || nears_overflow(function, inputs);
  });
  if (trials.empty()) return std::string(test::nothing_accepted);
  return test::compiled_difference(function, trials, tolerance, targets);
}

bool is_failure(const std::string& found) {
  return !found.empty() && !found.starts_with(test::nothing_accepted);
}

void report(const Function& function, int seed, const std::string& found) {
  std::vector<std::string> targets = test::runnable_targets();
  std::erase_if(targets, [&](const std::string& name) { return found.find(name) == found.npos; });
  const Function small = test::shrink(function, [&](const Function& candidate) {
    return is_failure(difference(candidate, seed, targets));
  });
  std::ofstream(fmt::format("random-graph-{}.tir", seed)) << print(small);
  fmt::print("seed {}, {}\n{}\n", seed, difference(small, seed, targets), test::outline(small));
  std::fflush(stdout);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) {
    fmt::print(stderr, "usage: random-graphs COUNT [FIRST_SEED]\n");
    return 2;
  }
  const int count = std::stoi(argv[1]);
  const int first = argc > 2 ? std::stoi(argv[2]) : 0;
  int agreed = 0;
  int failed = 0;
  for (int seed = first; seed < first + count; ++seed) {
    const Function function = test::random_graph(seed);
    const std::string found = difference(function, seed, test::runnable_targets());
    if (found.empty()) ++agreed;
    if (!is_failure(found)) continue;
    ++failed;
    report(function, seed, found);
  }
  fmt::print("{} graphs agree, {} fail, and {} accept none of their inputs\n", agreed, failed,
             count - agreed - failed);
  return failed == 0 && 2 * agreed > count ? 0 : 1;
}
