// Everything but the tiled products.
#include <fmt/core.h>

#include "tests/lowering/cases.h"

using namespace tirc;
using test::Case;

TEST_CASE("data of any dtype is moved as it is") {
  const std::string dtype = GENERATE("bool", "u8", "f16", "bf16", "f32", "i64");
  test::check({fmt::format("%x: {0}[h,w], %y: {0}[h,3], %s: {0}[], %c: bool[w]", dtype), R"(
    return %x, %s, transpose(%x, axes=[1,0]), concatenate(%x, %y, %x, axis=1), select(%c, %x, %s),
      slice(%x, axes=[1], starts=[-1], ends=[-999], steps=[-2]), tile(%x, repeats=[2,3]),
      pad(%x, %s, before=[1,0], after=[0,2]), take(%y, i64[2]{2,-3}, axis=1), full(%s, shape=[w]))"},
              test::line_sizes, 0);
}

TEST_CASE("movements, gathers and made tensors agree") {
  test::check(
      GENERATE(values<Case>({
          {"%x: f32[n,h,w], %y: f32[n1,h1,w1]", "add(%x, %y), multiply(exp(%y), %x)"},
          {"%x: f32[], %y: f32[0,w], %z: f32[1,1]",
           "exp(%x), add(%x, %y), add(%z, %x), f32[]{2}, f32[0]{}"},
          {"%x: f32[h1,1,w1], %y: f32[h,w]",
           "broadcast_to(%x, shape=[2,h,3,w]), reshape(%y, shape=[w,h])"},
          {"%x: f32[n,h,w]", R"(%t = transpose(exp(%x), axes=[2,0,1])
        return reshape(%t, shape=[n*w,h]), negate(reshape(%t, shape=[h,n*w])), %t, %t)"},
          {"%x: f32[h,w]",
           "reshape(transpose(%x, axes=[1,0]), shape=[h*w]), reshape(exp(%x), shape=[1,h*w,1])"},
          {"%x: f32[h,w]", R"(slice(%x, axes=[0,1], starts=[1,-3], ends=[-1,999], steps=[2,1]),
        slice(exp(%x), axes=[0,1], starts=[5,2], ends=[0,9], steps=[-1,3]))"},
          {"%x: f32[h,w], %s: f32[]", R"(pad(%x, %s, before=[2,3], after=[1,9], mode=edge),
        pad(%x, %s, before=[2,30], after=[1,9], mode=wrap), exp(pad(exp(%x), %s, before=[2,3], after=[0,w])))"},
          {"%x: f32[h,w], %s: f32[]", "pad(%x, %s, before=[1,2], after=[0,3], mode=reflect)"},
          {"%x: f32[n,h,w,12]",
           "depth_to_space(%x, rows=2, columns=3), exp(depth_to_space(exp(%x), rows=1, "
           "columns=2))"},
          {"%x: f32[h,w], %u: f32[2,3]", R"(update_slice(%x, %u, firsts=[1,w-3], steps=[1,1]),
        exp(update_slice(exp(%x), exp(%u), firsts=[0,1], steps=[1,1])), update_slice(%x, %u, firsts=[1,0], steps=[-1,2]))"},
          {"%x: f32[4,w], %i: i32[h,2]",
           "take(%x, %i), take(exp(%x), negate(%i)), gather_nd(reshape(%x, shape=[4,1,w]), "
           "i64[2]{3,0})"},
          {"%x: f32[h,4], %i: i64[w], %j: i64[h,w]",
           "take(%x, %i, axis=1), take_along_axis(%x, %j, axis=1), take(%i, take(%i, "
           "zeros(shape=[w], dtype=i64)))"},
          {"%x: f32[4,4,w], %i: i64[h,2]",
           "gather_nd(%x, %i), gather_nd(%x, zeros(shape=[h,0], dtype=i64))"},
          {"%x: f32[h,w], %a: f32[], %k: i32[]",
           R"(eye(rows=h, columns=w), arange(%a, %a, count=w), arange(%k, %k, count=h),
        linspace(%a, f32[]{3}, count=w+1), linspace(%k, i32[]{50}, count=h+1), ones(shape=[h,w], dtype=bool),
        shape_of(%x), from_dims(values=[h*w,(h-w)//3,min(h,w),7]))"},
      })),
      test::line_sizes, 1e-6);
}

TEST_CASE("what no element needs cannot fault") {
  const Function function = test::parse_function(
      "%x: f32[n,3,w]", GENERATE("take_along_axis(%x, full(i64[]{0}, shape=[n,3,w]), axis=2)",
                                 "reduce(take_along_axis(%x, full(i64[]{0}, shape=[n,3,w]), "
                                 "axis=2), kind=sum, axes=[2])"));
  CHECK(test::compiled_difference(function, test::seeded_trials(function, {0, 2}, 6),
                                  test::sum_tolerance) == "");
}

TEST_CASE("a branch keeps a size that a pass restates and the data decides") {
  test::check({"%x: f32[n,h,w,4], %k: i64[4], %c: bool[]", R"(
      %t = dyn.tile(%x, %k, repeats=[1,1,$0,1]) binds [$0]
      %y = conv2d_transpose(%t, f32[4,4,3,2]{?}, strides=[2,2], before=[1,1], size=[2*h,2*(($0*w)//2)+2])
      %z: f32[n,2*h,2*(($0*w)//2)+2,4] = if(%c) { yield %y } { yield exp(%y) }
      return %z)"},
              {1, 2, 5});
}

TEST_CASE("a long run of movements compiles in time") {
  const std::string mode = GENERATE("reflect", "wrap");
  std::string body = "%x";
  for (int i = 0; i < 20; ++i)
    body = fmt::format("pad({}, f32[]{{0}}, before=[0,1], after=[0,1], mode={})", body, mode);
  test::check({"%x: f32[h,w]", body}, {2, 9});
}

TEST_CASE("reductions agree on every axis") {
  const std::string dtype = GENERATE("f32", "f64", "i8", "u8", "i32", "i64", "bool");
  std::string body;
  for (const std::string kind : {"max", "min", "sum", "product", "mean"}) {
    if (dtype == "bool" && kind == "sum") break;
    for (const std::string axes : {"0", "1", "0,1"})
      body += fmt::format("{}reduce(%x, kind={}, axes=[{}])", body.empty() ? "" : ", ", kind, axes);
  }
  test::check({fmt::format("%x: {}[h,w]", dtype), body}, test::line_sizes);
}

TEST_CASE("softmax and layer norm agree") {
  test::check(
      GENERATE(values<Case>({
          {"%x: f32[n,h,w]",
           "softmax(%x, axis=0), softmax(%x, axis=1), softmax(multiply(%x, f32[]{99}), axis=2)"},
          {"%x: f32[4,w], %i: i64[h]",
           R"(reduce(take(%x, %i), kind=sum, axes=[0]), softmax(take(%x, %i), axis=0),
        take(reduce(%x, kind=max, axes=[1]), %i), take(softmax(%x, axis=1), %i))"},
          // Lines of nothing but -inf, as under a mask.
          {"%x: f32[h,w], %m: bool[h,1]", "softmax(select(%m, %x, f32[]{-inf}), axis=1)"},
          {"%x: f64[h,w]", "softmax(%x, axis=1), layer_norm(%x, epsilon=0.1)"},
          {"%x: f32[h,1], %y: f32[1], %z: f32[1,1]",
           "softmax(%x, axis=1), softmax(%y, axis=0), softmax(%z, axis=1), layer_norm(%x)"},
          {"%x: f32[h,3], %y: f32[h,19], %z: f32[h,64]",
           "softmax(%x, axis=1), softmax(%y, axis=1), softmax(%z, axis=1), layer_norm(%y), "
           "layer_norm(%z)"},
          {"%x: f32[h,w], %y: f32[w]",
           R"(add(softmax(%x, axis=1), softmax(%x, axis=0)), add(layer_norm(add(%x, %y), epsilon=0.1), %y),
        softmax(broadcast_to(%y, shape=[h,w]), axis=0), softmax(broadcast_to(%y, shape=[h,w]), axis=1))"},
          {"%x: f32[h,w]",
           R"(transpose(softmax(%x, axis=1), axes=[1,0]), concatenate(softmax(%x, axis=1), softmax(%x, axis=0), axis=1),
        subtract(%x, reduce(%x, kind=mean, axes=[1])), reduce(%x, kind=sum, axes=[]))"},
      })),
      test::line_sizes);
}

TEST_CASE("pools agree") {
  const std::string image = GENERATE("%x: f32[n,h,w,1]", "%x: f32[n,h,w,19]");
  test::check(
      {image,
       GENERATE(
           R"(pool2d(%x, kind=max, window=[3,3], strides=[2,2], before=[1,1], after=[1,1]),
        pool2d(%x, kind=average, window=[3,2], strides=[1,2], before=[1,1], after=[h-2*(h//2),0]),
        pool2d(%x, kind=average, window=[3,3], strides=[2,2], before=[1,1], after=[1,1], ceil_mode=true, count_padding=true))",
           R"(pool2d(exp(%x), kind=max, window=[2,2], strides=[2,2]), pool2d(%x, kind=average, window=[2,2], strides=[3,3], ceil_mode=true))",
           R"(adaptive_pool2d(%x, kind=average, size=[3,5]), adaptive_pool2d(%x, kind=max, size=[1,h+1]), adaptive_pool2d(%x, kind=average, size=[1,1]))")},
      test::image_sizes);
}

TEST_CASE("resizes agree") {
  const std::string how =
      GENERATE("method=nearest", "method=nearest, alignment=corners", "method=linear",
               "method=linear, alignment=half_pixel", "method=cubic, alignment=corners",
               "method=cubic, alignment=half_pixel");
  test::check({"%x: f32[n,h,w,9], %y: f32[2,h,w]",
               fmt::format(R"(resize(%x, f32[2]{{2,2}}, axes=[1,2], size=[2*h,2*w], {0}),
                 resize(%y, f32[2]{{0,0}}, axes=[1,2], size=[w,5], {0}), resize(%y, f32[1]{{1.5}}, axes=[2], size=[3*w//2], {0}))",
                           how)},
              test::image_sizes);
}

TEST_CASE("each twin takes a run-time operand") {
  const std::string params = "%x: f32[h,w], %s: f32[], %k: i64[2], %c: i32[1]";
  test::check(
      {params,
       GENERATE(
           "dyn.zeros(%k), dyn.ones(subtract(%k, i64[]{1})), dyn.full(%s, %k), dyn.eye(%c, %c)",
           "dyn.arange(%s, %s, %c), dyn.linspace(%s, f32[]{2}, %c)",
           "dyn.broadcast_to(%x, concatenate(%k, i64[1]{-1}, slice(shape_of(%x), axes=[0], "
           "starts=[1], ends=[2], steps=[1]), axis=0))",
           "exp(dyn.reshape(exp(%x), subtract(%k, i64[2]{2,0}), copy_zeros=true))",
           "dyn.reshape(transpose(%x, axes=[1,0]), concatenate(%c, i32[1]{-1}, axis=0))",
           "exp(dyn.concatenate(%x, exp(%x), subtract(%c, i32[]{2})))",
           "dyn.slice(%x, negate(%k), multiply(%k, i64[]{9}), %k, axes=[0,1])",
           "exp(dyn.slice(exp(%x), %c, i64[1]{-999}, negate(%c), axes=[1]))",
           "dyn.tile(%x, subtract(%k, i64[]{1}))",
           "dyn.pad(exp(%x), %s, %k, subtract(%k, i64[]{1})), dyn.pad(%x, %s, %k, %k, mode=edge)",
           "dyn.resize(%x, f32[2]{0,0}, multiply(%k, i64[]{3}), axes=[0,1], method=linear)",
           "%v, %p = dyn.top_k(%x, %c, k=$0, axis=1) binds [$0]\nreturn exp(%v), %p",
           "dyn.conv2d_transpose(reshape(%x, shape=[1,h,w,1]), f32[1,5,3,3]{?}, multiply(%k, "
           "i64[]{4}), strides=[2,2])",
           "%e = exp(%x)\n%t = dyn.tile(%x, concatenate(%c, i32[1]{1}, axis=0))\nreturn "
           "concatenate(%e, exp(%t), axis=0)",
           "%m = reduce(%x, kind=sum, axes=[0])\n%t = dyn.tile(%m, %k)\nreturn add(%m, %s), %t")},
      test::image_sizes);
}

TEST_CASE("branches and loops agree") {
  const std::string params = "%x: f32[h,w], %c: bool[], %k: i64[]";
  test::check(
      {params,
       GENERATE(
           R"(%a: f32[_0,w] = if(%c) binds [_0] { yield concatenate(%x, exp(%x), axis=0) } { yield %x }
         return exp(%a), %a)",
           // A piece and a result that a region reads too.
           R"(%e = exp(%x)
         %j = concatenate(%e, negate(%x), axis=1)
         %a: f32[h,w], %b: f32[h,w] = if(%c) { yield %e, %e } { yield cumsum(%e, axis=0), negate(%e) }
         return %j, %a, %b, %e)",
           // The host is inside the region, and its guest outside.
           R"(%e = exp(%x)
         %t = transpose(%x, axes=[1,0])
         %a: f32[h,2*w] = if(%c) { yield concatenate(%e, %e, axis=1) } { yield reshape(concatenate(%t, %t, axis=0), shape=[h,2*w]) }
         return concatenate(%a, %e, axis=1))",
           R"(%i: i64[], %y: f32[h,_0] = while(%c, i64[]{0}, %x) binds [_0] with (%j: i64[], %z: f32[h,_0]) {
           %next = add(%j, i64[]{1})
           yield less(%next, %k), %next, concatenate(tanh(%z), %x, %z, axis=1)
         }
         return %i, %y, reduce(%y, kind=sum, axes=[1]))",
           // Carried values that swap, stay, and come from outside.
           R"(%e = exp(%x)
         %i: i64[], %a: f32[h,w], %b: f32[h,w], %s: f32[h,w], %o: f32[h,w] = while(%c, i64[]{0}, %x, %e, %x, %x)
             with (%j: i64[], %p: f32[h,w], %q: f32[h,w], %r: f32[h,w], %u: f32[h,w]) {
           yield less(%j, %k), add(%j, i64[]{1}), %q, add(%p, %r), %r, %e
         }
         return %a, %b, %s, %o)",
           // The condition is a carried value, and the size falls to nothing.
           R"(%i: i64[], %go: bool[], %y: f32[_0,w] = while(%c, i64[]{0}, %c, %x) binds [_0] with (%j: i64[], %g: bool[], %z: f32[_0,w]) {
           %rest: f32[_1,w] = if(%g) binds [_1] { yield slice(%z, axes=[0], starts=[2], ends=[999], steps=[1]) } { yield negate(%z) }
           yield %g, add(%j, i64[]{1}), less(%j, %k), %rest
         }
         return %y, %i)",
           R"(%rows, %count = nonzero(greater(%x, f32[]{0}))
         %found = dyn.slice(%rows, i64[1]{0}, reshape(%count, shape=[1]), i64[1]{1}, axes=[0])
         return gather_nd(exp(%x), %found))")},
      test::image_sizes);
}

TEST_CASE("a concatenation is inlined, and only a kernel that moves its data is named for it") {
  const auto [body, kernels] = GENERATE(table<std::string, std::string>({
      {"concatenate(%x, %y, axis=1)", "concatenate"},
      {"add(concatenate(%x, %y, axis=1), %z)", "add"},
      {"add(concatenate(exp(%x), %y, axis=1), %z)", "exp_add"},
      {"concatenate(exp(%x), tanh(%y), axis=1)", "exp tanh"},
      {"concatenate(matmul(%x, f32[5,9]{?}), softmax(%y, axis=1), axis=1)", "matmul_5to9 softmax"},
      {"concatenate(concatenate(exp(%x), tanh(%y), axis=1), exp(%z), axis=0)", "exp tanh exp"},
      {"matmul(concatenate(%x, %y, axis=1), f32[8,9]{?})", "matmul_8to9"},
      {"concatenate(exp(%x), %y, axis=1)", "exp concatenate"},
      {"%e = exp(%x)\nreturn concatenate(%e, %e, axis=1)", "exp concat_copy"},
      {"%e = exp(%x)\nreturn concatenate(%e, tanh(%y), axis=1), %e", "exp tanh concatenate"},
      {"%e = exp(%x)\nreturn concatenate(%e, tanh(%y), axis=1), negate(%e)", "exp tanh negate"},
      {"%e = exp(%x)\nreturn concatenate(%e, tanh(%y), axis=1), concatenate(erf(%y), %e, axis=1)",
       "exp tanh concat_copy erf"},
      {"concatenate(cumsum(%x, axis=1), tanh(%y), axis=1)", "cumsum tanh concatenate"},
      {"concatenate(cumsum(%x, axis=1), tanh(%x), axis=0)", "cumsum tanh"},
      {"transpose(concatenate(exp(%x), tanh(%y), axis=1), axes=[1,0])",
       "exp tanh concat_transpose"},
      {"slice(concatenate(exp(%x), tanh(%y), axis=1), axes=[1], starts=[2], ends=[7], steps=[1])",
       "exp tanh concat_slice"},
      {"transpose(%x, axes=[1,0]), tile(%y, repeats=[1,2]), pad(%z, f32[]{0}, before=[0,1], "
       "after=[0,1])",
       "tile pad transpose"},
      {"%j = concatenate(exp(%x), tanh(%y), axis=1)\nreturn %j, tile(%j, repeats=[2,1]), %x",
       "exp tanh tile copy"},
  }));
  const Case row{"%x: f32[h,5], %y: f32[h,3], %z: f32[h,8]", body};
  test::check(row, {0, 1, 3, 40});
  const Function function = test::parse_function(row.params, row.body);
  CAPTURE(body);
  CHECK(test::kernel_names(function, test::seeded_trials(function, {3}, 1)[0]) == kernels);
}
