#include <fmt/core.h>

#include <catch2/catch.hpp>

#include "ir/passes/passes.h"
#include "tests/ir/pass_table.h"
#include "tests/support/programs.h"

using namespace tirc;
using namespace tirc::test;

// clang-format off
TEST_CASE("choose-layout moves transposes past ops that take any order") {
  check_passes({"choose-layout", "fold-constants"}, "%x: f32[n,h,w,4], %gate: f32[n,4], %planes: f32[n,4,h,w]", {
      {"transpose(exp(transpose(%x, axes=[0,3,1,2])), axes=[0,2,3,1])", "exp(%x)"},
      {"add(transpose(%x, axes=[0,3,1,2]), f32[4,1,1]{1,2,3,4})",
       "transpose(add(%x, f32[1,1,4]{1,2,3,4}), axes=[0,3,1,2])"},
      {"transpose(multiply(reshape(%gate, shape=[n,4,1,1]), transpose(%x, axes=[0,3,1,2])), axes=[0,2,3,1])",
       "multiply(reshape(%gate, shape=[n,1,1,4]), %x)"},
      // Of two large operands, the one that is stored as the result is wanted.
      {"add(transpose(%x, axes=[0,3,1,2]), %planes)"},
      {"transpose(add(%planes, transpose(%x, axes=[0,3,1,2])), axes=[0,2,3,1])",
       "add(transpose(%planes, axes=[0,2,3,1]), %x)"},
      {"%y = transpose(%x, axes=[0,3,1,2])"
       "%z = slice(concatenate(%y, %y, axis=1), axes=[1], starts=[1], ends=[7], steps=[2])"
       "%p = pad(tile(%z, repeats=[1,2,1,3]), f32[]{1}, before=[0,1,2,0], after=[0,0,0,3])"
       "return transpose(softmax(take(%p, i64[2]{3,0}, axis=1), axis=1), axes=[0,2,3,1])",
       "%z = slice(concatenate(%x, %x, axis=3), axes=[3], starts=[1], ends=[7], steps=[2])"
       "%p = pad(tile(%z, repeats=[1,1,3,2]), f32[]{1}, before=[0,2,0,1], after=[0,0,3,0])"
       "return softmax(take(%p, i64[2]{3,0}, axis=3), axis=3)"},
      {"arg_reduce(resize(transpose(%x, axes=[0,3,1,2]), f32[2]{0,0}, axes=[2,3], size=[5,7], method=linear), axis=1)",
       "reshape(arg_reduce(resize(%x, f32[2]{0,0}, axes=[1,2], size=[5,7], method=linear), axis=3), shape=[n,1,5,7])"},
      {"reshape(reduce(transpose(%x, axes=[0,3,1,2]), kind=mean, axes=[2,3]), shape=[n,4])",
       "reshape(reduce(%x, kind=mean, axes=[1,2]), shape=[n,4])"},
      {"transpose(broadcast_to(reduce(transpose(%x, axes=[0,3,1,2]), kind=max, axes=[2]), shape=[n,4,3,w]), axes=[0,2,3,1])",
       "broadcast_to(reduce(%x, kind=max, axes=[1]), shape=[n,3,w,4])"},
      {"transpose(resize(reshape(%gate, shape=[n,4,1,1]), f32[2]{0,0}, axes=[2,3], size=[2,3]), axes=[0,2,3,1])",
       "resize(reshape(%gate, shape=[n,1,1,4]), f32[2]{0,0}, axes=[1,2], size=[2,3])"},
      {"layer_norm(transpose(%x, axes=[0,3,1,2]))"},
      {"softmax(transpose(%x, axes=[0,3,1,2]), axis=3)"},
  });
}

