// The cost models' choices for every target, as text. After changing one on purpose, run this with
// TIRC_WRITE_CHOICES set, and read the difference in choices.txt.
#include <fmt/format.h>

#include <catch2/catch.hpp>
#include <fstream>

#include "ir/builder.h"
#include "ir/ops/product.h"
#include "ir/passes/pipeline.h"
#include "lowering/choose/tiles.h"
#include "lowering/emit/backend.h"
#include "lowering/emit/tiles.h"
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
      std::string choices =
          test::lines_from(test::plan_of(function, target.name), {"algorithm", "tile", "block"});
      for (size_t at; (at = choices.find('\n')) + 1 < choices.size();) choices.replace(at, 1, "; ");
      text += fmt::format("  {:16}{}", target.name, choices);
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
    const DotStep& step = *target.dot_step(DType::f32);
    for (const int64_t rows : {1, 3, 7, 49, 1000}) {
      for (int64_t columns = 1; columns < 300; columns += 7) {
        const auto most_rows = static_cast<int>(std::min<int64_t>(rows, 12));
        const RegisterTile tile = choose_tile(target, step, {rows, 64, columns}, most_rows);
        CAPTURE(target.name, rows, columns);
        CHECK(tile.rows <= most_rows);
        CHECK((tile.rows + 1) * tile.vectors + step.spare_registers <= target.registers.count);
      }
    }
  }
}

TEST_CASE("a new dot step needs only its row") {
  using enum DType;
  using enum DotStep::Sums;
  const auto [step, instruction] = GENERATE(table<DotStep, std::string>({
      {{"words", i16, i16, i32, 2, 8, 2, 2, 1, "x86.avx2.pmadd.wd", added_afterwards}, "vpmaddwd"},
      {{"bytes", u8, i8, i32, 4, 8, 1, 2, 4, "x86.avx512.vpdpbusd.256", first_operand}, "vpdpbusd"},
  }));
  Target target = Target::parse("x86-64-v3");
  target.cpu = "alderlake";
  constexpr int64_t depth = 64, columns = 48;
  const Panels panels{choose_tile(target, step, {100, depth, columns}, 6), columns, true};

  Ints numbers = multiples(depth * columns, 1);
  for (int64_t& number : numbers) number %= 127;
  const Tensor weights = Tensor::of_ints(step.right, {depth, columns}, numbers);
  const Tensor packed = pack({weights, multiples(depth, columns), 1}, panels);
  const int64_t width = panels.tile.columns();
  int misplaced = 0;
  for (int64_t i = 0; i < depth * columns; ++i) {
    const int64_t k = i / columns, column = i % columns;
    const Dim offset =
        panels.start(column / width, depth) + panels.tile.panel_offset(k, column % width);
    misplaced += packed.int_at(offset.value()) == numbers[i] ? 0 : 1;
  }
  CHECK(misplaced == 0);

  Code code(3);
  Scope scope(code, target);
  const auto number = [&](int64_t value) { return code.constant(i64, value); };
  const TileOperands operands{code.pointer(code.parameter(0), step.left),
                              number(depth),
                              {{number(depth), number(1)}},
                              code.pointer(code.parameter(1), step.right)};
  for (int i = 0; const Val& sum : multiply_tile(scope, panels.tile, operands))
    (code.pointer(code.parameter(2), step.sum) + panels.tile.lanes * i++).store(sum);
  code.finish(0);
  CHECK_THAT(Backend(target).compile(code, Backend::Effort::full, Backend::Form::assembly),
             Catch::Contains(instruction));
}

TEST_CASE("random graphs can be planned, printed and emitted for every target") {
  const int seed = GENERATE(range(0, 100));
  const Target target = Target::all()[seed % Target::all().size()];
  const Function function = run_passes(test::random_graph(seed), default_pipeline());
  CAPTURE(seed, target.name);
  CHECK_THAT(lower_to_text(function, target, {}, Listing::plan), Catch::StartsWith("target "));
  CHECK_THAT(lower_to_text(function, target, {}, Listing::llvm), Catch::Contains("@tirc_main"));
}
