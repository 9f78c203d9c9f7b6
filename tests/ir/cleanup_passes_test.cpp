#include <catch2/catch.hpp>

#include "tests/ir/pass_table.h"

using tirc::test::check_passes;

// clang-format off
TEST_CASE("dynamic-to-static rewrites a twin when its operands are known") {
  check_passes({"dynamic-to-static"}, "%x: f32[n,3], %counts: i64[2], %k: i32[1]", {
      {"dyn.tile(%x, i64[2]{1,4})", "tile(%x, repeats=[1,4])"},
      {"dyn.tile(%x, shape_of(%x))", "tile(%x, repeats=[n,3])"},
      {"dyn.tile(%x, %counts)"},
      {"dyn.reshape(%x, i32[3]{0,-1,1}, copy_zeros=true)", "reshape(%x, shape=[0,-1,1], copy_zeros=true)"},
      {"dyn.concatenate(%x, %x, i64[]{-1})", "concatenate(%x, %x, axis=-1)"},
      {"dyn.concatenate(%x, %x, subtract(%k, i32[]{2}))"},
      {"dyn.broadcast_to(f32[]{2}, shape_of(%x))", "broadcast_to(f32[]{2}, shape=[n,3])"},
      {"dyn.zeros(shape_of(%x)), dyn.ones(shape_of(%x))", "zeros(shape=[n,3]), ones(shape=[n,3])"},
      {"dyn.slice(%x, i64[1]{1}, i64[1]{3}, i64[1]{1}, axes=[1])",
       "slice(%x, axes=[1], starts=[1], ends=[3], steps=[1])"},
      {"dyn.pad(%x, f32[]{0}, shape_of(%x), i64[2]{0,1})", "pad(%x, f32[]{0}, before=[n,3], after=[0,1])"},
      {"dyn.eye(i64[]{2}, i64[]{2})", "f32[2,2]{1,0,0,1}"},
      {"dyn.eye(i64[]{20}, i64[]{30})", "f32[20,30]{?}"},
      {"dyn.linspace(f32[]{0}, f32[]{1}, i32[1]{100})", "f32[100]{?}"},
      {"dyn.linspace(f32[]{0}, f32[]{1}, %k)"},
      // The known half of a list is of use although the other is not.
      {"dyn.tile(%x, take(concatenate(%counts, shape_of(%x), axis=0), i64[2]{3,2}))",
       "tile(%x, repeats=[3,n])"},
      // A symbol that becomes known is replaced in what follows.
      {"read_dims(shape_of(%x), values=[$0,$1]) binds [$0,$1] return zeros(shape=[$1,$0+1])",
       "zeros(shape=[3,n+1])"},
      {"read_dims(%k, values=[$0]) binds [$0] return zeros(shape=[$0])"},
  });
}

TEST_CASE("dynamic-to-static leaves no arithmetic on shapes") {
  check_passes({"dynamic-to-static"}, "%x: f32[h,w]", {
      {"add(multiply(shape_of(%x), i64[]{2}), i64[2]{0,1})", "from_dims(values=[2*h,2*w+1])"},
      {"reduce(cast(shape_of(%x), to=i32), kind=product, axes=[0])", "cast(from_dims(values=[h*w]), to=i32)"},
      {"modulo(negate(shape_of(%x)), i64[]{4})", "from_dims(values=[-h-4*((-h)//4),-w-4*((-w)//4)])"},
      {"divide(subtract(shape_of(%x), i64[]{3}), i64[]{-1})", "from_dims(values=[-h+3,-w+3])"},
      {"select(less(shape_of(%x), i64[]{3}), i64[]{7}, i64[2]{8,7})",
       "from_dims(values=[if_negative(h-3,7,8),7])"},
      {"cast(multiply(cast(shape_of(%x), to=f32), f32[2]{2,0.3}), to=i64)",
       "from_dims(values=[2*h,scale(w,0.3)])"},
      {"cast(ceil(divide(cast(shape_of(%x), to=f32), f32[]{7})), to=i64)",
       "from_dims(values=[(h+6)//7,(w+6)//7])"},
      // Two roundings, and a wrap.
      {"cast(add(multiply(cast(from_dims(values=[h]), to=f32), f32[]{0.3}), f32[]{0.7}), to=i64)"},
      {"cast(cast(from_dims(values=[100*h]), to=u8), to=i64)"},
  });
}

