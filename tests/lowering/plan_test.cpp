// The planner's choices that hold for every size: memory, samples and estimates.
#include <map>
#include <random>

#include "lowering/plan/arena.h"
#include "tests/lowering/cases.h"

using namespace tirc;
using namespace tirc::lowering;

TEST_CASE("buffers that live at the same time never overlap, whatever the sizes") {
  std::mt19937 random(GENERATE(range(0, 100)));
  constexpr int buffer_count = 12, step_count = 10;
  const Function function = test::parse_function("%x: f32[n,h,w]", "%x");
  const Dims& symbols = function.body.params[0].shape();
  std::vector<Buffer> buffers;
  std::vector<BufferId> ids;
  std::vector<std::pair<size_t, size_t>> lives;
  Steps steps(1 + step_count, {Launch{}});
  steps[0] = {Stage{}};
  for (BufferId id = 0; id < buffer_count; ++id) {
    buffers.push_back({Buffer::arena, {DType::u8, {symbols[random() % 3]}}});
    buffers.back().type.shape.emplace_back(1 + random() % 9);
    ids.push_back(id);
    const auto [first, last] =
        lives.emplace_back(std::minmax({1 + random() % step_count, 1 + random() % step_count}));
    std::get<Launch>(steps[first].action).access.writes.push_back(id);
    std::get<Launch>(steps[last].action).access.reads.push_back(id);
  }
  place_buffers(steps, buffers, ids, Estimator(function));
  const std::vector<Stage::Slot>& slots = std::get<Stage>(steps[0].action).slots;
  REQUIRE(slots.size() == buffer_count);

  int overlaps = 0;
  for (int trial = 0; trial < 20; ++trial) {
    DimMap sizes;
    for (const Dim symbol : symbols) sizes[symbol] = int64_t{1} << random() % 12;
    std::map<BufferId, std::pair<int64_t, int64_t>> placed;
    for (const Stage::Slot& slot : slots) {
      int64_t start = 0;
      for (const BufferId below : slot.below) start = std::max(start, placed.at(below).second);
      const int64_t end =
          start + substitute(buffers[slot.buffer].type.element_count(), sizes).value();
      const auto [first, last] = lives[slot.buffer];
      for (const auto& [other, bytes] : placed) {
        const bool together = first <= lives[other].second && lives[other].first <= last;
        if (together && start < bytes.second && bytes.first < end) ++overlaps;
      }
      placed[slot.buffer] = {start, end};
    }
  }
  CHECK(overlaps == 0);
}

TEST_CASE("a typical size is one that the model accepts") {
  const Function function = test::parse_function(
      "%x: f32[n,h,w,3]", "add(pool2d(%x, window=[24,1], strides=[24,1]), f32[2,1,1]{?})");
  const Value x = function.body.params[0];
  const Estimator estimate(function);
  CHECK(estimate(x.dim(1)) == 71);
  CHECK(estimate(x.dim(2)) == 256);
}

TEST_CASE("a large batch runs a few samples at a time") {
  const Function function = test::parse_function(
      "%x: f32[n,h,w,8]", "softmax(conv2d(softmax(%x, axis=3), f32[8,8,1,1]{?}), axis=2)");
  const auto convolutions = [&](int64_t samples, int64_t side) {
    const Tensors inputs{test::seeded_tensor(DType::f32, {samples, side, side, 8}, 0)};
    CHECK(test::compiled_difference(function, {inputs}, test::sum_tolerance, {"host"}) == "");
    const std::string names = test::kernel_names(function, inputs);
    int count = 0;
    for (size_t at = 0; (at = names.find("conv2d", at)) != std::string::npos; ++at) ++count;
    return count;
  };
  CHECK(convolutions(5, 8) == 1);
  CHECK(convolutions(5, 80) == 3);
  CHECK(convolutions(3, 130) == 3);
}

TEST_CASE("samples that meet are not run apart") {
  const std::string body =
      GENERATE("softmax(%a, axis=0)", "subtract(%a, reduce(%a, kind=mean, axes=[0]))",
               "slice(%a, axes=[0], starts=[-1], ends=[-99], steps=[-1])",
               "slice(pad(%a, f32[]{0}, before=[1,0,0], after=[0,0,0]), axes=[0], starts=[0], "
               "ends=[n], steps=[1])",
               "reshape(transpose(%a, axes=[1,0,2]), shape=[n,h,4])",
               "multiply(%a, cast(from_dims(values=[n]), to=f32))",
               "slice(%a, axes=[1], starts=[n], ends=[99], steps=[1])",
               "concatenate(%a, cumsum(%a, axis=0), softmax(%x, axis=1), axis=2)");
  const Function function = test::parse_function(
      "%x: f32[n,h,4]", "%a = softmax(softmax(%x, axis=1), axis=2) %b = " + body +
                            " return softmax(softmax(%b, axis=2), axis=1), softmax(%a, axis=1)");
  CAPTURE(body);
  CHECK(test::compiled_difference(function, test::seeded_trials(function, {3, 5, 9}, 12),
                                  test::sum_tolerance, {"host+apart"}) == "");
}
