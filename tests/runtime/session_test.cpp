#include <catch2/catch.hpp>
#include <filesystem>
#include <fstream>
#include <random>

#include "runtime/arena.h"
#include "runtime/artifact_reader.h"
#include "runtime/printable.h"
#include "tests/runtime/fake_model.h"

using namespace tirc::runtime;
using namespace tirc::runtime::testing;
using Catch::Contains;
using Shape = std::vector<int64_t>;

namespace {

// y = x reversed, so an output that shared memory with its input would show.
const FakeModel reverser(
    [](TircHost* host, const TircAbiTensor* inputs) {
      auto* y = static_cast<float*>(host->output(host, 0, inputs[0].shape));
      if (y == nullptr) return 1;
      const auto* x = static_cast<const float*>(inputs[0].data);
      for (int64_t i = 0, count = inputs[0].shape[0]; i < count; ++i) y[i] = x[count - 1 - i];
      return 0;
    },
    {{{"x", TIRC_F32, {-1}}}, {{"y", TIRC_F32, {-1}}}});

const float numbers[] = {1, 2, 3};
const int64_t three = 3;
const TircTensor one_two_three{TIRC_F32, 1, &three, numbers};

std::vector<float> values(const TircTensor& tensor) {
  const auto* data = static_cast<const float*>(tensor.data);
  return {data, data + tensor.shape[0]};
}

}  // namespace

TEST_CASE("a session outlives its model, and takes its own output as an input") {
  Session session = reverser.session();
  std::vector<TircTensor> outputs = session.run({one_two_three});
  for (int turn = 0; turn < 3; ++turn) {
    CHECK(values(outputs[0]) == std::vector<float>{3, 2, 1});
    outputs = session.run(outputs);
    CHECK(values(outputs[0]) == std::vector<float>{1, 2, 3});
    outputs = session.run(outputs);
  }
  const int64_t zero = 0;
  CHECK(session.run({{TIRC_F32, 1, &zero, nullptr}})[0].shape[0] == 0);
}

TEST_CASE("outputs go to the caller's memory") {
  Session session = reverser.session();
  std::vector<float> mine(3);
  SECTION("bound") { session.bind_output(0, mine.data(), 12); }
  SECTION("allocated") {
    const TircOutputAllocator allocator = [](void* user, size_t, size_t bytes) {
      return bytes == 12 ? user : nullptr;
    };
    tirc_session_set_output_allocator(session.get(), allocator, mine.data());
  }
  CHECK(session.run({one_two_three})[0].data == mine.data());
  CHECK(mine == std::vector<float>{3, 2, 1});

  session.bind_output(0, mine.data(), 8);
  CHECK_THROWS_WITH(session.run({one_two_three}), Contains("Bind one of 12 bytes"));
  CHECK(tirc_session_output(session.get(), 0) == nullptr);
  CHECK_THROWS_WITH(session.bind_output(1, mine.data(), 8), Contains("there is no output 1"));
}

TEST_CASE("a wrong input is refused with the remedy") {
  const auto [dtype, shape, message] = GENERATE(table<TircDType, Shape, std::string>({
      {TIRC_F64,
       {1, 3, 48, 5},
       "is f64[1,3,48,5], but the model takes f32[?,3,48,?]. Convert it to f32"},
      {TIRC_F32, {1, 3, 32, 5}, "compile the model with --shape x=?x3x?x?"},
      {TIRC_F32, {1, 48, 5, 3}, "channels-last"},
      {TIRC_F32, {48, 5, 3}, "channels-last picture with no batch axis"},
      {TIRC_F32, {3, 48, 5}, "lack the batch axis"},
      {TIRC_F32, {5}, "Give it 4 axes"},
      {TIRC_F32, {-1, 3, 48, 5}, "has a size of -1"},
      {TIRC_F32, {0, 3, 48, int64_t{1} << 31}, "between 0 and 2147483647"},
      {TIRC_F32, {0x7fffffff, 3, 48, 0x7fffffff}, "too large for any memory"},
      {TIRC_F32, {1, 3, 48, 5}, "has no data"},
  }));
  const FakeModel model([](auto...) { return 0; }, {{{"x", TIRC_F32, {-1, 3, 48, -1}}}, {}});
  const TircTensor input{dtype, static_cast<int32_t>(shape.size()), shape.data(), nullptr};
  CHECK_THROWS_WITH(model.session().run({input}), Contains(message));
  CHECK_THROWS_WITH(model.session().run({}), "got 0 inputs, but the model takes 1: 'x'.");
}

TEST_CASE("a failed run has a status and a message, and the session works afterwards") {
  Session* running = nullptr;
  const auto fault = [](auto...) { return "an index is out of range"; };
  const TircLaunch kernel = heavy_launch(1, fault);
  const int64_t sizes[] = {2, 5};
  using Action = std::function<void(TircHost*)>;
  const std::tuple<Action, TircStatus, std::string> rows[] = {
      {[&](TircHost* host) { host->launch(host, &kernel); }, TIRC_FAULT,
       "op 7 (gather): an index is out of range"},
      {[&](TircHost* host) { host->fail(host, "{} is below {}", sizes); }, TIRC_INVALID_ARGUMENT,
       "2 is below 5"},
      {[&](TircHost* host) { host->allocate(host, int64_t{1} << 60); }, TIRC_OUT_OF_MEMORY,
       "cannot allocate"},
      {[&](TircHost* host) { host->allocate(host, -64); }, TIRC_OUT_OF_MEMORY, "too large"},
      {[&](TircHost* host) { running->cancel(), host->launch(host, &kernel); }, TIRC_CANCELLED,
       "cancelled"},
      {[&](TircHost* host) { running->cancel(), host->cancelled(host); }, TIRC_CANCELLED,
       "cancelled"},
  };
  Action action;
  const FakeModel model(
      [&](TircHost* host, auto) { return action ? (action(host), 1) : host->cancelled(host); });
  Session session = model.session();
  running = &session;
  for (const auto& [failing, status, message] : rows) {
    action = failing;
    const Error error = error_of([&] { session.run({}); });
    CHECK(error.status() == status);
    CHECK_THAT(error.what(), Contains(message));
    action = nullptr;
    CHECK_NOTHROW(session.run({}));
  }
}

