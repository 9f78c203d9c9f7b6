// Matrix products and convolutions.
#include <fmt/format.h>

#include "tests/lowering/cases.h"

using namespace tirc;
using test::Case;

TEST_CASE("matrix products agree") {
  test::check(
      GENERATE(values<Case>({
          {"%x: f32[h,19]",
           "matmul(%x, f32[19,1]{?}), matmul(%x, f32[19,7]{?}), matmul(%x, f32[19,33]{?}), "
           "matmul(%x, f32[19,96]{?})",
           "matmul_19to33"},
          {"%x: f32[n,h,256], %r: f32[n,h,70]",
           "maximum(add(add(matmul(%x, f32[256,70]{?}), f32[70]{?}), %r), f32[]{0})"},
          {"%x: f32[h,8], %r: f32[h,1]",
           "erf(tanh(multiply(matmul(exp(%x), f32[8,50]{?}), %r))), cast(matmul(%x, f32[8,21]{?}), "
           "to=f64)"},
          {"%x: f32[1,40], %y: f32[5,1], %z: f32[13,3]",
           "matmul(%x, f32[40,200]{?}), matmul(%y, f32[1,17]{?}), matmul(%z, transpose(%z, "
           "axes=[1,0]))"},
          {"%x: f32[h,k], %y: f32[k,w]",
           "matmul(%x, %y), tanh(add(matmul(exp(%x), exp(%y)), f32[]{-9}))", "pack_matrix"},
          {"%x: f32[n,k,h], %y: f32[n1,w,k]",
           "matmul(transpose(%x, axes=[0,2,1]), transpose(%y, axes=[0,2,1]))"},
          {"%x: f32[n1,1,h,6], %y: f32[n,2,6,w]",
           "matmul(%x, %y), matmul(f32[9,6]{?}, %y), matmul(%x, f32[3,6,20]{?})"},
          {"%x: f32[h,0], %y: f32[0,w], %z: f32[h,3]",
           "matmul(%x, %y), add(matmul(%x, f32[0,9]{}), f32[9]{?}), matmul(%z, f32[3,0]{})"},
          {"%x: f32[h,6], %y: f32[h,6], %i: i64[w]",
           R"(add(matmul(%x, f32[6,9]{?}), matmul(%y, f32[6,9]{?})),
        matmul(concatenate(%x, exp(%y), axis=1), f32[12,9]{?}), take(matmul(%x, f32[6,9]{?}), %i, axis=1),
        add(matmul(%x, f32[6,12]{?}), concatenate(%x, %y, axis=1)), matmul(broadcast_to(f32[6]{?}, shape=[h,6]), f32[6,9]{?}))"},
          {"%x: f32[h,6], %t: f32[4,20], %i: i64[h], %j: i64[20]",
           R"(add(matmul(%x, f32[6,20]{?}), take(%t, %i)),
        add(matmul(%x, f32[6,20]{?}), take(%x, %j, axis=1)), select(greater(%j, i64[]{1}), matmul(%x, f32[6,20]{?}), f32[]{0}))"},
          {"%x: f32[n,h,24]",
           R"(%q = transpose(reshape(matmul(%x, f32[24,24]{?}), shape=[n,h,2,12]), axes=[0,2,1,3])
        %a = softmax(multiply(matmul(%q, transpose(%q, axes=[0,1,3,2])), f32[]{0.02}), axis=3)
        return reshape(transpose(matmul(%a, %q), axes=[0,2,1,3]), shape=[n,h,24]))"},
          {"%x: f64[n,h,5], %y: f64[5,w], %i: i32[h,w], %j: i32[n,w,3]",
           "matmul(%x, %y), matmul(%i, %j)"},
      })),
      test::line_sizes);
}