TEST_CASE("choose-layout takes reshapes along") {
  check_passes({"choose-layout"}, "%x: f32[n,h,w,4], %c: bool[]", {
      {"transpose(reshape(transpose(%x, axes=[0,3,1,2]), shape=[n,4,-1]), axes=[0,2,1])",
       "reshape(%x, shape=[n,h*w,4])"},
      {"reshape(transpose(%x, axes=[0,3,1,2]), shape=[n,4*h*w])"},
      {"reshape(transpose(%x, axes=[0,2,1,3]), shape=[n,w,4*h])"},
      // A squeeze that holds only by a guard.
      {"transpose(reshape(transpose(%x, axes=[0,3,1,2]), shape=[n,4,w]), axes=[0,2,1])", "reshape(%x, shape=[n,w,4])"},
      // A channel shuffle.
      {"%groups = reshape(transpose(%x, axes=[0,3,1,2]), shape=[n,2,2,h,w])"
       "return transpose(reshape(transpose(%groups, axes=[0,2,1,3,4]), shape=[n,4,h,w]), axes=[0,2,3,1])",
       "reshape(transpose(reshape(%x, shape=[n,h,w,2,2]), axes=[0,1,2,4,3]), shape=[n,h,w,4])"},
      // What one region made is made again in the other.
      {"%y = transpose(%x, axes=[0,3,1,2]) return if(%c) { yield layer_norm(%y) } { yield %y }",
       "if(%c) { yield layer_norm(transpose(%x, axes=[0,3,1,2])) } { yield transpose(%x, axes=[0,3,1,2]) }"},
      {"%y = transpose(%x, axes=[0,3,1,2]) %z = if(%c) { yield tile(%y, repeats=[1,2,1,1]) } { yield %y }"
       "return transpose(%z, axes=[0,2,3,1]), ones(shape=[_0])",
       "%z: f32[n,h,w,_1] = if(%c) binds [_1] { yield tile(%x, repeats=[1,1,1,2]) } { yield %x }"
       "return %z, ones(shape=[_1])"},
  });
}

TEST_CASE("fold-affine merges chains of constants") {
  check_passes({"fold-affine"}, "%x: f32[n,2], %i: i32[n]", {
      {"divide(multiply(f32[]{2}, multiply(%x, f32[2]{1,2})), f32[]{8})", "multiply(%x, f32[2]{0.25,0.5})"},
      // The first constant of each may be a large mean.
      {"add(multiply(add(%x, f32[]{1}), f32[]{2}), f32[]{3})"},
      {"multiply(add(multiply(%x, f32[]{2}), f32[]{1}), f32[]{3})"},
      {"add(add(%x, f32[]{-100}), f32[]{0.3})"},
      {"greater(multiply(multiply(%x, f32[]{0.1}), f32[]{3}), f32[]{0.3})"},
      {"multiply(add(%x, f32[]{1}), f32[]{2})"},
      {"%y = multiply(%x, f32[]{2}) return multiply(%y, f32[]{3}), %y"},
      {"multiply(multiply(%x, f32[]{inf}), f32[]{0}), divide(%x, f32[2]{0,1})"},
      {"multiply(multiply(%x, f32[]{1e30}), f32[]{1e-30})"},
      {"floor(divide(multiply(%x, f32[]{7}), f32[]{3}))"},
      {"divide(multiply(%i, i32[]{2}), i32[]{3})"},
  });
}

