// Products on integer dot steps.
#include <cfloat>
#include <cmath>
#include <numeric>

#include "ir/builder.h"
#include "ir/interpreter.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/product.h"
#include "lowering/plan/products/integer_weights.h"
#include "lowering/program/grid.h"
#include "lowering/target/target.h"
#include "tests/lowering/cases.h"

using namespace tirc;
using namespace tirc::lowering;
using test::Case;

namespace {

// A dot step, and how to ask for it.
struct Way {
  std::string target;
  Precision precision;
  const DotStep* step;
};

std::vector<Way> runnable_ways() {
  std::vector<Way> ways;
  for (const std::string& name : test::runnable_targets(Precision::int8)) {
    for (const DotStep& step : Target::parse(name).dot_steps) {
      if (step.is_integer())
        ways.push_back({name, step.right == DType::i8 ? Precision::int8 : Precision::int16, &step});
    }
  }
  return ways;
}

std::string kernels_of(const Function& function, const Way& way) {
  const std::string plan =
      test::plan_of(function, way.target + "+apart", {.narrowest = way.step->right});
  return test::lines_from(plan, {"kernel ", "tile: "});
}

std::string difference(const Function& function, const Tensor& x, const Tensor& wanted,
                       const Way& way, double tolerance = 0) {
  const auto compare = [&](const test::Run& run) {
    return test::difference(run({x}), {wanted}, tolerance);
  };
  return test::with_compiled(function, way.target + "+apart", compare, way.precision);
}

// Rows, or else columns, that are all high, all low, in turns, and then seeded. The first element
// of each is 1.
Tensor extremes(int64_t lines, int64_t depth, double low, double high, bool in_columns) {
  const Tensor tensor =
      test::seeded_tensor(DType::f32, in_columns ? Ints{depth, lines} : Ints{lines, depth}, lines);
  for (int64_t line = 0; line < lines; ++line) {
    for (int64_t k = 0; k < depth; ++k) {
      float& value = tensor.data<float>()[in_columns ? k * lines + line : line * depth + k];
      const double seeded = std::round(low + (high - low) * (value + 1) / 2);
      const double patterns[]{high, low, k % 2 == 0 ? high : low, k % 4 < 2 ? low : high, seeded};
      value = static_cast<float>(k == 0 ? 1 : patterns[std::min<int64_t>(line, 4)]);
    }
  }
  return tensor;
}

Function product_by(const Tensor& weights, const std::optional<Grid>& grid = {}) {
  Builder b;
  Value x = b.param("x", {DType::f32, {Dim::symbol("n"), weights.shape()[0]}});
  if (grid) {
    x = b.call(Unary{Unary::round_even}, {x});
    x = b.call(Binary{Binary::maximum}, {x, b.scalar(DType::f32, static_cast<double>(grid->low))});
    x = b.call(Binary{Binary::minimum}, {x, b.scalar(DType::f32, static_cast<double>(grid->high))});
  }
  return b.finish({b.call(Matmul{}, {x, b.constant(weights)})}, {{"y"}});
}

struct Row {
  Ints numbers;  // Less the zero point.
  float scale;
};

Row quantised(const std::vector<float>& floats, const Way& way) {
  constexpr float rounder = 0x1.8p23;
  float scale = 0, shifted_zero = rounder;
  if (way.step->left == DType::i16) {
    const float squares = std::inner_product(floats.begin(), floats.end(), floats.begin(), 0.0F);
    scale = std::sqrt(squares) * static_cast<float>(1 / most_row_norm);
  } else {
    const float low = std::min(std::ranges::min(floats), 0.0F);
    const float high = std::max(std::ranges::max(floats), 0.0F);
    const auto level = static_cast<float>(1 / byte_levels);
    scale = high * level - low * level;
    shifted_zero += (way.step->left == DType::i8 ? -127.95F : 0.05F) - low * (1 / scale);
  }
  Row row{{}, scale};
  for (const float x : floats) {
    const float rounded = way.target == "x86-64-v2" ? x * (1 / scale) + shifted_zero
                                                    : std::fma(x, 1 / scale, shifted_zero);
    row.numbers.push_back(static_cast<int64_t>(rounded - shifted_zero));
  }
  return row;
}

// In 64 bits, one term after another.
Tensor plain_product(const Tensor& x, const Tensor& floats, const Way& way) {
  const int64_t rows = x.shape()[0], depth = x.shape()[1], columns = floats.shape()[1];
  const IntegerWeights weights =
      quantise_weights({floats, multiples(depth, columns), 1}, columns, *way.step);
  const Tensor result(DType::f32, {rows, columns});
  for (int64_t i = 0; i < rows; ++i) {
    const Row row =
        quantised({x.data<float>() + i * depth, x.data<float>() + (i + 1) * depth}, way);
    for (int64_t c = 0; c < columns; ++c) {
      int64_t sum = 0;
      for (int64_t k = 0; k < depth; ++k)
        sum += row.numbers[k] * weights.numbers.int_at(k * columns + c);
      result.data<float>()[i * columns + c] =
          static_cast<float>(sum) * weights.scales.data<float>()[c] * row.scale;
    }
  }
  return result;
}

}  // namespace

