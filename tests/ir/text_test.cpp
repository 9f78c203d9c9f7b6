#include "ir/text.h"

#include <catch2/catch.hpp>

#include "ir/builder.h"
#include "ir/error.h"
#include "ir/interpreter.h"
#include "ir/ops/creation.h"
#include "ir/ops/elementwise.h"
#include "tests/support/programs.h"

using namespace tirc;
using Catch::Contains;

namespace {

// Texts of version 1 must stay readable: add to this one, and never change it.
constexpr std::string_view version_1 = R"(tir 1
function(%x: f32[n,"rows/2"], %"0": i64[1], %"a \22b\22": bool[]) {
  %0: f32[n,"rows/2"] = multiply(%x, f32[]{0.1}) from "scale" 3 "tmp_0"
  %1: f32[$0] = dyn.full(f32[]{-inf}, %"0", shape=[$0]) binds [$0]
  %2: f32[_1,"rows/2"] = if(%"a \22b\22") binds [_1] {
    %3: f32[2*n,"rows/2"] = concatenate(%0, %x, axis=0)
    yield %3
  } {
    yield %x
  }
  %4: i32[] = while(%"a \22b\22", i32[]{0}) with (%5: i32[]) {
    %6: bool[] = less(%5, i32[]{2})
    %7: i32[] = add(%5, i32[]{1})
    yield %6, %7
  }
  #0 = if_negative(n-3,min(n,7),2*n+1)
  %8: i64[2] = from_dims(values=[#0,scale(n,0.3)])
  %9: u8[17] = maximum(u8[17]@0, u8[]{3})
  return %1 as a, %2 as "b/c", %4 as turns, %8 as d, %9 as e auxiliary
}
@0 = AAECAwQFBgcICQoLDA0ODxA=
)";

}  // namespace

TEST_CASE("a text of version 1 prints back as it was, and runs") {
  const Function function = parse(version_1);
  CHECK(print(function) == version_1);
  const Tensors results = interpret(function, {test::seeded_tensor(DType::f32, {4, 2}, 0),
                                               Tensor::of_ints(DType::i64, {1}, Ints{5}),
                                               Tensor::of_ints(DType::boolean, {}, Ints{1})});
  CHECK(results[0].shape() == Ints{5});
  CHECK(results[1].shape() == Ints{8, 2});
  CHECK(results[2].int_at(0) == 3);
  CHECK(results[3] == Tensor::of_ints(DType::i64, {2}, Ints{9, 1}));
  CHECK(results[4].int_at(16) == 16);
}

TEST_CASE("constants keep their bits") {
  const DType dtype =
      GENERATE(DType::i8, DType::i64, DType::f16, DType::bf16, DType::f32, DType::f64);
  const int64_t count = GENERATE(0, 1, 16, 17, 18, 19);
  for (uint64_t seed = 1; seed < 40; ++seed) {
    Tensor tensor(dtype, {count});
    uint64_t bits = seed;
    for (int64_t i = 0; i < tensor.size_bytes(); ++i) {
      bits = bits * 6364136223846793005 + 1;
      // A third are 0 and a third 255, for subnormals and NaNs.
      tensor.data<uint8_t>()[i] = (bits >> 40) % 3 == 2 ? bits >> 56 : -((bits >> 40) % 3);
    }
    Builder builder;
    const std::string text = print(builder.finish({builder.constant(tensor)}, {{"y"}}));
    CAPTURE(text);
    REQUIRE(interpret(parse(text), {})[0] == tensor);
  }
}

TEST_CASE("a dim that reuses its parts prints in linear space") {
  Builder builder;
  Dim dim = builder.param("x", {DType::f32, {Dim::symbol("n")}}).dim(0);
  for (int i = 0; i < 100; ++i) dim = if_negative(dim - 5 - i, scale(dim, 1.7F), dim + 1);
  const std::string text = print(builder.finish({builder.integers({dim})}, {{"y"}}));
  CHECK(text.size() < 10000);
  CHECK(print(parse(text)) == text);
}

TEST_CASE("malformed text is refused with its place and cause") {
  const auto [body, message] = GENERATE(table<std::string, std::string>({
      {"return %y", "line 3, column 10: %y is not defined"},
      {"return frob(%x)", "there is no op 'frob'"},
      {"return dyn.exp(%x)", "exp has no dyn. twin"},
      {"return softmax(%x, axes=[0])", "softmax has no attribute 'axes'"},
      {"return reduce(%x, kind=median)", "expected sum or product"},
      {"%y = add(%x, i32[]{1}) return %y", "line 3, column 6"},
      {"%y: f32[n+1] = exp(%x) return %y", "declared f32[n+1], but is f32[n]"},
      {"%x = exp(%x) return %x", "%x is defined twice"},
      {"return f32[2]{1}", "1 elements do not fill"},
      {"return dyn.zeros(ones(shape=[65536], dtype=i64))", "65536 axes is above the limit of 32"},
      {"return while(bool[]{1}, i64[1]{1}) with (%i: i64[-3]) { yield bool[]{0}, add(%i, %i) }",
       "negative size"},
      {"return u8[]{256}", "256 is no u8"},
      {"return f32[99]@0", "--no-weights"},
      {"return zeros(shape=[m])", "symbol 'm' is used where nothing has bound it"},
      {"return zeros(shape=[#4])", "has not been defined"},
      {"read_dims(i64[1]{1}, values=[n]) binds [n] return %x", "cannot bind 'n'"},
      {"return if(%x) { yield %x } { yield %x }", "expected a condition"},
      {"return if(bool[]{1}) { yield %x } { yield i32[]{1} }", "dtypes and ranks must agree"},
      {"%z = if(bool[]{1}) { %y = exp(%x) yield %y } { yield %x } return %y", "%y is not defined"},
      {"return while(bool[]{1}, %x) with (%y: f32[n]) { yield bool[]{0}, tile(%y, repeats=[2]) }",
       "expected f32[n] for value 0, got f32[2*n]"},
      {"return zeros(shape=[" + std::string(5000, '('), "nested more than"},
  }));
  CAPTURE(body);
  CHECK_THROWS_WITH(test::parse_function("%x: f32[n]", body), Contains(message));
}

TEST_CASE("other files and versions are refused") {
  CHECK_THROWS_WITH(parse(""), Contains("starts with 'tir 1'"));
  CHECK_THROWS_WITH(parse("<html>"), Contains("starts with 'tir 1'"));
  CHECK_THROWS_WITH(parse("tir 2"), Contains("upgrade tirc"));
}

TEST_CASE("a text that is cut or damaged anywhere gives an Error at worst") {
  // The last letters are padding, and the end of the line.
  for (size_t size = 0; size < version_1.size() - 2; ++size) {
    REQUIRE_THROWS_AS(parse(version_1.substr(0, size)), Error);
    for (const char letter : std::string_view("0-,(}\"%n")) {
      std::string text(version_1);
      text[size] = letter;
      try {
        const std::string printed = print(parse(text));
        REQUIRE(print(parse(printed)) == printed);
      } catch (const Error&) {
      }
    }
  }
}