TEST_CASE("fold-affine folds into weights") {
  check_passes({"fold-affine"}, "%x: f32[n,h,w,18], %filter: f32[18,18,1,1]", {
      {"add(multiply(add(conv2d(%x, f32[18,9,1,1]{?}, groups=2), f32[18]{?}), f32[18]{?}), f32[]{1})",
       "add(conv2d(%x, f32[18,9,1,1]{?}, groups=2), f32[18]{?})"},
      {"multiply(conv2d_transpose(multiply(%x, f32[18]{?}), f32[18,3,2,2]{?}, size=[h,w], groups=2), f32[6]{?})",
       "conv2d_transpose(%x, f32[18,3,2,2]{?}, size=[h,w], groups=2)"},
      {"multiply(transpose(matmul(%x, f32[18,4]{?}), axes=[0,2,1,3]), f32[]{3})",
       "transpose(matmul(%x, f32[18,4]{?}), axes=[0,2,1,3])"},
      {"add(matmul(add(multiply(%x, f32[18]{?}), f32[18]{?}), f32[18,20]{?}), f32[20]{?})",
       "add(matmul(add(%x, f32[18]{?}), f32[18,20]{?}), f32[20]{?})"},
      {"conv2d(add(multiply(%x, f32[18]{?}), f32[18]{?}), f32[20,9,2,2]{?}, groups=2)",
       "conv2d(add(%x, f32[18]{?}), f32[20,9,2,2]{?}, groups=2)"},
      {"conv2d(add(multiply(%x, f32[]{2}), f32[]{1}), f32[18,1,3,3]{?}, groups=18, before=[1,1], after=[1,1])",
       "conv2d(add(%x, f32[]{0.5}), f32[18,1,3,3]{?}, groups=18, before=[1,1], after=[1,1])"},
      {"conv2d(add(multiply(%x, f32[]{0}), f32[]{1}), f32[2,18,3,3]{?}, before=[1,1], after=[1,1])"},
      {"multiply(matmul(add(%x, f32[18]{?}), f32[18,20]{?}), f32[20]{?})", "matmul(add(%x, f32[18]{?}), f32[18,20]{?})"},
      {"matmul(multiply(slice(%x, axes=[1], starts=[0], ends=[1], steps=[1]), f32[]{3}), reshape(%filter, shape=[18,18]))",
       "multiply(matmul(slice(%x, axes=[1], starts=[0], ends=[1], steps=[1]), reshape(%filter, shape=[18,18])), f32[]{3})"},
      // Trained weights round, so no result lies on the step. Whole ones do not.
      {"greater(multiply(matmul(%x, f32[18,4]{?}), f32[]{3}), f32[]{1})", "greater(matmul(%x, f32[18,4]{?}), f32[]{1})"},
      {"greater(multiply(matmul(%x, f32[18,1]{1,2,3,4,5,6,7,8,9,1,2,3,4,5,6,7,8,9}), f32[]{0.1}), f32[]{1})"},
      {"floor(multiply(matmul(%x, f32[18,4]{?}), f32[]{3}))"},
      {"%w = f32[18,4]{?} return multiply(matmul(%x, %w), f32[]{3}), matmul(%x, %w)",
       "matmul(%x, f32[18,4]{?}), matmul(%x, f32[18,4]{?})"},
      {"%y = matmul(%x, f32[18,4]{?}) return multiply(%y, f32[]{3}), %y"},
      {"%y = multiply(%x, f32[]{3}) return matmul(%y, f32[18,4]{?}), %y"},
      {"multiply(matmul(%x, f32[18,2]{?}), f32[2,1]{1,2})"},
      {"multiply(conv2d(%x, %filter), f32[]{3})"},
  });
}

TEST_CASE("lower-transposed-conv leaves the shuffles for last") {
  check_passes({"lower-transposed-conv"}, "%x: f32[n,h,w,5], %filter: f32[5,1,2,2]", {
      {"%a = conv2d_transpose(%x, f32[5,5,2,2]{?}, strides=[2,2], size=[2*h,2*w])"
       "%b = maximum(add(%a, f32[5]{?}), f32[]{0})"
       "return sigmoid(add(conv2d_transpose(%b, f32[5,1,2,2]{?}, strides=[2,2], size=[4*h,4*w]), f32[1]{2}))",
       "%a = maximum(add(conv2d(%x, f32[20,5,1,1]{?}), f32[20]{?}), f32[]{0})"
       "%b = sigmoid(add(conv2d(reshape(%a, shape=[n,h,4*w,5]), f32[4,5,1,1]{?}), f32[]{2}))"
       "return depth_to_space(depth_to_space(reshape(%b, shape=[n,h,w,16]), rows=2, columns=2), rows=2, columns=2)"},
      {"conv2d_transpose(%x, f32[5,2,3,3]{?}, before=[1,1], size=[h,w])",
       "conv2d(%x, f32[2,5,3,3]{?}, before=[1,1], after=[1,1])"},
      {"conv2d_transpose(%x, %filter, strides=[2,2], size=[2*h,2*w])"},
  });
}