TEST_CASE("each dot step gives the bits of a plain reference", "[integers]") {
  const int64_t depth = GENERATE(17, 150, 512);
  const Tensor weights = extremes(37, depth, -3.3, 3.3, true);
  const Tensor x = extremes(29, depth, -90, 127, false);
  const Function function = product_by(weights);
  for (const Way& way : runnable_ways()) {
    CAPTURE(depth, way.target, way.step->name);
    CHECK_THAT(kernels_of(function, way), Catch::Contains(std::string(way.step->name)));
    CHECK(difference(function, x, plain_product(x, weights, way), way) == "");
  }
}

TEST_CASE("a quantised model's own numbers are multiplied exactly", "[integers]") {
  const Grid grid = GENERATE(Grid{1, 0, 127}, Grid{1, -128, 127}, Grid{1, 0, 255}, Grid{1, -7, 7});
  const Function function = product_by(extremes(37, 510, -128, 127, true), grid);
  const Tensor x = extremes(29, 510, -300, 300, false);
  x.data<float>()[20 * 510 + 509] = NAN;
  for (const Way& way : runnable_ways()) {
    CAPTURE(grid.low, grid.high, way.target, way.step->name);
    const bool would_saturate = !way.step->widening.empty() && grid.high - grid.low > 127;
    CHECK_THAT(kernels_of(function, way),
               Catch::Contains(would_saturate ? "_int16" : std::string(way.step->name)));
    CHECK(difference(function, x, interpret(function, {x})[0], way) == "");
  }
}

TEST_CASE("the deepest sums of the largest numbers do not saturate", "[integers]") {
  const int64_t depth = deepest_integer_sum + GENERATE(0, 1);
  const Tensor weights(DType::f32, {depth, 2}), x(DType::f32, {2, depth});
  for (int64_t k = 0; k < depth; ++k) {
    weights.data<float>()[2 * k] = x.data<float>()[k] = 0.3F;
    weights.data<float>()[2 * k + 1] = x.data<float>()[depth + k] = -0.3F;
  }
  const Function function = product_by(weights);
  for (const Way& way : runnable_ways()) {
    CAPTURE(depth, way.target, way.step->name);
    CHECK((kernels_of(function, way).find("_int") != std::string::npos) ==
          (depth == deepest_integer_sum));
    CHECK(difference(function, x, interpret(function, {x})[0], way, 0.02) == "");
  }
}

TEST_CASE("a row's size, NaN and infinity affect that row alone", "[integers]") {
  const float factors[]{1, 0, 1e-15F, 1e15F, 1e30F, 1e-37F, 1, 1, 1, 1};
  const float faults[]{NAN, -NAN, INFINITY, -INFINITY};
  constexpr int64_t depth = 70, columns = 21, rows = std::size(factors), first_fault = 6;
  const Function function = product_by(test::seeded_tensor(DType::f32, {depth, columns}, 0));
  const Tensor x = test::seeded_tensor(DType::f32, {rows, depth}, 1);
  for (int64_t i = 0; i < rows * depth; ++i) x.data<float>()[i] *= factors[i / depth];
  for (int64_t i = first_fault; i < rows; ++i)
    x.data<float>()[i * depth + 23 * (i - first_fault)] = faults[i - first_fault];
  const Tensor wanted = interpret(function, {x})[0];
  for (const Way& way : runnable_ways()) {
    const auto compare = [&](const test::Run& run) -> std::string {
      const Tensor got = run({x})[0];
      for (int64_t i = 0; i < rows * columns; ++i) {
        const double bound = (way.precision == Precision::int8 ? 0.1 : 1e-3) * factors[i / columns];
        const double error = std::abs(got.real_at(i) - wanted.real_at(i));
        if (i / columns >= first_fault ? !std::isnan(got.real_at(i)) : !(error <= bound + 1e-20))
          return fmt::format("row {} has {} for {}", i / columns, got.real_at(i),
                             wanted.real_at(i));
      }
      const Tensor first(DType::f32, {1, depth});
      std::copy_n(x.data<float>(), depth, first.data<float>());
      const Tensor alone = run({first})[0];
      return std::equal(got.data<float>(), got.data<float>() + columns, alone.data<float>())
                 ? ""
                 : "a row alone gives other bits";
    };
    CAPTURE(way.target, way.step->name);
    CHECK(test::with_compiled(function, way.target + "+apart", compare, way.precision) == "");
  }
}

