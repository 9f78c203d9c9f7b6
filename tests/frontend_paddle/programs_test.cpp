// Signatures, reports, and the ops that Paddle's own exporter cannot give a case for.
#include <algorithm>

#include "ir/interpreter.h"
#include "tests/frontend_paddle/scratch.h"

namespace tirc::test {
namespace {

using Catch::Contains;
using Reals = std::vector<double>;

std::string from_x(const std::string& type, const std::string& attributes = "",
                   const std::string& result = "y") {
  return op(type, in("X", "x") + out(result) + attributes);
}

Function imported(const std::string& bytes, const ImportOptions& options = {}) {
  const Scratch folder;
  return import_paddle(folder.write("__model__", bytes), options);
}

Reals elements(const Tensor& tensor) {
  Reals values;
  for (int64_t i = 0; i < tensor.element_count(); ++i) values.push_back(tensor.real_at(i));
  return values;
}

Reals run(const Ints& shape, const Reals& x, const std::string& body,
          const std::string& blocks = "") {
  const Function function = imported(program(shape, body) + blocks);
  return elements(interpret(function, {Tensor::of_reals(DType::f32, shape, x)}).at(0));
}

std::string block(int index) { return attribute("sub_block", field(12, index)); }

TEST_CASE("an open size gets a symbol, and a shape opens or fixes sizes") {
  const std::string bytes = program({-1, 3, 8}, from_x("relu"));
  CHECK(to_string(imported(bytes).body.params.at(0).type()) == "f32[x_0,3,8]");
  const ImportOptions options{{{"x", {1, 3, std::nullopt}}}};
  CHECK(to_string(imported(bytes, options).body.results.at(0).type()) == "f32[1,3,x_2]");

  const Scratch folder;
  const std::string file = folder.write("__model__", bytes);
  CHECK(read_paddle_inputs(file).at(0).shape == OpenShape{std::nullopt, 3, 8});
  CHECK_THAT(refusal(file, Error::Kind::invalid, {{{"x", {1, 3}}}}),
             Contains("expected 3 (?x3x8), got 2 (1x3)"));
  CHECK_THAT(refusal(file, Error::Kind::invalid, {{{"z", {1}}}}), Contains("one of 'x', got 'z'"));
}

TEST_CASE("a LoD input has offsets, which reach the outputs") {
  const Function function = imported(program({-1, 3}, from_x("relu"), 1));
  CHECK(function.body.params.at(1).name() == "x.lod");
  CHECK(function.outputs.at(1).name == "y.lod");
  CHECK(function.outputs.at(1).auxiliary);
}

TEST_CASE("everything unsupported is reported at once, and nothing innocent") {
  const Scratch folder;
  const std::string file = folder.write(
      "__model__",
      program({2, 2}, from_x("mystery", "", "a") + op("relu", in("X", "a") + out("b")) +
                          op("enigma", in("X", "b") + out("c")) +
                          from_x("tanh", integer("twist", 3), "d") +
                          from_x("relu6", real("threshold", 4), "e") +
                          from_x("sigmoid", in("Extra", "x"), "f") +
                          from_x("pad", text("mode", "spiral"), "g") +
                          op("elementwise_add", in("X", "c") + in("Y", "d") + out("y"))));
  const PaddleReport report = inspect_paddle(file);
  CHECK(report.unsupported ==
        std::vector<std::string>{"enigma", "mystery", "pad: mode=spiral", "relu6: threshold=4",
                                 "sigmoid: the input 'Extra'", "tanh: twist=3"});
  CHECK(report.op_counts.at("relu") == 1);
  CHECK(!report.function);
  CHECK_THAT(refusal(file, Error::Kind::unsupported),
             Contains("enigma") && Contains("twist") && !Contains("elementwise"));
}

TEST_CASE("attributes that cannot matter are let through") {
  const std::string notes = integer("use_cudnn", 1) + real("Out0_threshold", 3) +
                            integer("fuse_relu", 0) + real("fuse_activation_scale", 1) +
                            real("fused_output_scale", 1);
  CHECK(run({2}, {-1, 2}, from_x("relu", notes)) == Reals{0, 2});
}

TEST_CASE("an ill-formed program is refused with its op") {
  const auto [bytes, cause] = GENERATE(table<std::string, std::string>({
      {program({2, 3}, from_x("softmax", integer("axis", 5))),
       "(softmax, making 'y'): axis 5 is out of range"},
      {program({2, 3}, from_x("reshape2", list("shape", {4}))), "reshape2"},
      {program({2}, op("relu", in("X", "ghost") + out("y"))), "read before anything writes it"},
      {program({2}, op("while", in("Condition", "x") + block(0))),
       "block 0 is missing or used twice"},
      {program({2}, op("feed", out("x") + integer("col", 1)) + from_x("relu")),
       "two inputs are named 'x'"},
      {program(Ints(17, 1), from_x("relu")), "rank 17"},
  }));
  const Scratch folder;
  CHECK_THAT(refusal(folder.write("__model__", bytes)), Contains(cause));
}

TEST_CASE("an identity emits nothing") {
  const std::string body = from_x("scale", real("scale", 1) + real("bias", 0), "a") +
                           op("dropout", in("X", "a") + out("b") + integer("is_test", 1) +
                                             text("dropout_implementation", "upscale_in_train")) +
                           op("assign", in("X", "b") + out("y"));
  const Function function = imported(program({-1}, body));
  CHECK(function.body.results.at(0) == function.body.params.at(0));
}

TEST_CASE("the ops of older releases") {
  const Reals x{1, 2, 3, 4};
  CHECK(run({1, 1, 2, 2}, x,
            from_x("pad2d", list("paddings", {1, 0, 0, 1}) + text("mode", "edge"))) ==
        Reals{1, 2, 2, 1, 2, 2, 3, 4, 4});
  CHECK(run({2, 2}, x, from_x("expand", list("expand_times", {1, 2}))) ==
        Reals{1, 2, 1, 2, 3, 4, 3, 4});
  CHECK(run({1, 4, 1, 1}, x, from_x("shuffle_channel", integer("group", 2))) == Reals{1, 3, 2, 4});
  const std::string row_sums = from_x("reduce_sum", list("dim", {1}), "s");
  CHECK(run({2, 2}, x,
            row_sums + op("elementwise_add", in("X", "x") + in("Y", "s") + out("y") +
                                                 integer("axis", 0))) == Reals{4, 5, 10, 11});
}

TEST_CASE("a lone conditional block keeps the old value when it does not run") {
  const std::string body =
      from_x("assign") + from_x("cast", integer("out_dtype", 0), "c") +
      op("conditional_block", in("Cond", "c") + integer("is_scalar_condition", 1) + block(1));
  const std::string inner = field(1, from_x("scale", real("bias", 10)));
  CHECK(run({1}, {0}, body, inner) == Reals{0});
  CHECK(run({1}, {2}, body, inner) == Reals{12});
}

TEST_CASE("loops that nest too deeply to settle are refused") {
  constexpr int depth = 40;
  const std::string more = from_x("reduce_any", integer("reduce_all", 1), "c");
  const auto loop = [&](int index) {
    return more + op("while", in("Condition", "c") + block(index));
  };
  std::string bytes = program({-1}, loop(1) + from_x("assign"));
  for (int index = 1; index < depth; ++index)
    bytes += field(1, from_x("expand", list("expand_times", {2}), "x") + loop(index + 1));
  bytes += field(1, from_x("expand", list("expand_times", {2}), "x"));
  const Scratch folder;
  CHECK_THAT(refusal(folder.write("__model__", bytes)), Contains("nest too deeply"));
}

// A float32 constant of these sizes, all of one value.
std::string filled(const std::string& name, const Ints& shape, float value) {
  return op("fill_constant", out(name) + list("shape", shape) + real("value", value));
}

std::string copy(const std::string& from, const std::string& to) {
  return op("assign", in("X", from) + out(to));
}

std::string when(const std::string& condition, int index) {
  return op("conditional_block",
            in("Cond", condition) + integer("is_scalar_condition", 1) + block(index));
}

std::string choose(const std::string& otherwise, const std::string& then, const std::string& to) {
  return op("select_input", field(1, field(1, "X") + field(2, otherwise) + field(2, then)) +
                                in("Mask", "m") + out(to));
}

// The condition "c" is whether x has an element that is not 0.
std::string any_of_x() { return from_x("reduce_any", integer("reduce_all", 1), "c"); }

TEST_CASE("a variable may differ in rank between branches until it is read") {
  const std::string start =
      from_x("unsqueeze2", list("axes", {0}), "t") + any_of_x() + when("c", 1);
  const std::string inner = field(1, from_x("scale", real("scale", 2), "t"));
  CHECK(run({2}, {1, 2}, start + copy("t", "u") + copy("x", "y"), inner) == Reals{1, 2});
  const Scratch folder;
  CHECK_THAT(refusal(folder.write("__model__", program({2}, start + copy("t", "y")) + inner),
                     Error::Kind::unsupported),
             Contains("dtype or rank differs"));
}

TEST_CASE("a stand-in gives way inside nested blocks") {
  const std::string body =
      filled("y", {}, 0) + any_of_x() + op("while", in("Condition", "c") + block(1));
  const std::string turn = when("c", 2) + from_x("scale", real("scale", 0), "x") + any_of_x();
  const std::string inner = from_x("scale", real("scale", 3));
  CHECK(run({2}, {1, 2}, body, field(1, turn) + field(1, inner)) == Reals{3, 6});
}

TEST_CASE("a select may have a stand-in, and other ops before it") {
  const std::string between = GENERATE(std::string(), from_x("relu", "", "unread"));
  const std::string body = any_of_x() + when("c", 1) + op("logical_not", in("X", "c") + out("n")) +
                           when("n", 2) +
                           op("cast", in("X", "c") + out("m") + integer("out_dtype", 2)) + between +
                           filled("none", {1}, 9) + choose("none", "a", "local") +
                           choose("b", "a", "s") + copy("local", "unread") + copy("s", "y");
  const std::string blocks = field(1, from_x("scale", real("scale", 2), "a")) +
                             field(1, from_x("scale", real("bias", 5), "b"));
  CHECK(run({1, 2}, {1, 2}, body, blocks) == Reals{2, 4});
  CHECK(run({1, 2}, {0, 0}, body, blocks) == Reals{5, 5});
}

TEST_CASE("a rank that depends on a size is guarded") {
  const auto squeezed = [](const Ints& declared, const Ints& axes, const ImportOptions& options) {
    return imported(
        program({-1, 2, -1}, variable("y", declared) + from_x("squeeze2", list("axes", axes))),
        options);
  };
  const auto shape_from = [](const Function& function, const Ints& shape) {
    return interpret(function, {Tensor(DType::f32, shape)}).at(0).shape();
  };
  const Function keeps = squeezed({-1, 2, -1}, {}, {}), drops = squeezed({-1, 2}, {2}, {});
  CHECK(shape_from(keeps, {3, 2, 4}) == Ints{3, 2, 4});
  CHECK_THROWS_WITH(shape_from(keeps, {1, 2, 4}), Contains("--shape x=1x2x4"));
  CHECK(shape_from(drops, {1, 2, 1}) == Ints{1, 2});
  CHECK_THROWS_WITH(shape_from(drops, {3, 2, 4}), Contains("--shape x=?x2x4"));
  const ImportOptions remedy{{{"x", {std::nullopt, 2, 4}}}};
  CHECK(shape_from(squeezed({-1, 2}, {2}, remedy), {3, 2, 4}) == Ints{3, 2, 4});
}

TEST_CASE("a rank that depends on the data is guarded too") {
  const std::string body = op("where_index", in("Condition", "x") + out("w")) +
                           variable("y", {-1}) + op("squeeze2", in("X", "w") + out("y"));
  CHECK(run({3}, {1, 0, 1}, body) == Reals{0, 2});
  CHECK_THROWS_WITH(run({3}, {1, 0, 0}, body),
                    Contains("depends on the data") && !Contains("--shape"));
}

TEST_CASE(
    "a batch norm that asks for the batch's statistics has the stored ones after a convolution") {
  const auto normalized = [](const std::string& first) {
    const std::string norm =
        op("batch_norm", in("X", "a") + in("Mean", "zero") + in("Variance", "one") + out("y", "Y") +
                             integer("is_test", 1) + integer("trainable_statistics", 1) +
                             real("epsilon", 0));
    return run({2, 1, 1, 1}, {2, 6},
               filled("w", {1, 1, 1, 1}, 1) + filled("zero", {1}, 0) + filled("one", {1}, 1) +
                   first + norm);
  };
  const auto convolve = [](const std::string& to) {
    return op("conv2d", in("Input", "x") + in("Filter", "w") + out(to, "Output"));
  };
  CHECK(normalized(convolve("a")) == Reals{2, 6});
  CHECK(normalized(convolve("b") + op("elementwise_add", in("X", "b") + in("Y", "one") + out("a") +
                                                             integer("axis", 1))) == Reals{3, 7});
  CHECK(normalized(from_x("relu", "", "a")) == Reals{-1, 1});
  CHECK(normalized(convolve("a") + copy("a", "second_reader")) == Reals{-1, 1});
}

TEST_CASE("a newer format is refused with its version") {
  const Scratch folder;
  const std::string file =
      folder.write("model.json", R"({"base_code":{"magic":"pir","version":5},"program":{}})");
  CHECK_THAT(refusal(file, Error::Kind::unsupported),
             Contains("version 5") && Contains("Paddle 3.3"));
}

TEST_CASE("a program is inspected without its weights") {
  const Scratch folder;
  const std::string file = folder.write(
      "__model__", program({2}, variable("w", {2}, true) +
                                    op("elementwise_add", in("X", "x") + in("Y", "w") + out("a")) +
                                    op("tanh", in("X", "a") + out("y") + integer("twist", 3))));
  const PaddleReport report = inspect_paddle(file);
  CHECK(report.lacks_weights);
  CHECK(report.unsupported == std::vector<std::string>{"tanh: twist=3"});
  CHECK_THAT(refusal(file), Contains("are missing"));
}

// Paddle 2 has no CPU kernel for these, so no legacy case has them.
TEST_CASE("the fused norms add their residual first") {
  const auto normalized = [](const std::string& type) {
    return run({1, 2}, {0, 6},
               filled("one", {1, 2}, 1) + filled("w", {2}, 2) +
                   op(type, in("x", "x") + in("residual", "one") + in("norm_weight", "w") +
                                out("y", "out") + real("epsilon", 0)));
  };
  CHECK_THAT(normalized("rms_norm"), Catch::Approx(Reals{0.4, 2.8}));
  CHECK_THAT(normalized("fused_bias_residual_layernorm"), Catch::Approx(Reals{-2, 2}));
}

TEST_CASE("bad operands are refused in a run, with their op") {
  const std::string whole = from_x("cast", integer("out_dtype", 3), "i");
  const auto [body, cause] = GENERATE_COPY(table<std::string, std::string>({
      {from_x("bce_loss", in("Label", "x")), "(bce_loss, making 'y'): a probability"},
      {whole + from_x("segment_pool", in("SegmentIds", "i")),
       "(segment_pool, making 'y'): the segment ids"},
      {whole + from_x("graph_send_recv", in("Src_index", "i") + in("Dst_index", "i")),
       "(graph_send_recv, making 'y'): an index"},
      {whole + filled("p", {2, 3}, 0) +
           op("sequence_unpad", in("X", "p") + in("Length", "i") + out("y")),
       "(sequence_unpad, making 'y'): a sequence's length"},
      {whole + op("shard_index", in("X", "i") + out("y") + integer("index_num", 4) +
                                     integer("nshards", 2) + integer("shard_id", 0)),
       "(shard_index, making 'y'): an index"},
  }));
  CHECK_THROWS_WITH(run({2}, {5, 1}, body), Contains(cause));
}

// The mean and the variance.
std::pair<double, double> moments(const Reals& values) {
  double sum = 0, squares = 0;
  for (const double value : values) sum += value, squares += value * value;
  const auto count = static_cast<double>(values.size());
  return {sum / count, squares / count - sum * sum / (count * count)};
}

TEST_CASE("random ops have their distribution") {
  const std::string many = out("y") + list("shape", {20000});
  const auto [body, mean, variance] = GENERATE_COPY(table<std::string, double, double>({
      {op("gaussian_random", many + real("mean", 1) + real("std", 2)), 1, 4},
      {op("uniform_random", many + real("min", 2) + real("max", 8)), 5, 3},
      {op("randint", many + integer("low", 1) + integer("high", 7)), 3.5, 35.0 / 12},
      {op("truncated_gaussian_random", many + real("mean", 1) + real("std", 2)), 1, 4 * 0.7737},
      {op("randperm", out("y") + integer("n", 3)), 1, 2.0 / 3},
      {filled("p", {20000}, 0.25) + op("bernoulli", in("X", "p") + out("y")), 0.25, 3.0 / 16},
      {filled("p", {20000}, 0) + op("exponential", in("X", "p") + out("y") + real("lambda", 2)),
       0.5, 0.25},
      {filled("p", {20000}, 3) + op("poisson", in("X", "p") + out("y")), 3, 3},
      {filled("p", {20000}, 400) + op("poisson", in("X", "p") + out("k")) +
           op("scale", in("X", "k") + out("y") + real("scale", 0.05)),
       20, 1},
      {filled("p", {20000, 2}, 0.5) + op("dirichlet", in("Alpha", "p") + out("y")), 0.5, 0.125},
      {filled("p", {20000, 2}, 4) + op("dirichlet", in("Alpha", "p") + out("y")), 0.5, 1.0 / 36},
      {filled("p", {20000, 4}, 0.25) + op("sampling_id", in("X", "p") + out("y")), 1.5, 1.25},
      {filled("p", {20000, 2}, 1) + op("gumbel_softmax", in("X", "p") + out("y")), 0.5, 1.0 / 12},
      {from_x("multinomial", integer("num_samples", 20000) + integer("replacement", 1)), 1.5, 0.75},
      {from_x("tile", list("repeat_times", {7000}), "t") +
           op("dropout",
              in("X", "t") + out("y") + text("dropout_implementation", "upscale_in_train")),
       4.0 / 3, 44.0 / 9},
  }));
  // Both margins are over four standard errors.
  const auto [got_mean, got_variance] = moments(run({3}, {1, 0, 3}, body));
  CHECK(got_mean == Approx(mean).margin(0.07));
  CHECK(got_variance == Approx(variance).epsilon(0.06));
}

TEST_CASE("multinomial without replacement draws each possible class once") {
  Reals drawn = run({4}, {1, 0, 3, 2}, from_x("multinomial", integer("num_samples", 3)));
  std::sort(drawn.begin(), drawn.end());
  CHECK(drawn == Reals{0, 2, 3});
}

TEST_CASE("class_center_sample keeps the labels' classes, and draws the rest") {
  const auto sampled = [](const std::string& labels, const std::string& classes) {
    return run(
        {3}, {7, 2, 7},
        from_x("cast", integer("out_dtype", 3), "i") +
            op("class_center_sample", in("Label", "i") + out(labels, "RemappedLabel") +
                                          out(classes, "SampledLocalClassCenter") +
                                          integer("num_classes", 9) + integer("num_samples", 3)));
  };
  CHECK(sampled("y", "unread") == Reals{1, 0, 1});
  const Reals classes = sampled("unread", "y");
  REQUIRE(classes.size() == 3);
  CHECK((classes[0] == 2 && classes[1] == 7 && classes[2] != 2 && classes[2] != 7));
}

TEST_CASE("each turn of a loop draws new numbers") {
  const std::string more = from_x("cast", integer("out_dtype", 0), "c");
  const std::string body = from_x("assign") + more + op("while", in("Condition", "c") + block(1));
  const std::string turn = op("uniform_random", out("y") + list("shape", {1})) +
                           from_x("scale", real("bias", -1), "x") + more;
  CHECK(run({1}, {1}, body, field(1, turn)) != run({1}, {2}, body, field(1, turn)));
}

}  // namespace
}  // namespace tirc::test