TEST_CASE("a softmax between a matmul and its user agrees") {
  test::check(
      GENERATE(values<Case>({
          {"%q: f32[n,2,h,12], %k: f32[n,2,w,12], %v: f32[n,2,w,19], %mask: f32[n,1,1,w]",
           "tanh(matmul(softmax(add(matmul(%q, transpose(%k, axes=[0,1,3,2])), %mask), axis=3), "
           "%v))",
           "+softmax+matmul"},
          // One matrix on one side, and a batch of them on the other.
          {"%q: f32[n,h,8], %v: f32[n,24,w], %gate: f32[n,h,24]",
           "matmul(multiply(softmax(matmul(exp(%q), f32[8,24]{?}), axis=2), %gate), %v)",
           "+softmax+matmul"},
          {"%q: f32[n,h,8]",
           "matmul(softmax(matmul(softmax(matmul(%q, f32[8,24]{?}), axis=2), f32[24,16]{?}), "
           "axis=2), f32[16,40]{?})",
           "+softmax+matmul"},
          // Whole numbers make ties, of which the first must win.
          {"%x: f32[n,h,5]",
           "%v, %i = top_k(softmax(matmul(round_even(multiply(%x, f32[]{2})), "
           "round_even(f32[5,37]{?})), "
           "axis=2), k=6, axis=2) return %v, %i",
           "+softmax+top_k"},
          {"%x: f32[h,3], %y: f32[3,w]",
           "%v, %i = top_k(softmax(matmul(round_even(%x), floor(log(%y))), axis=1), k=min(w,2), "
           "axis=1) return %i",
           "+softmax+top_k"},
      })),
      test::line_sizes);
}

TEST_CASE("a convolution converts its pixels as it reads them") {
  const Case row{"%x: u8[n,h,w,3]",
                 R"(%bgr = slice(%x, axes=[3], starts=[-1], ends=[-9], steps=[-1])
      %y = divide(subtract(cast(%bgr, to=f32), f32[3]{100,120,140}), f32[3]{50,60,70})
      return conv2d(%y, f32[16,3,3,3]{?}, strides=[2,2], before=[1,1], after=[1,1]))"};
  test::check(row, test::image_sizes);
  const std::string plan = test::plan_of(test::parse_function(row.params, row.body), "x86-64-v3");
  CHECK(test::lines_from(plan, {"kernel "}) == "kernel conv2d_3x3_3to16\n");
}