TEST_CASE("every kind of product agrees on integers", "[integers]") {
  const Case row = GENERATE(values<Case>({
      {"%x: f32[n,h,19], %r: f32[n,h,70]",
       "maximum(add(add(matmul(%x, f32[19,70]{?}), f32[70]{?}), %r), f32[]{0}), "
       "tanh(matmul(sin(%x), f32[19,3]{?}))",
       "matmul_19to3_int"},
      {"%x: f32[20,h], %y: f32[h,9]",
       "matmul(concatenate(transpose(%x, axes=[1,0]), %y, axis=1), f32[29,33]{?})", "to33_int"},
      {"%x: f32[h,50]", "matmul(tile(%x, repeats=[1,90]), multiply(f32[4500,20]{?}, f32[]{0.05}))",
       "to20_int"},
      {"%x: f32[n,h,16]", "matmul(softmax(matmul(%x, f32[16,40]{?}), axis=2), f32[40,18]{?})",
       "+softmax+matmul_40to18_int"},
      {"%x: f32[n,h,w,17]",
       "conv2d(%x, multiply(f32[20,17,3,3]{?}, f32[]{0.3}), before=[1,1], after=[1,0], "
       "strides=[2,1]),"
       "conv2d(%x, f32[9,17,1,1]{?}, strides=[2,2])",
       "conv2d_3x3_17to20_int"},
      {"%x: f32[n,h,w,16]",
       R"(%y = tanh(conv2d(%x, f32[24,16,1,1]{?}))
       %z = tanh(conv2d(%y, f32[24,1,3,3]{?}, before=[1,1], after=[1,1], groups=24))
       return conv2d(%z, multiply(f32[16,24,2,2]{?}, f32[]{0.2}), before=[1,1]))",
       "+conv2d_2x2_24to16_int"},
  }));
  const Function function = test::parse_function(row.params, row.body);
  const test::Trials trials = test::seeded_trials(function, {0, 1, 2, 5, 7, 13, 29, 67}, 10);
  for (const Way& way : runnable_ways()) {
    CAPTURE(row.body, way.target, way.step->name);
    CHECK_THAT(kernels_of(function, way), Catch::Contains(row.kernel));
    // With words, the deepest sum's typical error is 0.29 * sqrt(4500) / 32600, or 6e-4.
    const double tolerance = way.precision == Precision::int8 ? 0.08 : 3e-3;
    CHECK(test::compiled_difference(function, trials, tolerance, {way.target}, way.precision) ==
          "");
  }
}

TEST_CASE("touchy products stay in float32", "[integers]") {
  const Case row = GENERATE(values<Case>({
      {"%x: f32[n,h,w,3]", "conv2d(%x, f32[64,3,7,7]{?})", "a stem"},
      {"%x: f32[n,h,w,64]", "conv2d(%x, f32[64,1,5,5]{?}, groups=64)", "depthwise"},
      {"%x: f32[n,1,1,256]", "conv2d(%x, f32[64,256,1,1]{?})", "a gate"},
      {"%x: f32[h,64]", "floor(matmul(%x, f32[64,64]{?}))", "ahead of a rounding"},
      {"%x: f32[h,64], %y: f32[64,w]", "matmul(%x, %y)", "no constant"},
  }));
  CAPTURE(row.kernel);
  const Function function = test::parse_function(row.params, row.body);
  CHECK(test::plan_of(function, "x86-64-v4-vnni+apart", {.narrowest = DType::i8}) ==
        test::plan_of(function, "x86-64-v4-vnni+apart"));
}

TEST_CASE("a product that a pass moves can still be kept by its name", "[integers]") {
  const std::string use =
      GENERATE("add(%y, %r)", "pool2d(%y, kind=average, window=[2,2], strides=[2,2])");
  const Function function = test::parse_function(
      "%x: f32[n,h,w,32], %r: f32[n,a,b,48]",
      R"(%y = conv2d(%x, f32[48,32,1,1]{?}) from "conv2d" 0 "y" return )" + use);
  CAPTURE(use);
  const auto plan = [&](const std::vector<std::string>& kept) {
    return test::plan_of(function, "x86-64-v3+apart", {.narrowest = DType::i8, .kept_float = kept});
  };
  CHECK_THAT(plan({}), Catch::Contains("_int8"));
  CHECK_THAT(plan({"y"}), !Catch::Contains("_int8"));
}
