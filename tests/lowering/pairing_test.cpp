// Products that take two terms in one multiplication.
#include <cmath>

#include "ir/interpreter.h"
#include "tests/lowering/cases.h"

using namespace tirc;
using test::Case;

namespace {

// This target pairs whatever can be, however small.
const std::string pairing = "x86-64-v3-zen+apart";

bool can_run() { return test::runnable_targets().size() > 1; }
bool is_paired(const Function& function) {
  return test::plan_of(function, pairing).find("paired") != std::string::npos;
}

// x[h,depth] by weights whose rows and columns have been scaled by these functions of their number.
Function scaled_product(int64_t depth, int64_t columns, const std::string& row_scale,
                        const std::string& column_scale) {
  const auto numbers = [](int64_t count) {
    return "arange(f32[]{0}, f32[]{1}, count=" + std::to_string(count) + ")";
  };
  const std::string k = std::to_string(depth), n = std::to_string(columns);
  return test::parse_function("%x: f32[h," + k + "]",
                              "%k = reshape(" + numbers(depth) + ", shape=[" + k + ",1]) %n = " +
                                  numbers(columns) + " return matmul(%x, multiply(multiply(f32[" +
                                  k + "," + n + "]{?}, " + row_scale + "), " + column_scale + "))");
}

}  // namespace

TEST_CASE("paired products agree") {
  if (!can_run()) return;
  const Case row = GENERATE(values<Case>({
      {"%x: f32[h,40]", "matmul(%x, f32[40,16]{?}), matmul(exp(%x), f32[40,37]{?})"},
      {"%x: f32[n,24,h], %r: f32[n,h,50]",
       "erf(tanh(add(matmul(transpose(%x, axes=[0,2,1]), f32[24,50]{?}), %r)))"},
      {"%x: f32[h,4104]", "multiply(matmul(%x, f32[4104,41]{?}), f32[]{0.02})"},
      {"%x: f32[n,h,w,8]",
       "conv2d(%x, f32[130,8,3,3]{?}, strides=[2,2], before=[1,1], after=[1,1]), "
       "conv2d(%x, f32[24,8,1,1]{?}, strides=[1,2])"},
      {"%x: f32[n,h,w,16]", R"(%a = tanh(conv2d(%x, f32[24,16,1,1]{?}))
        %b = conv2d(%a, f32[24,1,3,3]{?}, before=[1,1], after=[1,1], groups=24)
        return conv2d(%b, f32[19,24,1,1]{?}))"},
  }));
  CAPTURE(row.body);
  const Function function = test::parse_function(row.params, row.body);
  CHECK(is_paired(function));
  CHECK(test::compiled_difference(function, test::seeded_trials(function, test::image_sizes, 20),
                                  test::sum_tolerance, {pairing}) == "");
}

TEST_CASE("a paired product is as accurate for rows and weights of any magnitude") {
  if (!can_run()) return;
  // The inputs' columns make up for the weights' rows, as in a model of raw measurements.
  constexpr int64_t depth = 256, columns = 32;
  const Function function = scaled_product(depth, columns, "exp(multiply(%k, f32[]{-0.1}))",
                                           "exp(multiply(%n, f32[]{0.5}))");
  REQUIRE(is_paired(function));
  const double row_scales[]{1, 1e-15, 1e12, 0, 3e-4, 77};
  const Tensor x = test::seeded_tensor(DType::f32, {std::size(row_scales), depth}, 1);
  for (int64_t i = 0; i < x.element_count(); ++i)
    x.data<float>()[i] =
        std::abs(x.data<float>()[i]) * row_scales[i / depth] * std::exp(i % depth * 0.1);
  const Tensor want = interpret(function, {x})[0];
  CHECK(test::with_compiled(function, pairing, [&](const test::Run& run) -> std::string {
          const Tensor got = run({x})[0];
          for (int64_t i = 0; i < got.element_count(); ++i) {
            // A result is typically 5 of these units, and float32 has 7 digits.
            const double unit = row_scales[i / columns] * std::exp(i % columns * 0.5);
            if (std::abs(got.real_at(i) - want.real_at(i)) > 2e-5 * unit) return std::to_string(i);
          }
          return "";
        }) == "");
}

TEST_CASE("infinities and NaN stay in their rows of a paired product") {
  if (!can_run()) return;
  const Function function = test::parse_function("%x: f32[h,32]", "matmul(%x, f32[32,24]{?})");
  const Tensor clean = test::seeded_tensor(DType::f32, {9, 32}, 0);
  const Tensor x = test::seeded_tensor(DType::f32, {9, 32}, 0);
  for (const auto& [at, value] :
       {std::pair{0, INFINITY}, {33, -INFINITY}, {36, INFINITY}, {65, NAN}, {97, 1e38F}})
    x.data<float>()[at] = value;
  CHECK(test::compiled_difference(function, {{x}}, test::sum_tolerance, {pairing}) == "");
  CHECK(test::with_compiled(function, pairing, [&](const test::Run& run) {
          const Tensor a = run({x})[0], b = run({clean})[0];
          const float* rest = a.data<float>() + 4 * 24;
          return std::equal(rest, rest + 5 * 24, b.data<float>() + 4 * 24) ? "" : "other bits";
        }) == "");
}

TEST_CASE("sparse, whole or exact products are not paired") {
  CHECK(!is_paired(scaled_product(64, 64, "cast(equal(%k, %n), to=f32)", "f32[]{1}")));
  CHECK(!is_paired(scaled_product(64, 64, "f32[]{inf}", "f32[]{1}")));
  CHECK(!is_paired(test::parse_function(
      "%x: f32[h,32]", "matmul(%x, round_even(multiply(f32[32,24]{?}, f32[]{9})))")));
  CHECK(!is_paired(test::parse_function("%x: f32[h,32]", "floor(matmul(%x, f32[32,24]{?}))")));
}
