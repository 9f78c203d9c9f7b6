#include "ir/ops/elementwise.h"

#include <bit>
#include <cmath>

#include "ir/builder.h"
#include "ir/convert.h"
#include "ir/error.h"
#include "tests/lowering/cases.h"
#include "tirc/runtime.hpp"

using namespace tirc;

namespace {

const std::vector<DType> all_dtypes{DType::boolean, DType::i8,  DType::u8,  DType::i16,
                                    DType::i32,     DType::i64, DType::f16, DType::bf16,
                                    DType::f32,     DType::f64};

// No product or quotient of these is subnormal, which compiled code takes for zero.
Tensor special_values(DType dtype) {
  if (!is_float(dtype)) {
    const Ints values{0,   1,   -1,   2,     -2,     3,         -7,        10,        127,
                      128, 255, -129, 32767, -32768, INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN};
    return converted(Tensor::of_ints(DType::i64, {std::ssize(values)}, values), dtype);
  }
  std::vector<double> values{NAN};
  for (const double value :
       {0.,       1e-18,  3e-6, 0.1,    0.49999997, 0.5,     1.,     1.00048828125,
        1.5,      2.,     2.5,  9.5,    88.,        255.9,   65519., 65520.,
        8388609., 0x1p31, 1e10, 0x1p63, 1e19,       HUGE_VAL})
    values.insert(values.end(), {value, -value});
  return Tensor::of_reals(dtype, {std::ssize(values)}, values);
}

// Each of `ops` that takes that many operands of `dtype`: the first is a row, the second a column.
Function applying(const std::vector<Op>& ops, DType dtype, int arity) {
  Builder b;
  Values operands{b.param("x", {dtype, {Dim::symbol("w")}})};
  if (arity == 2) operands.push_back(b.param("y", {dtype, {Dim::symbol("h"), 1}}));
  Values results;
  std::vector<Output> outputs;
  for (const Op& op : ops) {
    try {
      results.push_back(b.call(op, operands));
      outputs.push_back({fmt::format("{}_{}", op.name(), outputs.size())});
    } catch (const Error&) {
      continue;
    }
  }
  return b.finish(results, outputs);
}

Tensor without_zeros(const Tensor& integers) {
  Ints values;
  for (int64_t i = 0; i < integers.element_count(); ++i) {
    if (integers.int_at(i) != 0) values.push_back(integers.int_at(i));
  }
  return Tensor::of_ints(integers.dtype(), {std::ssize(values)}, values);
}

Tensor column(const Tensor& x) { return x.reshaped({x.element_count(), 1}); }

}  // namespace

TEST_CASE("every unary op and cast agrees on special values") {
  const DType dtype = GENERATE(from_range(all_dtypes));
  std::vector<Op> ops;
  for (int kind = 0; kind <= Unary::atanh; ++kind) ops.emplace_back(Unary{Unary::Kind(kind)});
  std::vector<Op> casts;
  for (const DType to : all_dtypes) casts.emplace_back(Cast{to});
  const Tensor x = special_values(dtype);
  const test::Trials trials{{x}, {x.reshaped({3})}};
  CAPTURE(to_string(dtype));
  CHECK(test::compiled_difference(applying(casts, dtype, 1), trials, 0) == "");
  // Five of the vector functions are polynomials, whose accuracy has a test below.
  if (dtype != DType::f16 && dtype != DType::bf16)
    CHECK(test::compiled_difference(applying(ops, dtype, 1), trials, 5e-7) == "");
}

TEST_CASE("every binary op agrees on each pair of special values") {
  const DType dtype = GENERATE(
      filter([](DType t) { return t != DType::f16 && t != DType::bf16; }, from_range(all_dtypes)));
  std::vector<Op> ops;
  for (int kind = 0; kind <= Binary::greater_equal; ++kind)
    ops.emplace_back(Binary{Binary::Kind(kind)});
  const Tensor x = special_values(dtype);
  const Tensor y = column(is_integer(dtype) ? without_zeros(x) : x);
  CAPTURE(to_string(dtype));
  CHECK(test::compiled_difference(applying(ops, dtype, 2), {{x, y}, {x.reshaped({3}), y}}, 1e-37) ==
        "");
}

TEST_CASE("every 16-bit float widens exactly") {
  const DType dtype = GENERATE(DType::f16, DType::bf16);
  const Tensor all(dtype, {65536});
  std::iota(all.data<uint16_t>(), all.data<uint16_t>() + 65536, 0);
  CHECK(test::compiled_difference(applying({Cast{DType::f32}}, dtype, 1), {{all}}, 0) == "");
}