TEST_CASE("the best code that the CPU can run is chosen") {
  using namespace tirc::artifact_format;
  const uint32_t host = host_level();
  const uint32_t foreign = host == aarch64_level ? 3 : aarch64_level;
  uint32_t beyond = host + 1;
  for (; host_runs(static_cast<int>(beyond)); ++beyond)
    CHECK(Model::load_memory(reverser.bytes({host, beyond})).target() == isa_name(beyond));
  CHECK(Model::load_memory(reverser.bytes({beyond, foreign, host, notice_level})).target() ==
        isa_name(host));
  for (const uint32_t level : {beyond, foreign}) {
    const Error error = error_of([&] { Model::load_memory(reverser.bytes({level})); });
    CHECK(error.status() == TIRC_UNSUPPORTED);
    CHECK_THAT(error.what(),
               Contains("needs an " + isa_name(level)) && Contains("--target " + isa_name(host)));
  }
}

TEST_CASE("an artifact's path is UTF-8") {
  const std::u8string name =
      u8"tirc-\u6a21\u578b-" +
      std::filesystem::path(std::to_string(std::random_device()())).u8string();
  const std::filesystem::path path = std::filesystem::temp_directory_path() / name;
  std::ofstream(path, std::ios::binary) << reverser.bytes();
  const std::u8string text = path.u8string();
  {
    Session session(Model::load({text.begin(), text.end()}), 1);
    CHECK(values(session.run({one_two_three})[0]) == std::vector<float>{3, 2, 1});
  }
  CHECK(std::filesystem::remove(path));
}

TEST_CASE("any damage to an artifact is found") {
  const std::string good = reverser.bytes();
  const auto status_of = [](std::string_view bytes) {
    return error_of([&] { Model::load_memory(bytes); }).status();
  };
  const std::string_view image =
      ArtifactReader(good).section(tirc::artifact_format::SectionKind::image, host_level());
  for (size_t at = 0; good.data() + at < image.end(); ++at) {
    CAPTURE(at);
    std::string changed = good;
    changed[at] ^= 4;
    CHECK(status_of(changed) == TIRC_BAD_ARTIFACT);
    CHECK(status_of(good.substr(0, at)) == TIRC_BAD_ARTIFACT);
  }
  std::string changed = good;
  changed.back() ^= 4;
  CHECK_THROWS_WITH(ArtifactReader(changed).verify_weights(),
                    Contains("weights fail their checksum"));
  CHECK_THROWS_WITH(Model::load("no/such.tirc"),
                    Contains("no/such.tirc: cannot read the file: No such file"));
}

TEST_CASE("the arena's blocks are aligned and apart") {
  Arena arena;
  std::mt19937 random(1);
  std::vector<std::pair<std::span<char>, char>> live;
  for (int step = 0; step < 3000; ++step) {
    if (live.size() > random() % 40) {
      std::swap(live[random() % live.size()], live.back());
      const auto [block, mark] = live.back();
      REQUIRE(std::string_view(block.data(), block.size()).find_first_not_of(mark) ==
              std::string_view::npos);
      arena.release(block.data());
      live.pop_back();
    }
    const size_t bytes = random() % (size_t{1} << random() % 17);
    const std::span block(static_cast<char*>(arena.allocate(bytes)), bytes);
    REQUIRE(reinterpret_cast<uintptr_t>(block.data()) % TIRC_ABI_ALIGNMENT == 0);
    std::ranges::fill(block, static_cast<char>(step));
    live.emplace_back(block, static_cast<char>(step));
  }
}

TEST_CASE("the arena stops growing after the largest input") {
  Arena arena;
  const auto run = [&](size_t size) {
    arena.release_all();
    arena.allocate(100);
    void* first_stage = arena.allocate(size);
    arena.allocate(size / 7);
    arena.release(first_stage);
    arena.allocate(size * 2);
  };
  constexpr size_t largest = 3'000'000;
  for (size_t size = 1000; size <= largest; size += largest / 10) run(size);
  run(largest);
  const size_t capacity = arena.capacity();
  CHECK(capacity < 5 * largest);
  run(largest);
  for (std::mt19937 random(1); random() % 2000 != 0;) run(random() % largest);
  CHECK(arena.capacity() == capacity);
}

TEST_CASE("text that a terminal would obey is spelt out") {
  const auto [text, shown] = GENERATE(table<std::string, std::string>({
      {"plain, \xe6\x96\x87 and \xf0\x9f\x98\x80", "plain, \xe6\x96\x87 and \xf0\x9f\x98\x80"},
      {"\x1b[2J\r\n\x7f", R"(\x1b[2J\x0d\x0a\x7f)"},
      {"\xc2\x9b \x9b", R"(\xc2\x9b \x9b)"},
      {"\xc0\x9b \xe0\x80\x9b \xe6\x96", R"(\xc0\x9b \xe0\x80\x9b \xe6\x96)"},
      {"\xe2\x81\xa9", R"(\xe2\x81\xa9)"},
  }));
  CHECK(printable(text) == shown);
  const FakeModel model([](auto...) { return 0; }, {{{text, TIRC_F32, {1}}}, {}});
  CHECK_THROWS_WITH(model.session().run({}), Contains("'" + shown + "'"));
}
