// The cost models' choices for every target, as text. After changing one on purpose, run this with
// TIRC_WRITE_CHOICES set, and read the difference in choices.txt.
#include <fmt/format.h>

#include <catch2/catch.hpp>
#include <fstream>

#include "ir/builder.h"
#include "ir/ops/product.h"
#include "ir/passes/pipeline.h"
#include "lowering/choose/tiles.h"
#include "lowering/lower.h"
#include "tests/support/plans.h"
#include "tests/support/programs.h"
#include "tests/support/random_graph.h"

using namespace tirc;
using namespace tirc::lowering;

namespace {

// A matmul has a matrix for its filter. Convolutions are padded to keep their size.
struct Layer {
  Ints filter;
  int64_t stride = 1;
  int64_t groups = 1;
};

struct Network {
  std::string_view about;
  Dims input;
  std::vector<Layer> layers;
};

Function build(const Network& network) {
  Builder builder;
  Value x = builder.param("x", {DType::f32, network.input});
  for (const auto& [filter, stride, groups] : network.layers) {
    const Values operands{x, builder.constant(test::seeded_tensor(DType::f32, filter, 0))};
    const Dims padding{filter.end()[-2] / 2, filter.back() / 2};
    x = filter.size() == 2
            ? builder.call(Matmul{}, operands)
            : builder.call(Conv2d{{stride, stride}, {1, 1}, padding, padding, groups}, operands);
  }
  return builder.finish({x}, {{"y"}});
}

std::string all_choices() {
  const Dim n = Dim::symbol("n"), h = Dim::symbol("h"), w = Dim::symbol("w");
  const Network networks[]{
      {"A classifier of one sample", {n, 512}, {{{512, 100}}}},
      {"A transformer's deep product", {128, 3072}, {{{3072, 96}}}},
      {"A sum too long for float32", {2, 5000}, {{{5000, 32}}}},
      {"A first layer", {n, h, w, 3}, {{{16, 3, 3, 3}, 2}}},
      {"A 1x1 convolution of few channels", {n, h, w, 16}, {{{24, 16, 1, 1}}}},
      {"A 1x1 convolution of many", {n, 6, w, 480}, {{{480, 480, 1, 1}}}},
      {"A head with one channel", {n, h, w, 96}, {{{1, 96, 5, 5}, 2}}},
      {"A 3x3 convolution", {n, h, w, 64}, {{{64, 64, 3, 3}}}},
      {"A 3x3 convolution to few channels", {n, h, w, 96}, {{{24, 96, 3, 3}}}},
      {"A 3x3 convolution of a tiny image", {1, 7, 7, 256}, {{{256, 256, 3, 3}}}},
      {"A 3x3 convolution with a stride", {1, 56, 56, 128}, {{{128, 128, 3, 3}, 2}}},
      {"A depthwise convolution", {n, h, w, 240}, {{{240, 1, 5, 5}, 1, 240}}},
      {"A separable convolution", {n, h, w, 32}, {{{32, 1, 3, 3}, 1, 32}, {{64, 32, 1, 1}}}},
  };
  std::string text;
  for (const Network& network : networks) {
    text += fmt::format("{}{}\n", text.empty() ? "" : "\n", network.about);
    const Function function = build(network);
    for (const Target& target : Target::all()) {
      std::string earlier;
      for (const DType narrowest : {DType::f32, DType::i16, DType::i8}) {
        const std::string plan = test::plan_of(function, target.name, {.narrowest = narrowest});
        std::string choices = test::lines_from(plan, {"algorithm", "tile", "block"});
        for (size_t at; (at = choices.find('\n')) + 1 < choices.size();)
          choices.replace(at, 1, "; ");
        if (choices != earlier)
          text += fmt::format("  {:16}{:4}{}", target.name, to_string(narrowest), choices);
        earlier = choices;
      }
    }
  }
  return text;
}

}  // namespace

TEST_CASE("algorithms, tiles and blocks are the listed ones") {
  const std::string choices = all_choices();
  if (std::getenv("TIRC_WRITE_CHOICES") != nullptr) std::ofstream(CHOICES_FILE) << choices;
  std::ifstream listed(CHOICES_FILE);
  CHECK(choices == std::string(std::istreambuf_iterator(listed), {}));
}

TEST_CASE("every tile fits its target's registers") {
  for (const Target& target : Target::all()) {
    for (const DotStep& step : target.dot_steps) {
      for (const int64_t rows : {1, 3, 7, 49, 1000}) {
        for (int64_t columns = 1; columns < 300; columns += 7) {
          const auto most_rows = static_cast<int>(std::min<int64_t>(rows, 12));
          const RegisterTile tile = choose_tile(target, step, {rows, 64, columns}, most_rows, 64);
          CAPTURE(target.name, step.name, rows, columns);
          CHECK(tile.rows <= most_rows);
          const int registers = tile.fold
                                    ? (tile.rows + 1) * tile.row_registers() + step.spare_registers
                                    : step.registers_for(tile.rows, tile.vectors);
          CHECK(registers <= target.registers.count);
        }
      }
    }
  }
}

TEST_CASE("each integer dot step becomes the instruction of its name") {
  const Function function =
      run_passes(build({"", {Dim::symbol("n"), 64}, {{{64, 48}}}}), default_pipeline());
  for (Target target : Target::all()) {
    target.apart = true;
    for (const DotStep& step : target.dot_steps) {
      if (!step.is_integer()) continue;
      CAPTURE(target.name, step.name);
      CHECK_THAT(lower_to_text(function, target, {.narrowest = step.right}, Listing::assembly),
                 Catch::Contains(fmt::format("{}\t", step.name)));
    }
  }
}

TEST_CASE("random graphs can be planned, printed and emitted for every target") {
  const int seed = GENERATE(range(0, 100));
  Target target = Target::all()[seed % Target::all().size()];
  target.apart = seed % 3 != 0;
  const Permissions permissions{.narrowest =
                                    std::array{DType::f32, DType::i16, DType::i8}[seed % 3]};
  const Function function = run_passes(test::random_graph(seed), default_pipeline());
  CAPTURE(seed, target.name);
  CHECK_THAT(lower_to_text(function, target, permissions, Listing::plan),
             Catch::StartsWith("target "));
  CHECK_THAT(lower_to_text(function, target, permissions, Listing::llvm),
             Catch::Contains("@tirc_main"));
}
