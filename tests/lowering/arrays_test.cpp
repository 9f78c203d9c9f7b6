// Loops that update a carried value, in place where that is safe.
#include "lowering/plan/arrays.h"

#include <fmt/core.h>

#include "ir/passes/pipeline.h"
#include "tests/lowering/cases.h"

using namespace tirc;

namespace {

struct Row {
  std::string first;
  std::string type;
  // Makes %next from the array %z, the turn's number %j, the index %at and the row %r. It may also
  // read something as %seen.
  std::string turn;
};

void check(const Row& row, bool in_place) {
  CAPTURE(row.turn);
  const Function function = test::parse_function(
      "%x: f32[h,w], %k: i64[]",
      fmt::format(R"(%row = reduce(%x, kind=sum, axes=[0])
        %table = tile(%row, repeats=[4,1])
        %i, %y, %total = while(bool[]{{1}}, i64[]{{0}}, {}, f32[1,1]{{0}}) {}
            with (%j: i64[], %z: {}, %t: f32[1,1]) {{
          %r = add(%row, cast(%j, to=f32))
          %at = reshape(modulo(%j, i64[]{{4}}), shape=[1,1])
          {}
          yield less(%j, add(%k, i64[]{{4}})), add(%j, i64[]{{1}}), %next,
                add(%t, reduce({}, kind=mean, axes=[0,1]))
        }}
        return %y, %total, reduce(%y, kind=max, axes=[1]))",
                  row.first,
                  row.type.find("_1") != row.type.npos   ? "binds [_0,_1]"
                  : row.type.find("_0") != row.type.npos ? "binds [_0]"
                                                         : "",
                  row.type, row.turn, row.turn.find("%seen") != row.turn.npos ? "%seen" : "%r"));
  CHECK(test::compiled_difference(function, test::seeded_trials(function, {1, 0, 3, 9, 17}, 10),
                                  test::sum_tolerance) == "");
  const Function optimised = run_passes(function, default_pipeline());
  CHECK((lowering::Arrays(optimised).of(optimised.body.results[0]) != nullptr) == in_place);
}

const std::string first_row = "slice(%z, axes=[0], starts=[0], ends=[1], steps=[1])";

}  // namespace

TEST_CASE("a loop appends and scatters in place") {
  check(
      GENERATE(values<Row>({
          {"%x", "f32[_0,w]", "%next = concatenate(%z, %r, %x, axis=0)"},
          {"%x", "f32[h,_0]", "%next = concatenate(%z, exp(%x), axis=1)"},
          {"%x", "f32[_0,_1]", "%next = pad(%z, cast(%j, to=f32), before=[0,0], after=[1,2])"},
          {"%x", "f32[_0,w]",
           "%next = update_slice(pad(%z, f32[]{7}, before=[0,0], after=[2,0]), %r, "
           "firsts=[_0,0], steps=[1,1])"},
          {"%table", "f32[4,w]", "%next = scatter_nd(%z, %at, %r, combine=add)"},
          {"%table", "f32[4,w]",
           "%next = update_slice(%z, concatenate(%r, %row, axis=0), firsts=[3,0], steps=[-2,1])"},
          {"%table", "f32[4,w]",
           "%flat = scatter_nd(reshape(%z, shape=[4*w]), %at, f32[1]{5}, combine=add) "
           "%next = reshape(%flat, shape=[4,w])"},
          // What was read before must not see the update, though it is used afterwards.
          {"%table", "f32[4,w]",
           "%seen = " + first_row + " %next = scatter_nd(%z, %at, add(%seen, %r))"},
          {"%table", "f32[4,w]",
           "%seen = negate(%z) %next = update_slice(%z, " + first_row +
               ", firsts=[1,0], steps=[1,1])"},
          {"%x", "f32[_0,w]",
           "%next = concatenate(%z, %r, axis=0) %seen = transpose(%next, axes=[1,0])"},
          // In a branch, and in an inner loop.
          {"%x", "f32[_0,w]",
           "%next: f32[_2,w] = if(less(modulo(%j, i64[]{3}), i64[]{2})) binds [_2] { yield "
           "concatenate(%z, %r, axis=0) } { yield %z }"},
          {"%x", "f32[h,_0]",
           "%m, %next = while(bool[]{1}, i64[]{0}, %z) binds [_2] with (%l: i64[], %u: f32[h,_2]) "
           "{ yield less(%l, %j), add(%l, i64[]{1}), concatenate(%u, %x, axis=1) }"},
      })),
      true);
}

TEST_CASE("a loop copies what is still needed after the update") {
  check(GENERATE(values<Row>({
            {"%table", "f32[4,w]", "%next = scatter_nd(%z, %at, %r) %seen = subtract(%next, %z)"},
            {"%x", "f32[_0,w]", "%next = concatenate(%r, %z, axis=0)"},
            {"%row", "f32[_0,w]", "%next = concatenate(%z, %z, axis=0)"},
            {"%table", "f32[4,w]",
             "%m, %next = while(bool[]{1}, i64[]{0}, %z) with (%l: i64[], %u: f32[4,w]) { yield "
             "less(%l, i64[]{2}), add(%l, i64[]{1}), scatter_nd(%u, %at, exp(negate(abs(" +
                 first_row + ")))) }"},
        })),
        false);
}

TEST_CASE("a second name for an array is copied in the last turn only") {
  const test::Case row{"%x: f32[h,w], %c: bool[], %k: i64[]", R"(
      %i, %y, %alias = while(%c, i64[]{0}, %x, exp(%x)) binds [_0,_1]
          with (%j: i64[], %z: f32[_0,w], %unread: f32[_1,w]) {
        %next = concatenate(%z, add(%x, cast(%j, to=f32)), axis=0)
        yield less(%j, %k), add(%j, i64[]{1}), %next, %next
      }
      return %alias, %y)"};
  test::check(row, {0, 1, 3, 9});
  const std::string plan = test::plan_of(test::parse_function(row.params, row.body), "x86-64-v3");
  CHECK(test::lines_from(plan, {"else"}) == "else\n");
}