TEST_CASE("dynamic-to-static folds control flow that is decided") {
  check_passes({"dynamic-to-static"}, "%x: f32[n,3], %c: bool[]", {
      {"%y = if(equal(take(shape_of(%x), i64[]{1}), i64[]{3})) { yield tile(%x, repeats=[2,1]) } { yield %x }"
       "return dyn.zeros(shape_of(%y))",
       "zeros(shape=[2*n,3])"},
      {"if(%c) { yield dyn.tile(%x, i64[2]{2,1}) } { yield %x }",
       "if(%c) { yield tile(%x, repeats=[2,1]) } { yield %x }"},
      {"while(bool[]{0}, %x) binds [_0] with (%y: f32[_0,3]) { yield %c, concatenate(%y, %y, axis=0) }", "%x"},
      {"while(%c, %x) binds [_0] with (%y: f32[_0,3]) {"
       "  yield less(reshape(from_dims(values=[_0]), shape=[]), i64[]{9}), dyn.tile(%y, i64[2]{2,1}) }",
       "while(%c, %x) binds [_0] with (%y: f32[_0,3]) {"
       "  %z = tile(%y, repeats=[2,1])"
       "  yield cast(reshape(from_dims(values=[if_negative(_0-9,1,0)]), shape=[]), to=bool), %z }"},
  });
}

TEST_CASE("fold-constants evaluates all but large repeats and faults") {
  check_passes({"fold-constants"}, "%x: f32[n,8]", {
      {"add(%x, negate(f32[1]{2}))", "add(%x, f32[1]{-2})"},
      {"matmul(%x, exp(transpose(f32[20,8]{?}, axes=[1,0])))", "matmul(%x, f32[8,20]{?})"},
      {"%w = exp(f32[10,8]{?}) return negate(%w), concatenate(%x, %w, axis=0)",
       "%y = concatenate(%x, f32[10,8]{?}, axis=0) return f32[10,8]{?}, %y"},
      {"broadcast_to(f32[8]{?}, shape=[4096,8])"},
      {"full(f32[]{1}, shape=[n])"},
      {"if(bool[]{1}) { yield i32[]{0} } { yield divide(i32[]{1}, i32[]{0}) }"},
  });
}

TEST_CASE("merge-duplicates keeps one of equal nodes that can see each other") {
  check_passes({"merge-duplicates"}, "%x: f32[n,3], %c: bool[], %k: i64[1]", {
      {"subtract(add(%x, f32[]{1}), add(%x, f32[]{1}))", "%y = add(%x, f32[]{1}) return subtract(%y, %y)"},
      {"divide(%x, f32[]{0}), divide(%x, f32[]{-0})"},
      {"softmax(%x, axis=0), softmax(%x, axis=1)"},
      {"%y = exp(%x) return if(%c) { yield exp(%x) } { yield %x }", "%y = exp(%x) return if(%c) { yield %y } { yield %x }"},
      {"if(%c) { yield exp(%x) } { yield exp(%x) }, exp(%x)"},
      {"read_dims(%k, values=[$0]) binds [$0] read_dims(%k, values=[$1]) binds [$1] return ones(shape=[$0,$1])",
       "read_dims(%k, values=[$0]) binds [$0] return ones(shape=[$0,$0])"},
  });
}

TEST_CASE("remove-dead-code keeps what binds a symbol in use") {
  check_passes({"remove-dead-code"}, "%x: f32[n], %c: bool[], %k: i64[1]", {
      {"%y = exp(negate(%x)) return %x", "%x"},
      {"if(%c) { %y = exp(%x) yield %x } { yield %x }", "if(%c) { yield %x } { yield %x }"},
      {"read_dims(%k, values=[$0]) binds [$0] return %x", "%x"},
      {"%y = dyn.tile(%x, %k, repeats=[$0]) binds [$0] return ones(shape=[$0])"},
  });
}

TEST_CASE("simplify drops and merges movement") {
  check_passes({"simplify"}, "%x: f32[n,4], %y: f32[m,4]", {
      {"cast(tile(reshape(%x, shape=[-1,4]), repeats=[1,1]), to=f32)", "%x"},
      {"pad(broadcast_to(concatenate(%x, axis=0), shape=[n,4]), f32[]{1}, before=[0,0], after=[0,0])", "%x"},
      {"slice(%x, axes=[0], starts=[0], ends=[n], steps=[1])", "%x"},
      {"slice(%x, axes=[1], starts=[-1], ends=[-9], steps=[-1])"},
      {"reshape(reshape(%x, shape=[-1]), shape=[2,-1])", "reshape(%x, shape=[2,2*n])"},
      {"transpose(transpose(%x, axes=[1,0]), axes=[1,0])", "%x"},
      {"transpose(reshape(%x, shape=[n,1,4]), axes=[1,0,2])", "reshape(%x, shape=[1,n,4])"},
      {"slice(slice(%x, axes=[1], starts=[1], ends=[4], steps=[1]), axes=[0,1], starts=[1,-2], ends=[3,9], steps=[1,1])",
       "slice(%x, axes=[0,1], starts=[1,2], ends=[3,4], steps=[1,1])"},
      {"slice(slice(%x, axes=[1], starts=[0], ends=[4], steps=[2]), axes=[1], starts=[1], ends=[2], steps=[1])"},
      {"concatenate(concatenate(%x, %y, axis=0), f32[0,4]{}, %x, axis=-2)", "concatenate(%x, %y, %x, axis=-2)"},
      {"concatenate(concatenate(%x, %x, axis=0), concatenate(%x, %x, axis=0), axis=1)"},
      {"%z = concatenate(%x, %y, axis=0) return concatenate(%z, %x, axis=0), %z"},
  });
}