TEST_CASE("the vector functions are within a few ulps over all normal floats") {
  using Exact = double (*)(double);
  const auto [name, exact, most_ulps] = GENERATE(table<std::string, Exact, double>({
      {"exp", [](double x) { return std::exp(x); }, 3},
      {"log", [](double x) { return std::log(x); }, 3},
      {"tanh", [](double x) { return std::tanh(x); }, 7},
      {"erf", [](double x) { return std::erf(x); }, 7},
      {"sigmoid", [](double x) { return 1 / (1 + std::exp(-x)); }, 4},
  }));
  const std::string target = GENERATE(from_range(test::runnable_targets()));
  const auto worst = [exact = exact](const test::Run& run) {
    constexpr uint32_t step = 8191;
    const Tensor x(DType::f32, {UINT32_MAX / step});
    for (uint32_t i = 0; i < x.element_count(); ++i) x.data<uint32_t>()[i] = i * step;
    const Tensor y = run({x})[0];
    double ulps = 0;
    for (int64_t i = 0; i < x.element_count(); ++i) {
      const double wanted = exact(x.data<float>()[i]);
      if (!std::isnormal(x.data<float>()[i]) || !std::isnormal(static_cast<float>(wanted)))
        continue;
      const double error =
          std::abs(y.data<float>()[i] - wanted) / std::ldexp(1, std::ilogb(wanted) - 23);
      if (!(error <= ulps)) ulps = std::isnan(error) ? HUGE_VAL : error;
    }
    return std::to_string(ulps);
  };
  const std::string found =
      test::with_compiled(test::parse_function("%x: f32[w]", name + "(%x)"), target, worst);
  CAPTURE(name, target, found);
  CHECK(std::stod(found) <= most_ulps);
}

TEST_CASE("a fault is an error, and the session works afterwards") {
  const auto [params, body, size,
              message] = GENERATE(table<std::string, std::string, int, std::string>({
      {"%x: f32[w], %i: i64[20]", "take(%x, %i)", 3, "out of range"},
      {"%x: f32[w], %i: i64[20]", "take(%x, %i)", 0, "out of range"},
      {"%x: f32[w,9], %i: i32[]", "take(%x, subtract(negate(%i), i32[]{1}))", 1, "out of range"},
      {"%x: f32[w,9], %i: i32[]", "take(%x, %i)", 0, "out of range"},
      {"%x: f32[w]", "take(%x, i64[2]{0,-3})", 2, "out of range"},
      {"%x: f32[5,w], %i: i64[5,9]", "take_along_axis(%x, %i, axis=1)", 2, "out of range"},
      {"%x: f32[4,w,3], %i: i64[9,2]", "gather_nd(%x, %i)", 0, "out of range"},
      {"%x: f32[w,8], %i: i64[20]", "matmul(take(%x, %i), f32[8,8]{?})", 3, "out of range"},
      {"%x: f32[w], %i: i64[20,1], %u: f32[20]", "scatter_nd(%x, %i, %u)", 3, "out of range"},
      {"%x: i64[w], %y: i64[20]", "divide(%y, subtract(%y, shape_of(%x)))", 2, "divided by zero"},
      {"%x: i64[w], %y: i8[40]", "modulo(%y, subtract(%y, cast(shape_of(%x), to=i8)))", 2,
       "divided by zero"},
      {"%x: i64[w], %y: i64[]", "floor_divide(%y, shape_of(%x))", 0, "divided by zero"},
      {"%x: f32[1,w,w,4]", "conv2d(%x, f32[4,4,5,5]{?})", 2, "conv2d"},
  }));
  const Function function = test::parse_function(params, body);
  const auto fail_then_work = [&, size = size](const test::Run& run) {
    std::string found = "no error";
    try {
      run(test::seeded_inputs(function, 0, {{Dim::symbol("w"), size}}));
    } catch (const runtime::Error& error) {
      found = error.what();
    }
    run(test::seeded_inputs(function, 0, {{Dim::symbol("w"), 6}}));
    return found + ", and then works";
  };
  CAPTURE(params, body);
  CHECK_THAT(test::with_compiled(function, "host", fail_then_work),
             Catch::Contains(message) && Catch::EndsWith("and then works"));
}
