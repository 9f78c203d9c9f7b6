// Times dynamic-to-static on chains of 1,000 to 100,000 ops, in which each shape depends on the
// one before. Exits with 1 when ten times the ops take more than twelve times as long.
#include <fmt/core.h>

#include <algorithm>
#include <ctime>

#include "ir/builder.h"
#include "ir/ops/creation.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"
#include "ir/passes/pipeline.h"

namespace {

using namespace tirc;

constexpr double most_growth = 12;
constexpr int rounds = 7;

// Ten ops a link: shape, slice, concatenate and dyn.reshape, as Paddle exports them.
Function chain(int64_t op_count) {
  Builder b;
  Value x = b.param("x", {DType::f32, {Dim::symbol("n"), Dim::symbol("w"), 8}});
  for (int64_t link = 0; link < op_count / 10; ++link) {
    const Value shape = b.call(ShapeOf{}, {x});
    const Value width =
        b.call_dynamic(Slice{{0}}, {shape}, {b.integers({1}), b.integers({2}), b.integers({1})});
    const Value target = b.call(Concatenate{0}, {width, b.integers({-1, 8})});
    x = b.call(Unary{Unary::negate}, {b.call_dynamic(Reshape{}, {x}, {target})});
    x = b.call(Unary{Unary::abs}, {x});
  }
  return b.finish({x}, {{"y"}});
}

// Processor time, so that other programs disturb it less.
double pass_ms(const Function& function) {
  const std::clock_t start = std::clock();
  const Function result = find_pass("dynamic-to-static").run(function);
  return 1e3 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

}  // namespace

int main() {
  const Function functions[]{chain(1'000), chain(10'000), chain(100'000)};
  std::vector<double> best(std::size(functions), 1e300);
  for (int round = 0; round < rounds; ++round) {
    for (size_t i = 0; i < best.size(); ++i) best[i] = std::min(best[i], pass_ms(functions[i]));
  }
  bool is_linear = true;
  fmt::print("{:>8} {:>10} {:>8}\n", "ops", "ms", "growth");
  for (size_t i = 0; i < best.size(); ++i) {
    const std::string growth = i == 0 ? "" : fmt::format("{:.1f}", best[i] / best[i - 1]);
    fmt::print("{:>8} {:>10.2f} {:>8}\n", functions[i].body.nodes.size(), best[i], growth);
    is_linear = is_linear && (i == 0 || best[i] <= most_growth * best[i - 1]);
  }
  return is_linear ? 0 : 1;
}
