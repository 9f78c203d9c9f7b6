// What a process that runs for long relies on: flat memory, and results that do not drift.
#include <unistd.h>

#include <catch2/catch.hpp>
#include <fstream>
#include <future>

#include "tests/support/programs.h"
#include "tirc/compiler.h"

using namespace tirc;

namespace {

constexpr int64_t megabyte = 1 << 20;

// Products, an extern op, and a size that the data decides.
Artifact compile_network(const std::string& activation) {
  return compile(test::parse_function("%x: f32[1,h,w,4], %k: i64[4]", fmt::format(R"(
    %a = {}(conv2d(%x, f32[8,4,3,3]{{?}}, before=[1,1], after=[1,1]))
    %b = conv2d(%a, f32[8,1,3,3]{{?}}, before=[1,1], after=[1,1], groups=8)
    %s = softmax(concatenate(%b, cumsum(%x, axis=2), axis=3), axis=3)
    return %s, dyn.tile(reduce(%s, kind=sum, axes=[1,2]), %k))",
                                                                                  activation)));
}

Tensors picture(int64_t height, int64_t width) {
  return {test::seeded_tensor(DType::f32, {1, height, width, 4}, 0),
          test::seeded_tensor(DType::i64, {4}, height + width)};
}

int64_t resident_bytes() {
  int64_t mapped = 0;
  int64_t resident = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident;
  REQUIRE(resident > 0);
  return resident * sysconf(_SC_PAGESIZE);
}

}  // namespace

TEST_CASE("after its largest input, a session does not grow over 10,000 sizes") {
  runtime::Session session(compile_network("tanh").load(), 1);
  const Tensors largest = picture(100, 100);
  run(session, largest);
  const int64_t before = resident_bytes();
  for (int64_t height = 1; height <= 100; ++height) {
    for (int64_t width = 1; width <= 100; ++width)
      run(session, {largest[0].reshaped({1, height, width, 4}), largest[1]});
  }
  CHECK(resident_bytes() - before < megabyte);
}

TEST_CASE("1,000 loads and unloads leak nothing") {
  const Artifact artifact = compile_network("tanh");
  const Tensors inputs = picture(8, 8);
  const auto cycle = [&](int count) {
    for (int i = 0; i < count; ++i) {
      runtime::Session session(artifact.load(), 2);
      run(session, inputs);
    }
  };
  cycle(10);
  const int64_t before = resident_bytes();
  cycle(1000);
  CHECK(resident_bytes() - before < megabyte / 10);
}

TEST_CASE("one input gives the same bits from 8 threads, between other sizes and models") {
  const runtime::Model model = compile_network("tanh").load();
  const runtime::Model namesake = compile_network("sigmoid").load();
  const Tensors inputs = picture(45, 61);
  runtime::Session first(model, 1);
  const Tensors wanted = run(first, inputs);
  const auto count_equal = [&](int thread) {
    runtime::Session session(model, 1 + thread % 2);
    runtime::Session other(namesake, 1);
    int equal = 0;
    for (int turn = 0; turn < 20; ++turn) {
      run(session, picture(1 + 5 * turn, 1 + 11 * thread));
      if (run(other, inputs) != wanted && run(session, inputs) == wanted) ++equal;
    }
    return equal;
  };
  std::vector<std::future<int>> counts;
  for (int thread = 0; thread < 8; ++thread)
    counts.push_back(std::async(std::launch::async, count_equal, thread));
  for (std::future<int>& count : counts) CHECK(count.get() == 20);
}