TEST_CASE("fold-shuffles moves the order of channels into weights") {
  check_passes({"fold-shuffles"}, "%a: f32[n,h,w,10], %b: f32[n,h,w,10], %filter: f32[3,20,1,1]", {
      {"%pairs = transpose(reshape(concatenate(%a, %b, axis=3), shape=[n,h,w,2,10]), axes=[0,1,2,4,3])"
       "%half = slice(reshape(%pairs, shape=[n,h,w,20]), axes=[3], starts=[10], ends=[20], steps=[1])"
       "return conv2d(%half, f32[3,10,1,1]{?})",
       "conv2d(concatenate(slice(%a, axes=[3], starts=[5], ends=[10], steps=[1]),"
       "                   slice(%b, axes=[3], starts=[5], ends=[10], steps=[1]), axis=3), f32[3,10,1,1]{?})"},
      {"%pairs = transpose(reshape(concatenate(%a, %b, axis=3), shape=[n,h,w,2,10]), axes=[0,1,2,4,3])"
       "%y = add(conv2d(reshape(%pairs, shape=[n,h,w,20]), f32[20,1,2,2]{?}, groups=20), f32[20]{?})"
       "return matmul(multiply(%y, sigmoid(%y)), f32[20,3]{?})",
       "%y = add(conv2d(concatenate(%a, %b, axis=3), f32[20,1,2,2]{?}, groups=20), f32[20]{?})"
       "return matmul(multiply(%y, sigmoid(%y)), f32[20,3]{?})"},
      {"conv2d(take(%a, i64[3]{2,0,1}, axis=3), f32[3,1,3,3]{?}, groups=3)",
       "take(conv2d(slice(%a, axes=[3], starts=[0], ends=[3], steps=[1]), f32[3,1,3,3]{?}, groups=3), i64[3]{2,0,1}, axis=3)"},
      {"conv2d(concatenate(%a, %b, axis=3), f32[3,20,1,1]{?})"},
      {"conv2d(take(%a, i64[4]{2,0,1,3}, axis=3), f32[10,2,1,1]{?}, groups=2)"},
      {"conv2d(take(concatenate(%a, %b, axis=3), i64[20]{?}, axis=3), %filter)"},
      {"conv2d(transpose(%a, axes=[0,2,1,3]), f32[3,10,1,1]{?})"},
  });
}

TEST_CASE("shrink-tensors does the costlier op on the smaller tensor") {
  check_passes({"shrink-tensors"}, "%x: f32[n,h,w,4], %gate: f32[n,1,1,4]", {
      {"add(%x, multiply(%gate, %x))", "multiply(%x, add(%gate, f32[]{1}))"},
      {"add(%x, multiply(exp(%x), %x))"},
      {"exp(conv2d(resize(%x, f32[2]{2,2}, axes=[1,2], size=[2*h,2*w]), f32[5,4,1,1]{?}))",
       "resize(exp(conv2d(%x, f32[5,4,1,1]{?})), f32[2]{2,2}, axes=[1,2], size=[2*h,2*w])"},
      {"conv2d(resize(%x, f32[2]{0,0}, axes=[1,2], size=[2,2]), f32[5,4,1,1]{?})"},
      {"%up = resize(tile(%gate, repeats=[1,1,1,8]), f32[2]{0,0}, axes=[1,2], size=[h+1,w+1])"
       "%big = pad(%x, f32[]{0}, before=[0,1,1,0], after=[0,0,0,0])"
       "return conv2d(concatenate(%big, %up, %big, axis=3), f32[5,40,1,1]{?})",
       "%small = tile(%gate, repeats=[1,1,1,8]) %big = pad(%x, f32[]{0}, before=[0,1,1,0], after=[0,0,0,0])"
       "%up = resize(conv2d(%small, f32[5,32,1,1]{?}), f32[2]{0,0}, axes=[1,2], size=[h+1,w+1])"
       "return add(conv2d(concatenate(%big, %big, axis=3), f32[5,8,1,1]{?}), %up)"},
      {"exp(resize(%x, f32[2]{2,2}, axes=[1,2], size=[2*h,2*w], method=linear))"},
      {"pool2d(add(conv2d(%x, f32[5,4,1,1]{?}), f32[]{1}), kind=average, window=[2,2], strides=[2,2])",
       "add(conv2d(pool2d(%x, kind=average, window=[2,2], strides=[2,2]), f32[5,4,1,1]{?}), f32[]{1})"},
      {"pool2d(conv2d(%x, f32[5,4,1,1]{?}), kind=max, window=[2,2], strides=[2,2])"},
      {"pool2d(add(%x, f32[]{1}), kind=average, window=[2,2], strides=[2,2], before=[1,1], count_padding=true)"},
      {"reduce(multiply(%x, %gate), kind=mean, axes=[1,2])", "multiply(reduce(%x, kind=mean, axes=[1,2]), %gate)"},
      {"reduce(multiply(%x, %gate), kind=mean, axes=[3])"},
      {"%y = multiply(%x, %gate) return reduce(%y, kind=mean, axes=[1,2]), %y"},
  });
}

