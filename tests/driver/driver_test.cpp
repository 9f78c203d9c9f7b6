#include <catch2/catch.hpp>
#include <filesystem>
#include <set>

#include "driver/cache.h"
#include "driver/compare.h"
#include "driver/files.h"
#include "ir/interpreter.h"
#include "ir/ops/elementwise.h"
#include "ir/rewriter.h"
#include "ir/text.h"

using namespace tirc;
namespace fs = std::filesystem;

TEST_CASE("bisecting finds the first op that a faulty compiler gets wrong") {
  const Function function = parse(R"(tir 1 function(%x: f32[2]) {
    %a = exp(%x)
    %b = sin(%x)
    %c = sqrt(%a)
    %d = cos(%b)
    return tanh(add(%c, %d))
  })");
  const Tensors inputs{Tensor::of_reals(DType::f32, {2}, std::vector{0.5, 1.0})};
  const std::string faulty = GENERATE("exp", "sin", "sqrt", "cos", "tanh", "none");
  const auto run = [&](const Function& part) {
    const auto miscompile = [&](Rewriter& rewriter, const Node& old) -> std::optional<Values> {
      if (old.op.name() != faulty) return std::nullopt;
      return Values{rewriter.builder().call(Unary{Unary::negate}, rewriter.copy(old))};
    };
    return interpret(Rewriter::run(part, miscompile), inputs);
  };
  const auto departure = driver::find_departure(function, inputs, {1e-5, 1e-5}, run);
  CHECK((departure ? departure->node->op.name() : "none") == faulty);
}

TEST_CASE("the cache drops its oldest entries, and no other file") {
  std::string folder = fs::temp_directory_path() / "tirc-test-XXXXXX";
  REQUIRE(mkdtemp(folder.data()) != nullptr);
  const auto entry = [](char digit) { return std::string(32, digit) + ".tirc"; };
  fs::file_time_type time = fs::file_time_type::clock::now();
  for (const std::string& name : {entry('b'), entry('a'), entry('c'), std::string("mine.tirc")}) {
    driver::write_file(folder + "/" + name, std::string(100, 'x'));
    fs::last_write_time(folder + "/" + name, time -= std::chrono::hours(1));
  }
  const auto names_after_pruning = [&](uint64_t max_bytes) {
    driver::prune_cache(folder, max_bytes);
    std::set<std::string> names;
    for (const auto& file : fs::directory_iterator(folder)) names.insert(file.path().filename());
    return names;
  };
  CHECK(names_after_pruning(250) == std::set<std::string>{entry('a'), entry('b'), "mine.tirc"});
  CHECK(names_after_pruning(50) == std::set<std::string>{entry('b'), "mine.tirc"});
  fs::remove_all(folder);
}
