#include "ir/builder.h"

#include <catch2/catch.hpp>

#include "ir/error.h"
#include "ir/interpreter.h"
#include "ir/ops/creation.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"
#include "ir/verify.h"
#include "tests/support/programs.h"

using namespace tirc;
using Catch::Contains;

namespace {

const Dim n = Dim::symbol("n");

Tensor floats(const Ints& shape) { return test::seeded_tensor(DType::f32, shape, 0); }

}  // namespace

TEST_CASE("a twin has an exact type where its operand is known") {
  Builder b;
  const Value x = b.param("x", {DType::f32, {n, 6}});
  const Value count = b.param("count", {DType::i64, {1}});
  const Value shape = b.call(Concatenate{0}, {b.call(ShapeOf{}, {x}), count});
  CHECK(*shape.contents() == Contents{n, 6, std::nullopt});
  const Value zeros = b.call_dynamic(Zeros{}, {}, {shape});
  CHECK(zeros.shape() == Dims{n, 6, zeros.node()->binds.at(0)});
  CHECK(b.read_dims(b.call(ShapeOf{}, {x})) == x.shape());
  CHECK_THROWS_WITH(b.call_dynamic(Concatenate{}, {x}, {shape}), Contains("one element"));
  CHECK_THROWS_WITH(b.read_dims(x), Contains("i32 or i64"));
}

TEST_CASE("a fault among constants is left for the run") {
  Builder b;
  const Value quotient = b.call(Binary{Binary::divide}, {b.integer(1), b.integer(0)});
  CHECK(!quotient.constant());
  CHECK(!quotient.contents());
}

TEST_CASE("branches share a fresh symbol among dims that differ alike") {
  Builder b;
  const Value x = b.param("x", {DType::f32, {n, 3}});
  const Value c = b.param("c", {DType::boolean, {}});
  const auto twice = [&] { return Values(2, b.call(Tile{{2, 1}}, {x})); };
  CHECK_THROWS_AS(b.branch(c, twice, [&] { return Values{b.call(Tile{{2}}, {x})}; }), Error);
  const Values results = b.branch(c, twice, [&] { return Values{x, x}; });
  CHECK(results[0].shape() == Dims{results[0].node()->binds.at(0), 3});
  CHECK(results[1].shape() == results[0].shape());
  CHECK_NOTHROW(verify(b.finish(results, {{"a"}, {"b"}})));
}

TEST_CASE("a loop opens the dims that change, and carries only the values that do") {
  Builder b;
  const Value x = b.param("x", {DType::f32, {n, 3}});
  const Value limit = b.integer(20);
  // `previous` changes size only from the second turn on.
  const Values results = b.loop(b.scalar(DType::boolean, 1), {x, x, limit}, [&](const Values& now) {
    const Value grown = b.call(Concatenate{0}, {now[0], x});
    const Value again = b.call(Binary{Binary::less}, {b.integer(grown.dim(0)), now[2]});
    return Values{again, grown, now[0], now[2]};
  });
  CHECK(results[0].dim(1) == 3);
  CHECK(results[2] == limit);
  const Function function = b.finish(results, {{"grown"}, {"previous"}, {"limit"}});
  verify(function);
  const Tensors got = interpret(function, {floats({6, 3})});
  CHECK(got[0].shape() == Ints{24, 3});
  CHECK(got[1].shape() == Ints{18, 3});
}

TEST_CASE("the verifier finds a value that has left its region") {
  Builder b;
  const Value c = b.param("c", {DType::boolean, {}});
  Value inner;
  b.branch(c, [&] { return Values{inner = b.integer(1)}; }, [&] { return Values{b.integer(2)}; });
  CHECK_THROWS_WITH(verify(b.finish({inner}, {{"y"}})), Contains("not visible"));
}

TEST_CASE("the interpreter checks inputs and guards, and names the origin") {
  const Function function = test::parse_function(
      "%x: f32[n], %y: f32[n]", R"(reshape(%x, shape=[2,-1]) from "reshape2" 7 "out")");
  CHECK_THROWS_WITH(interpret(function, {floats({2})}), "expected 2 inputs, got 1");
  CHECK_THROWS_WITH(interpret(function, {floats({2}), floats({4})}),
                    "input 'y': expected f32[n] with n = 2, got f32[4]");
  CHECK_THROWS_WITH(interpret(function, {floats({3}), floats({3})}),
                    Contains("op 7 (reshape2, making 'out'): cannot reshape [3]"));
}

TEST_CASE("an empty batch keeps the sizes that were inferred") {
  const Function function = test::parse_function("%x: f32[n,2,3]", "reshape(%x, shape=[n,-1])");
  CHECK(interpret(function, {floats({0, 2, 3})})[0].shape() == Ints{0, 6});
}