TEST_CASE("dense and grouped convolutions agree") {
  test::check(
      GENERATE(values<Case>({
          {"%x: f32[n,h,w,19]",
           "conv2d(%x, f32[3,19,1,1]{?}), conv2d(%x, f32[41,19,1,1]{?}, strides=[2,3]), conv2d(%x, "
           "f32[16,19,1,1]{?}, before=[1,0], after=[0,2])",
           "conv2d_1x1"},
          {"%x: f32[n,3,h,w]",
           "conv2d(transpose(%x, axes=[0,2,3,1]), f32[20,3,3,3]{?}, strides=[2,2], before=[1,1], "
           "after=[1,1])"},
          {"%x: f32[n,h,w,9]",
           "conv2d(%x, f32[17,9,3,2]{?}, strides=[1,2], dilations=[2,3], before=[3,0], "
           "after=[1,4])"},
          {"%x: f32[n,h,w,5]",
           "conv2d(%x, f32[8,5,3,3]{?}, strides=[2,2], before=[h-2*(h//2),w-2*(w//2)], "
           "after=[1,1])"},
          {"%x: f32[n,h,w,4]",
           "conv2d(%x, f32[9,4,7,7]{?}, before=[3,3], after=[3,3]), conv2d(%x, f32[9,4,2,2]{?}, "
           "before=[5,40], after=[5,40])"},
          // Windows that overhang the padded image.
          {"%x: f32[n,h,w,4]",
           "conv2d(%x, f32[9,4,3,3]{?}, strides=[4,4]), conv2d(%x, f32[4,1,3,3]{?}, strides=[4,4], "
           "groups=4)"},
          {"%x: f32[n,h,5,12]",
           "conv2d(%x, f32[18,12,3,3]{?}, before=[1,1], after=[1,1]), conv2d(%x, "
           "f32[7,12,1,5]{?})"},
          {"%x: f32[n,h,w,12]",
           R"(conv2d(%x, f32[18,4,3,3]{?}, before=[1,1], after=[1,1], groups=3),
        conv2d(exp(%x), f32[40,6,1,1]{?}, groups=2), conv2d(%x, f32[24,1,2,2]{?}, before=[1,1], groups=12))"},
          {"%x: f32[n,h,w,8], %y: f32[n,h,w,3], %g: f32[n,1,1,11], %r: f32[n1,h1,w1,10]", R"(
        add(conv2d(multiply(concatenate(%x, %y, axis=3), %g), f32[10,11,1,1]{?}), %r),
        conv2d(concatenate(%y, exp(%x), axis=3), f32[10,11,3,3]{?}, before=[1,1], after=[1,1]))"},
          {"%x: f32[n,h,w,6], %f: f32[37,6,3,2], %g: f32[10,3,1,3]",
           "tanh(conv2d(%x, sin(%f), before=[1,1], after=[0,1])), "
           "conv2d(%x, %g, strides=[1,2], before=[0,2], groups=2)",
           "conv2d_3x2_6to37"},
          {"%x: f32[n,h,w,4], %f: f32[6,2,2,3], %y: f64[n,h,w,2]",
           "conv2d(%x, %f, before=[1,1], after=[0,1], groups=2), conv2d(%y, f64[3,2,2,2]{?}, "
           "before=[1,1])"},
          {"%x: f32[n,h,w,8]",
           R"(conv2d_transpose(%x, f32[8,5,2,2]{?}, strides=[2,2], size=[2*h,2*w]),
        conv2d_transpose(%x, f32[8,3,4,3]{?}, strides=[2,3], before=[1,1], size=[2*h+1,3*w-1], groups=2),
        conv2d_transpose(%x, f32[8,1,3,3]{?}, strides=[2,1], dilations=[2,2], before=[0,2], size=[2*h+3,w], groups=8))"},
          {"%x: f32[n,h,w,4], %f: f32[4,3,3,2]",
           "conv2d_transpose(%x, %f, strides=[2,3], before=[1,0], size=[2*h,3*w], groups=2)"},
      })),
      test::image_sizes);
}

TEST_CASE("depthwise convolutions agree") {
  test::check(GENERATE(values<Case>({
                  {"%x: f32[n,h,w,19]",
                   "maximum(add(conv2d(%x, f32[19,1,3,3]{?}, before=[1,1], after=[1,1], "
                   "groups=19), f32[19]{?}), f32[]{0})",
                   "depthwise"},
                  {"%x: f32[n,h,w,3]",
                   "erf(tanh(conv2d(%x, f32[3,1,5,5]{?}, strides=[2,2], before=[2,2], after=[2,2], "
                   "groups=3)))"},
                  {"%x: f32[n,h,w,136]",
                   "add(conv2d(%x, f32[136,1,3,3]{?}, dilations=[2,3], before=[4,1], after=[0,5], "
                   "groups=136), %x)"},
                  {"%x: f32[n,8,h,w]",
                   "conv2d(transpose(%x, axes=[0,2,3,1]), f32[8,1,1,9]{?}, strides=[2,1], "
                   "before=[0,4], after=[1,4], groups=8)"},
                  {"%x: f32[n,h,w,8]",
                   "conv2d(%x, f32[8,1,3,3]{?}, strides=[2,2], before=[h-2*(h//2),w-2*(w//2)], "
                   "after=[1,w-3*(w//3)], groups=8)"},
                  {"%x: f32[n,h,13,16], %y: f32[1,1,1,16]",
                   "conv2d(%x, f32[16,1,7,7]{?}, before=[3,3], after=[3,3], groups=16), conv2d(%y, "
                   "f32[16,1,3,3]{?}, before=[5,5], after=[5,5], groups=16)"},
              })),
              test::image_sizes);
}

