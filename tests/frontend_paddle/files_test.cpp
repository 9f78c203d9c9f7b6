// Finding a model's files, and refusing damaged or wrong ones.
#include <fmt/ranges.h>

#include <random>

#include "ir/interpreter.h"
#include "tests/frontend_paddle/scratch.h"

namespace tirc::test {
namespace {

using Catch::Contains;

std::string case_file(const std::string& name) {
  std::ostringstream bytes;
  bytes << std::ifstream(TIRC_CASES "/" + name, std::ios::binary).rdbuf();
  return bytes.str();
}

// y = x * b + a, with the weights declared out of order.
std::string affine() {
  return program({2}, variable("b", {2}, true) + variable("a", {2}, true) +
                          op("elementwise_mul", in("X", "x") + in("Y", "b") + out("t")) +
                          op("elementwise_add", in("X", "t") + in("Y", "a") + out("y")));
}

std::string affine_weights() { return weight({1, 2}) + weight({10, 20}); }

void check_affine(const std::string& path) {
  const auto vector = [](std::vector<double> values) {
    return Tensor::of_reals(DType::f32, {2}, values);
  };
  CHECK(interpret(import_paddle(path), {vector({3, 4})}).at(0) == vector({31, 82}));
}

TEST_CASE("a folder's model is found under the usual names") {
  const auto [program_name, weights_name] = GENERATE(table<std::string, std::string>({
      {"inference.pdmodel", "inference.pdiparams"},
      {"model.pdmodel", "model.pdiparams"},
      {"net.pdmodel", "net.pdiparams"},
      {"__model__", "__params__"},
      {"__model__", "params"},
      {"model", "params"},
  }));
  const Scratch folder;
  const std::string file = folder.write(program_name, affine());
  const std::string weights = folder.write(weights_name, affine_weights());
  folder.write("config.json", "{}");
  check_affine(folder.path());
  check_affine(file);
  CHECK(locate_paddle(folder.path()).weights == std::vector{weights});
}

TEST_CASE("weights may have a file each") {
  const Scratch folder;
  folder.write("__model__", affine());
  folder.write("a", weight({1, 2}));
  CHECK_THAT(refusal(folder.path()), Contains("missing") && Contains("'b'"));
  folder.write("b", weight({10, 20}));
  check_affine(folder.path());
  CHECK(locate_paddle(folder.path()).weights.size() == 2);
}

TEST_CASE("a weight's name cannot lead out of the folder") {
  const Scratch folder;
  std::filesystem::create_directory(folder.path() + "/inner");
  folder.write("outside", weight({1, 2}));
  const std::string body =
      variable("../outside", {2}, true) + op("assign", in("X", "../outside") + out("y"));
  CHECK_THAT(refusal(folder.write("inner/__model__", program({2}, body))), Contains("missing"));
}

TEST_CASE("JSON wins over a legacy program of the same stem, but two models are refused") {
  const Scratch folder;
  folder.write("model.pdmodel", affine());
  folder.write("model.json", case_file("control.json/model.json"));
  CHECK(inspect_paddle(folder.path()).format == "json");
  folder.write("inference.pdmodel", affine());
  CHECK_THAT(refusal(folder.path()), Contains("several models") && Contains("inference.pdmodel"));
}

TEST_CASE("what is no model is named for what it is") {
  const auto [name, bytes, cause] = GENERATE(table<std::string, std::string, std::string>({
      {"model.pdmodel", "", "is empty"},
      {"model.pdmodel", affine().substr(0, 50), "cut short"},
      {"model.json", case_file("control.json/model.json").substr(0, 900), "cut short"},
      {"model.json", R"({"name": "settings"})", "no Paddle program"},
      {"model.json", R"({"program": {"regions": 3}})", "not laid out"},
      {"model.json", R"({"program":)" + std::string(5000, '['), "damaged"},
      {"model.pdmodel", "\n<!DOCTYPE html><html>", "HTML"},
      {"model.json", "version https://git-lfs.github.com/spec/v1\n", "git lfs pull"},
      {"model.pdparams", "\x80\x04", "training checkpoint"},
      {"model.nb", "lite", "Paddle Lite"},
      {"model.onnx", "\x08\x07", "ONNX"},
      {"model.tar", std::string(257, 'a') + "ustar", "Unpack"},
      {"model.tar.gz", "\x1f\x8b", "Unpack"},
  }));
  const Scratch folder;
  CHECK_THAT(refusal(folder.write(name, bytes)), Contains(name) && Contains(cause));
  CHECK_THAT(refusal(folder.path()), Contains(name) && Contains(cause));
}

TEST_CASE("a path without a model is refused") {
  const Scratch folder;
  CHECK_THAT(refusal(folder.path()), Contains("holds no Paddle model"));
  CHECK_THAT(refusal(folder.path() + "/absent"), Contains("absent") && Contains("No such file"));
  CHECK_THAT(refusal(folder.write("a.pdiparams", affine_weights())), Contains("only weights"));
}

TEST_CASE("wrong weights are refused") {
  const auto [bytes, cause] = GENERATE(table<std::string, std::string>({
      {"", "is empty"},
      {weight({1, 2}), "ends before the tensor 'b'"},
      {affine_weights().substr(0, 60), "cut short"},
      {affine_weights() + weight({1}), "another model's"},
      {weight({1, 2}) + weight({1, 2, 3}), "'b' is declared f32[2], but"},
      {"<html>Not found</html>", "HTML"},
      {"version https://git-lfs.github.com/spec/v1\n", "Git LFS"},
      {std::string(64, 'x'), "damaged"},
  }));
  const Scratch folder;
  folder.write("model.pdmodel", affine());
  folder.write("model.pdiparams", bytes);
  CHECK_THAT(refusal(folder.path()), Contains("model.pdiparams") && Contains(cause));
}

TEST_CASE("JSON may have a byte-order mark, CRLF and any order of keys") {
  const std::string type = R"({"D": [{"#": "0.t_f32"}, [-1, 2]], "#": "0.t_dtensor"})";
  const std::string name = R"({"N": "name", "AT": {"D": "x", "#": "0.a_str"}})";
  const Scratch folder;
  const std::string file = folder.write("model.json", "\xef\xbb\xbf\r\n" + fmt::format(R"(
    {{"program": {{"regions": [{{"blocks": [{{"ops": [
      {{"O": [{{"TT": {0}, "%": 1}}], "A": [{1}], "#": "1.data"}},
      {{"O": [{{"TT": {0}, "%": 2}}], "I": [{{"%": 1}}], "#": "1.relu_"}},
      {{"O": [{{"TT": {0}, "%": 3}}], "I": [{{"%": 1}}], "#": "1.fetch",
        "A": [{{"N": "col", "AT": {{"D": 0, "#": "0.a_i32"}}}}, {1}]}}
    ]}}]}}]}}, "base_code": {{"version": 3}}}})",
                                                                                       type, name));
  // The in-place op has changed the value that is fetched.
  const auto row = [](std::vector<double> values) {
    return Tensor::of_reals(DType::f32, {1, 2}, values);
  };
  CHECK(interpret(import_paddle(file), {row({-1, 2})}).at(0) == row({0, 2}));
}

// Paddle exports these but has no CPU kernel for them, so no case has them.
TEST_CASE("a depthwise convolution with a bias adds it to each channel") {
  const int axes = GENERATE(2, 3);
  const auto shape = [&](Ints leading) {
    leading.resize(2 + axes, 1);
    return leading;
  };
  const auto tensor = [](const Ints& sizes, std::vector<double> values) {
    return Tensor::of_reals(DType::f32, sizes, values);
  };
  const std::vector<Tensor> inputs{tensor(shape({1, 2}), {1, 2}), tensor(shape({2, 1}), {3, 4}),
                                   tensor({2}, {10, 20})};
  const auto named = [](int value) {
    return fmt::format(R"({{"N": "name", "AT": {{"D": "v{}", "#": "0.a_str"}}}})", value);
  };
  const auto result = [](int value, const Ints& sizes) {
    return fmt::format(
        R"("O": [{{"TT": {{"D": [{{"#": "0.t_f32"}}, [{}]], "#": "0.t_dtensor"}}, "%": {}}}])",
        fmt::join(sizes, ","), value);
  };
  std::string feeds;
  for (int value = 1; value <= 3; ++value) {
    feeds += fmt::format(R"({{"#": "1.data", "A": [{}], {}}},)", named(value),
                         result(value, inputs[value - 1].shape()));
  }
  const Scratch folder;
  const std::string file = folder.write(
      "model.json",
      fmt::format(
          R"({{"base_code": {{"version": 4}}, "program": {{"regions": [{{"blocks": [{{"ops": [
    {}
    {{"#": "1.depthwise_conv{}d_bias", "I": [{{"%": 1}}, {{"%": 2}}, {{"%": 3}}], {},
      "A": [{{"N": "groups", "AT": {{"D": 2, "#": "0.a_i32"}}}}]}},
    {{"#": "1.fetch", "I": [{{"%": 4}}], {},
      "A": [{{"N": "col", "AT": {{"D": 0, "#": "0.a_i32"}}}}, {}]}}
  ]}}]}}]}}}})",
          feeds, axes, result(4, shape({1, 2})), result(5, shape({1, 2})), named(4)));
  CHECK(interpret(import_paddle(file), inputs).at(0) == tensor(shape({1, 2}), {13, 28}));
}

