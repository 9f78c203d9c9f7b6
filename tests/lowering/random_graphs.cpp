// Compares compiled random graphs with the interpreter on each target, and shrinks each failure.
//
//   random-graphs COUNT [FIRST_SEED]
//
// Writes a failure to random-graph-SEED.tir in the current folder.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <fstream>

#include "ir/error.h"
#include "ir/interpreter.h"
#include "ir/ops/movement.h"
#include "ir/ops/product.h"
#include "ir/text.h"
#include "tests/support/compiled.h"
#include "tests/support/plans.h"
#include "tests/support/programs.h"
#include "tests/support/random_graph.h"
#include "tests/support/shrink.h"

using namespace tirc;

namespace {

constexpr int trial_count = 8;

template <class Test>
bool any_float(const Tensor& x, Test test) {
  return x.dtype() == DType::f32 &&
         std::ranges::any_of(std::span(x.data<float>(), x.element_count()), test);
}

// Only a dense filter of one tap, or one for each channel, keeps an infinity in its own windows.
bool may_spread_infinities(const Node& node) {
  const auto* conv = node.op.as<Conv2d>();
  if (conv == nullptr) return node.op.as<Conv2dTranspose>() != nullptr;
  const Value filter = node.operands[1];
  if (conv->groups > 1) return filter.dim(1) != 1 || filter.dim(0) != conv->groups;
  return conv->strides == Ints{1, 1} && filter.dim(2) * filter.dim(3) != 1;
}

// Whether a run meets a departure that docs/differences.md allows, or comes near to overflow. A
// maximum of nothing but NaN is the lowest float, and only the interpreter's doubles can sum those.
bool may_differ(const Function& function, const Tensors& inputs, Precision precision) {
  bool convolves = false, pads_nothing = false, found = false;
  Tensors values(function.value_count);
  for (size_t i = 0; i < inputs.size(); ++i) values[function.body.params[i].id()] = inputs[i];
  const auto look = [&](const Node& node, const Tensors& results) {
    for (size_t i = 0; i < results.size(); ++i) {
      values[node.results[i].id()] = results[i];
      found |=
          any_float(results[i], [](float x) { return std::isfinite(x) && std::abs(x) > 1e18; });
    }
    if (node.operands.empty()) return;
    const Tensor& x = values[node.operands[0].id()];
    convolves |= node.op.as<Conv2d>() != nullptr || node.op.as<Conv2dTranspose>() != nullptr;
    pads_nothing |=
        node.op.as<Pad>() != nullptr && x.element_count() == 0 && results[0].element_count() > 0;
    const bool quantises =
        precision != Precision::float32 && node.op.info().fusion == Fusion::product;
    found |= (quantises || may_spread_infinities(node)) &&
             any_float(x, [](float v) { return !std::isfinite(v); });
  };
  try {
    interpret(function, inputs, look);
  } catch (const Error&) {
    return false;
  }
  return found || (convolves && pads_nothing);
}

// One way to compile a graph.
struct Way {
  Precision precision;
  DType narrowest;
  double tolerance;
};
// A dozen layers of sums in another order; a misplaced element is off by 0.1 or so.
// With bytes, only gross faults show in the values. Crashes and the threads' bits still do.
constexpr Way ways[]{{Precision::float32, DType::f32, 1e-3},
                     {Precision::int16, DType::i16, 5e-3},
                     {Precision::int8, DType::i8, 0.2}};

bool has_integer_products(const Function& function, const Way& way) {
  const std::string plan = test::plan_of(function, "x86-64-v3+apart", {.narrowest = way.narrowest});
  return !test::lines_from(plan, {"quantise "}).empty();
}

std::string difference(const Function& function, int seed, const Way& way,
                       const std::vector<std::string>& targets) {
  const Ints sizes{1, 2, 3, 4, 5, 0, 7, 8, 9, 13, 17};
  test::Trials trials = test::seeded_trials(function, sizes, trial_count, seed);
  std::erase_if(trials,
                [&](const Tensors& inputs) { return may_differ(function, inputs, way.precision); });
  if (trials.empty()) return std::string(test::nothing_accepted);
  return test::compiled_difference(function, trials, way.tolerance, targets, way.precision);
}

bool is_failure(const std::string& found) {
  return !found.empty() && !found.starts_with(test::nothing_accepted);
}

void report(const Function& function, int seed, const Way& way, const std::string& found) {
  std::vector<std::string> targets = test::runnable_targets(way.precision);
  std::erase_if(targets, [&](const std::string& name) { return found.find(name) == found.npos; });
  const Function small = test::shrink(function, [&](const Function& candidate) {
    return is_failure(difference(candidate, seed, way, targets));
  });
  std::ofstream(fmt::format("random-graph-{}.tir", seed)) << print(small);
  fmt::print("seed {}, {}\n{}\n", seed, difference(small, seed, way, targets),
             test::outline(small));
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
  int agreed = 0, narrowed = 0, failed = 0;
  for (int seed = first; seed < first + count; ++seed) {
    const Function function = test::random_graph(seed);
    for (const Way& way : ways) {
      const bool is_narrow = way.precision != Precision::float32;
      const std::vector<std::string> targets = test::runnable_targets(way.precision);
      if (is_narrow && !has_integer_products(function, way)) break;
      const std::string found = difference(function, seed, way, targets);
      if (is_failure(found)) {
        ++failed;
        report(function, seed, way, found);
      }
      if (!found.empty()) break;
      ++(is_narrow ? narrowed : agreed);
    }
  }
  fmt::print("{} of {} graphs agree, with {} further runs on integers, and {} fail\n", agreed,
             count, narrowed, failed);
  return failed == 0 && 2 * agreed > count ? 0 : 1;
}