TEST_CASE("Winograd's convolutions agree") {
  test::check(
      GENERATE(values<Case>({
          {"%x: f32[n,h,w,32]", "add(conv2d(%x, f32[32,32,3,3]{?}, before=[1,1], after=[1,1]), %x)",
           "winograd"},
          {"%x: f32[n,h,w,35]", "conv2d(%x, f32[51,35,3,3]{?})", "winograd"},
          {"%x: f32[n,h,w,13], %y: f32[n,h,w,20]",
           "conv2d(concatenate(%x, tanh(%y), axis=3), f32[33,33,3,3]{?}, "
           "before=[3,w-2*(w//2)], after=[0,2])",
           "winograd"},
          {"%x: f32[n,32,h,w]",
           "transpose(conv2d(transpose(%x, axes=[0,2,3,1]), f32[40,32,3,3]{?}, "
           "before=[1,1], after=[1,1]), axes=[0,3,1,2])",
           "winograd"},
          {"%x: f32[n,h,w,48]",
           "conv2d(%x, f32[40,48,3,3]{?}, dilations=[2,3], before=[2,3], after=[2,3])", "winograd"},
          {"%x: f32[n,h,w,24]", "conv2d(%x, f32[32,24,5,5]{?}, before=[2,2], after=[2,2])",
           "winograd2x2"},
          {"%x: f32[n,h,w,32]",
           "conv2d(tanh(%x), f32[32,32,1,11]{?}, dilations=[1,3], before=[0,15], after=[0,15])",
           "winograd1x3"},
          {"%x: f32[n,h,w,35]", "conv2d(%x, f32[48,35,7,1]{?}, before=[3,0], after=[3,0])",
           "winograd3x1"},
          {"%x: f32[n,h,w,32]", "conv2d(%x, f32[40,32,2,7]{?}, before=[1,3], after=[0,3])",
           "winograd5x3"},
          {"%x: f32[n,h,w,64]",
           "conv2d(%x, f32[64,32,3,3]{?}, dilations=[2,2], before=[2,2], after=[2,2], groups=2)",
           "winograd"},
          {"%x: f32[n,h,w,70]",
           "conv2d(%x, f32[75,70,3,3]{?}, strides=[2,2], before=[1,1], after=[1,1]), "
           "conv2d(tanh(%x), f32[64,70,3,3]{?}, strides=[2,2], before=[0,w-2*(w//2)], after=[1,3])",
           "winograd5x5"},
          {"%x: f32[n,h,w,64]",
           "conv2d(%x, f32[64,64,3,3]{?}, strides=[2,1], dilations=[1,2], before=[1,2], "
           "after=[1,2]), "
           "conv2d(%x, f32[64,64,1,3]{?}, strides=[1,2], before=[0,1])",
           "winograd5x4"},
          {"%x: f32[n,35,36,96]",
           "conv2d(%x, f32[96,96,3,3]{?}, strides=[2,2], before=[1,1], after=[1,1])",
           "winograd3x3"},
          {"%x: f32[n,7,7,96]", "conv2d(%x, f32[100,96,3,3]{?}, before=[1,1], after=[1,1])",
           "winograd"},
      })),
      test::image_sizes);
}