TEST_CASE("a program with changed bytes is imported or refused, and nothing else") {
  const std::string group =
      GENERATE("control", "indexing", "products", "reductions", "shapes", "windows");
  const bool is_json = GENERATE(false, true);
  const std::string stem = group + (is_json ? ".json/model" : ".legacy/model");
  const std::string extension = is_json ? ".json" : ".pdmodel", whole = case_file(stem + extension);
  REQUIRE(!whole.empty());
  const Scratch folder;
  folder.write("model.pdiparams", case_file(stem + ".pdiparams"));
  std::mt19937 random(1);
  int refused = 0;
  const char* asked = std::getenv("TIRC_TEST_ROUNDS");
  for (int round = 0; round < (asked != nullptr ? std::atoi(asked) : 60); ++round) {
    // Changing only small numbers keeps most programs readable, so that the converters see them.
    const char zero = is_json ? '0' : '\0';
    std::string bytes = whole;
    for (int changes = 0; changes < 2;) {
      char& byte = bytes[random() % bytes.size()];
      if (byte < zero || byte > zero + 5) continue;
      byte = static_cast<char>(zero + random() % 8);
      ++changes;
    }
    CAPTURE(stem, round);
    try {
      import_paddle(folder.write("model" + extension, bytes));
    } catch (const Error&) {
      ++refused;
    }
  }
  CHECK(refused > 0);
}

}  // namespace
}  // namespace tirc::test
