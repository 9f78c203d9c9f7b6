// Programs in which a last bit matters, and the rewrites that must then stay away.
#include <cmath>

#include "ir/interpreter.h"
#include "tests/lowering/cases.h"
#include "tirc/compiler.h"

using namespace tirc;
using test::Case;

namespace {

Tensor filled(const Ints& shape, float value) {
  Tensor tensor(DType::f32, shape);
  std::fill_n(tensor.data<float>(), tensor.element_count(), value);
  return tensor;
}

// Whole numbers in and whole weights, so that every sum is exact in any order.
const std::string whole_convolution = R"(%whole = round_even(multiply(%x, f32[]{8}))
    %w = round_even(multiply(f32[32,32,3,3]{?}, f32[]{2}))
    %y = conv2d(%whole, %w, before=[1,1], after=[1,1]) return )";

}  // namespace

// 25 * 0.1 - 2 is 0.5 in two roundings, and a little more in one.
TEST_CASE("a multiplication and an addition ahead of a rounding stay apart") {
  const std::string rounded = "round_even(subtract(multiply(%x, f32[]{0.1}), f32[]{2}))";
  const std::string body = GENERATE_COPY("matmul(" + rounded + ", f32[8,16]{?})",
                                         "add(matmul(%x, f32[8,8]{?}), " + rounded + ")",
                                         "conv2d(" + rounded + ", f32[16,8,1,1]{?})");
  CAPTURE(body);
  CHECK(test::compiled_difference(test::parse_function("%x: f32[1,3,5,8]", body),
                                  {{filled({1, 3, 5, 8}, 25)}}, test::sum_tolerance) == "");
}

TEST_CASE("sums of whole numbers reach every step function exactly") {
  const std::string step = GENERATE(
      "floor(%y)", "ceil(%y)", "round_even(multiply(%y, f32[]{0.5}))", "cast(%y, to=i32)",
      "cast(%y, to=bool)", "greater(%y, f32[]{0})", "equal(%y, f32[]{3})", "modulo(%y, f32[]{2})",
      "floor_divide(%y, f32[]{4})", "arg_reduce(minimum(%y, f32[]{9}), axis=3)",
      "floor(conv2d(%y, %w, before=[1,1]))", "floor(pool2d(%y, kind=average, window=[7,7]))",
      "floor(reduce(%y, kind=mean, axes=[1,2])), floor(multiply(add(%y, f32[]{3}), f32[]{0.1}))",
      "floor(if(%c) { yield %y } { yield negate(%y) })",
      "while(bool[]{1}, %y) with (%z: f32[n,h,w,32]) { yield bool[]{0}, floor(%z) }");
  test::check({"%x: f32[n,h,w,32], %c: bool[]", whole_convolution + step}, {7, 12, 20}, 0);
}

TEST_CASE("a large mean is taken away before anything else") {
  const std::string use = GENERATE(
      "matmul(divide(%centred, f32[]{3}), f32[24,20]{?})", "conv2d(%centred, f32[20,24,1,1]{?})",
      "conv2d(%centred, f32[20,24,2,2]{?})", "add(multiply(%centred, f32[]{0.7}), f32[]{0.3})",
      "add(%centred, f32[]{0.3})", "reduce(%centred, kind=mean, axes=[1,2])",
      "pool2d(%centred, kind=average, window=[3,3], strides=[3,3])");
  CAPTURE(use);
  const Function function = test::parse_function(
      "%x: f32[n,h,w,24]", "%centred = subtract(%x, f32[]{100000}) return " + use);
  const Tensor x = test::seeded_tensor(DType::f32, {2, 9, 13, 24}, 0);
  for (float& value : std::span(x.data<float>(), x.element_count())) value += 100000;
  CHECK(test::compiled_difference(function, {{x}}, 1e-5) == "");
}

// One float32 sum of a million tenths is off by 1%.
TEST_CASE("long sums keep their digits") {
  constexpr int64_t depth = 1'000'003;
  const std::string body =
      GENERATE("matmul(transpose(%x, axes=[1,0]), broadcast_to(f32[]{1}, shape=[k,3]))",
               "reduce(%x, kind=sum, axes=[0])",
               "conv2d(reshape(%x, shape=[8,1,1,k]), reshape(broadcast_to(f32[]{1}, shape=[k]), "
               "shape=[1,k,1,1]))");
  CAPTURE(body);
  const Function function = test::parse_function("%x: f32[k,8]", body);
  const Tensors inputs{filled({depth, 8}, 0.1F)};
  CHECK(interpret(function, inputs)[0].real_at(0) == Approx(0.1 * depth).epsilon(1e-6));
  CHECK(test::compiled_difference(function, {inputs}, 5e-5) == "");
}

TEST_CASE("products agree when their depth is summed in slices") {
  test::check(GENERATE(values<Case>({
                  {"%x: f32[h,4100]", "tanh(multiply(matmul(%x, f32[4100,43]{?}), f32[]{0.02}))"},
                  {"%x: f32[1,1,h,5120]", "multiply(conv2d(%x, f32[2,5120,1,1]{?}), f32[]{0.02})"},
                  {"%x: f32[n,h,k], %y: f32[k,w]",
                   "multiply(matmul(tile(%x, repeats=[1,1,128]), tile(%y, repeats=[128,1])), "
                   "f32[]{0.002})"},
              })),
              {0, 1, 3, 8, 16, 17, 41});
}

TEST_CASE("an exact compile keeps an outlier within its windows") {
  const std::string body =
      GENERATE("conv2d(%x, f32[32,32,3,3]{?}, before=[1,1], after=[1,1])",
               "conv2d(%x, f32[32,4,1,1]{?}, groups=8)",
               "conv2d_transpose(%x, f32[32,4,3,3]{?}, strides=[2,2], size=[49,49])");
  const float outlier = GENERATE(-9999999.0F, INFINITY);
  CAPTURE(body, outlier);
  const Function function = test::parse_function("%x: f32[1,24,24,32]", body);
  const Tensors inputs{test::seeded_tensor(DType::f32, {1, 24, 24, 32}, 0)};
  inputs[0].data<float>()[(10 * 24 + 10) * 32] = outlier;
  runtime::Session session(compile(function, {.exact = true}).load(), 1);
  CHECK(test::difference(run(session, inputs), interpret(function, inputs), 1e-4) == "");
}