TEST_CASE("chained convolutions agree") {
  test::check(
      GENERATE(values<Case>({
          {"%x: f32[n,h,w,8]", R"(%a = tanh(conv2d(%x, f32[19,8,1,1]{?}))
        %b = tanh(conv2d(%a, f32[19,1,3,3]{?}, before=[1,1], after=[1,1], groups=19))
        return add(conv2d(%b, f32[8,19,1,1]{?}), %x))",
           "+"},
          {"%x: f32[n,3,h,w]",
           R"(%a = conv2d(transpose(%x, axes=[0,2,3,1]), f32[8,3,3,3]{?}, strides=[2,2], before=[1,1], after=[1,1])
        %b = conv2d(tanh(%a), f32[8,1,3,5]{?}, strides=[2,1], dilations=[2,1], before=[4,2], after=[3,2], groups=8)
        return conv2d(tanh(%b), f32[5,8,2,3]{?}, strides=[3,2], before=[2,1], after=[2,1]))",
           "+"},
          {"%x: f32[n,h,w,4]",
           R"(%a = tanh(conv2d(%x, f32[4,1,3,3]{?}, before=[1,1], after=[1,1], groups=4))
        %b = tanh(conv2d(%a, f32[6,4,1,1]{?}, strides=[2,2]))
        return conv2d(%b, f32[3,6,3,3]{?}, strides=[4,4]))",
           "+"},
          {"%x: f32[n,h,w,8]",
           R"(%a = tanh(conv2d_transpose(%x, f32[8,8,2,2]{?}, strides=[2,2], size=[2*h,2*w]))
        return sigmoid(conv2d_transpose(%a, f32[8,1,2,2]{?}, strides=[2,2], size=[4*h,4*w])))",
           "+"},
          // A link that is needed elsewhere, or whose sizes come in a later stage.
          {"%x: f32[n,h,w,8], %k: i64[4]", R"(%a = tanh(conv2d(%x, f32[8,8,1,1]{?}))
        %b = tanh(conv2d(%a, f32[8,1,3,3]{?}, before=[1,1], after=[1,1], groups=8))
        %t = dyn.tile(%x, %k)
        return add(conv2d(%b, f32[8,8,1,1]{?}), %a), %t)"},
      })),
      test::image_sizes);
}

TEST_CASE("products that fold their depth into idle lanes agree") {
  const int columns = GENERATE(1, 2, 3, 4, 6, 8, 12, 19, 24, 40);
  const Case row{"%x: f32[n,h,w,128], %planar: f32[n,8,h,w]", fmt::format(R"(
      tanh(conv2d(%x, f32[{0},128,1,1]{{?}})), add(matmul(exp(%x), f32[128,{0}]{{?}}), f32[{0}]{{?}}),
      conv2d(%x, f32[{0},128,3,3]{{?}}, before=[1,1], after=[1,1]),
      conv2d(%x, f32[{1},64,1,2]{{?}}, strides=[1,2], before=[0,1], groups=2),
      conv2d(transpose(%planar, axes=[0,2,3,1]), f32[{0},8,3,3]{{?}}, before=[1,1], after=[1,1]),
      conv2d(transpose(%planar, axes=[0,2,3,1]), f32[{0},8,1,1]{{?}}))",
                                                                          columns, 2 * columns)};
  test::check(row, {0, 1, 2, 5, 13, 17});
  CHECK_THAT(test::plan_of(test::parse_function(row.params, row.body), "x86-64-v4"),
             Catch::Contains("folded"));
}

TEST_CASE("convolutions of unusual channel counts agree") {
  test::check(GENERATE(values<Case>({
                  {"%x: f32[n,h,w,96]",
                   R"(conv2d(%x, f32[96,4,3,3]{?}, before=[1,1], after=[1,1], groups=24),
        conv2d(%x, f32[105,32,3,3]{?}, before=[1,0], after=[1,2], groups=3),
        conv2d(tanh(%x), f32[48,8,3,3]{?}, strides=[2,2], before=[1,1], after=[1,1], groups=12))"},
                  {"%x: f32[n,h,w,64]", R"(conv2d(%x, f32[1,64,3,3]{?}, before=[1,1], after=[1,1]),
        sigmoid(conv2d(%x, f32[3,64,1,1]{?})), conv2d(%x, f32[4,32,2,2]{?}, before=[1,1], groups=2))"},
                  {"%x: f32[n,h,w,256]",
                   R"(%a = conv2d(%x, f32[256,1,3,3]{?}, before=[1,1], after=[1,1], groups=256)
        return conv2d(tanh(%a), f32[20,256,1,1]{?}), reduce(%a, kind=mean, axes=[1,2]))"},
              })),
              {0, 1, 2, 5, 9, 17});
}