TEST_CASE("simplify changes arithmetic only where that is exact") {
  check_passes({"simplify"}, "%x: f32[n,4], %row: f32[4], %i: i32[n]", {
      {"multiply(f32[4]{1,1,1,1}, %x)", "%x"},
      {"multiply(%row, f32[2,1]{1,1})"},
      {"add(%i, i32[]{0})", "%i"},
      {"add(%x, f32[]{0})"},
      {"divide(%x, f32[1]{-4})", "multiply(%x, f32[]{-0.25})"},
      {"divide(%x, f32[]{3}), divide(%i, i32[]{2})"},
      {"power(%x, f32[]{2})", "multiply(%x, %x)"},
      {"add(%x, broadcast_to(%row, shape=[n,4]))", "add(%x, %row)"},
      {"exp(broadcast_to(%row, shape=[n,4]))", "broadcast_to(exp(%row), shape=[n,4])"},
      {"maximum(%x, zeros(shape=[n,4]))", "maximum(%x, f32[]{0})"},
      {"add(reshape(matmul(%x, f32[4,6]{?}), shape=[1,n,6]), f32[6]{1,2,3,4,5,6})",
       "reshape(add(matmul(%x, f32[4,6]{?}), f32[6]{1,2,3,4,5,6}), shape=[1,n,6])"},
      {"add(%x, reshape(matmul(%x, f32[2,1,4,4]{?}), shape=[2,n,4]))"},
      {"add(%x, reshape(matmul(%x, f32[1,4,4]{1,2,3,4,5,6,7,8,9,0,1,2,3,4,5,6}), shape=[n,4]))",
       "%y = matmul(%x, f32[1,4,4]{1,2,3,4,5,6,7,8,9,0,1,2,3,4,5,6})"
       "return reshape(add(reshape(%x, shape=[1,n,4]), %y), shape=[n,4])"},
      {"add(reshape(matmul(%x, f32[4,6]{?}), shape=[6,n,1]), f32[6,1,1]{1,2,3,4,5,6})"},
  });
}

TEST_CASE("simplify merges pads and pools") {
  check_passes({"simplify"}, "%x: f32[n,h,w,2], %fixed: f32[n,4,6,2]", {
      {"conv2d(pad(%x, f32[]{0}, before=[0,1,2,0], after=[0,0,1,0]), f32[3,2,3,3]{?}, before=[1,0], strides=[2,2])",
       "conv2d(%x, f32[3,2,3,3]{?}, before=[2,2], after=[0,1], strides=[2,2])"},
      {"conv2d(pad(%x, f32[]{1}, before=[0,1,1,0], after=[0,1,1,0]), f32[3,2,3,3]{?})"},
      {"conv2d(pad(%x, f32[]{0}, before=[0,1,1,0], after=[0,1,1,0], mode=edge), f32[3,2,3,3]{?})"},
      {"adaptive_pool2d(%x, kind=average, size=[1,1])", "reduce(%x, kind=mean, axes=[1,2])"},
      {"adaptive_pool2d(%x, kind=max, size=[1,1])"},
      {"adaptive_pool2d(%fixed, kind=max, size=[2,2])", "pool2d(%fixed, window=[2,3], strides=[2,3])"},
      {"adaptive_pool2d(%fixed, kind=average, size=[3,3])"},
      {"pool2d(%fixed, kind=average, window=[4,6])", "reduce(%fixed, kind=mean, axes=[1,2])"},
      {"pool2d(%fixed, kind=average, window=[3,6], strides=[2,2])"},
      {"pool2d(%x, kind=average)", "%x"},
      {"pool2d(%x, kind=max)", "maximum(%x, f32[]{-3.4028235e38})"},
  });
}
// clang-format on