TEST_CASE("hoist-invariants moves the products that each turn would repeat") {
  const auto loop = [](std::string_view before, std::string_view inside) {
    return fmt::format("{} %r = while(%c, %x) with (%s: f32[n,4]) {{ {} yield bool[]{{0}}, add(%s, %p) }} return %r", before, inside);
  };
  const std::string invariant = "%p = matmul(exp(%x), %w)";
  check_passes({"hoist-invariants"}, "%x: f32[n,4], %w: f32[4,4], %c: bool[], %i: i64[4]", {
      {loop("", invariant), loop(invariant, "")},
      {loop("", "%p = matmul(exp(%s), %w)")},
      {loop("", "%p = exp(%x)")},
      // The index may be out of range, and the loop may never run.
      {loop("", "%p = matmul(%x, take(%w, %i, axis=0))")},
  });
}

TEST_CASE("shape-kernels gives lowering the forms that it runs fastest") {
  check_passes({"shape-kernels"}, "%x: f32[n,h,w,4], %y: f32[n,m,w,5]", {
      {"add(exp(conv2d(%x, f32[5,4,1,1]{?})), %y)",
       "add(exp(conv2d(broadcast_to(%x, shape=[n,broadcast(h,m),w,4]), f32[5,4,1,1]{?})), %y)"},
      {"%z = conv2d(%x, f32[5,4,1,1]{?}) return add(%z, %y), %z"},
      {"add(conv2d(%x, f32[5,4,3,1]{?}, before=[1,0], after=[1,0]), %y)"},
      {"add(conv2d(reduce(%x, kind=max, axes=[1]), f32[5,4,1,1]{?}), %y)"},
      {"transpose(resize(%x, f32[2]{2,0}, axes=[1,2], size=[2*h,w+3], method=cubic, alignment=half_pixel), axes=[0,3,1,2])",
       "%wide = resize(transpose(%x, axes=[0,3,1,2]), f32[1]{0}, axes=[3], size=[w+3], method=cubic, alignment=half_pixel)"
       "return resize(%wide, f32[1]{2}, axes=[2], size=[2*h], method=cubic, alignment=half_pixel)"},
      {"reduce(%x, kind=mean, axes=[1,2])", "reduce(reduce(%x, kind=mean, axes=[2]), kind=mean, axes=[1])"},
      {"reduce(%x, kind=mean, axes=[2,3])"},
      {"conv2d(%x, f32[2,2,1,1]{1,2,3,4}, groups=2)", "conv2d(%x, f32[2,4,1,1]{1,2,0,0,0,0,3,4})"},
      {"conv2d(%x, f32[4,1,1,1]{1,2,3,4}, groups=4)"},
      {"conv2d(%x, f32[32,2,1,1]{?}, groups=2)"},
      {"%f = tile(reduce(%x, kind=max, axes=[0,1,2]), repeats=[3,1,1,1]) return conv2d(%x, transpose(%f, axes=[0,3,1,2]))",
       "%f = tile(reduce(%x, kind=max, axes=[0,1,2]), repeats=[3,1,1,1])"
       "return matmul(%x, transpose(reshape(transpose(%f, axes=[0,3,1,2]), shape=[3,4]), axes=[1,0]))"},
      // The height stays, but is resampled all the same because the width changes.
      {"transpose(resize(%x, f32[2]{1.1,2}, axes=[1,2], size=[h,2*w], method=linear), axes=[0,3,1,2])"},
      {"transpose(resize(%x, f32[2]{0,0}, axes=[1,2], size=[2,2], method=linear), axes=[0,3,1,2])"},
  });
}
// clang-format on

TEST_CASE("lower-transposed-conv is right for every stride, window, dilation and padding") {
  const int stride = GENERATE(1, 2, 3);
  const int window = GENERATE(1, 2, 3, 5);
  const int dilation = GENERATE(1, 2);
  const int before = GENERATE(0, 1, 4);
  const int groups = GENERATE(1, 2);
  const std::string body = fmt::format(
      "exp(conv2d_transpose(%x, f32[4,3,{},2]{{?}}, strides=[{},2], dilations=[{},1], "
      "before=[{},1], size=[{}*h+1,w], groups={}))",
      window, stride, dilation, before, stride, groups);
  CAPTURE(body);
  const Function input = parse_function("%x: f32[n,h,w,4]", body);
  const Function output = lower_transposed_conv(input);
  CHECK(outline(output).find("conv2d_transpose") == std::string::npos);
  CHECK(difference(output, input, 1e-5) == "");  // The order of each sum differs.
}
