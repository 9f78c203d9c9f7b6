// The reference's values, each worked out from the op's definition.
#include <catch2/catch.hpp>
#include <cfloat>
#include <cmath>
#include <numeric>

#include "ir/convert.h"
#include "ir/interpreter.h"
#include "ir/ops/creation.h"
#include "ir/ops/detection.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/gather.h"
#include "ir/ops/movement.h"
#include "ir/ops/numeric.h"
#include "ir/ops/pool.h"
#include "ir/ops/product.h"
#include "ir/ops/reduction.h"
#include "ir/ops/resize.h"
#include "ir/ops/rnn.h"
#include "ir/ops/scatter.h"
#include "ir/ops/search.h"
#include "ir/ops/sequence.h"

namespace tirc {
namespace {

using Reals = std::vector<double>;

Tensor of(DType dtype, const Reals& values) {
  return Tensor::of_reals(dtype, {std::ssize(values)}, values);
}
Tensor f32(const Reals& values) { return of(DType::f32, values); }
Tensor i32(const Reals& values) { return of(DType::i32, values); }
Tensor i64(const Reals& values) { return of(DType::i64, values); }
Tensor flags(const Reals& values) { return of(DType::boolean, values); }
Tensor f32(const Ints& shape, const Reals& values) { return f32(values).reshaped(shape); }
Tensor i64(const Ints& shape, const Reals& values) { return i64(values).reshaped(shape); }
Tensor scalar(double value) { return f32({value}).reshaped({}); }

// 1, 2, 3, ...
Tensor counting(const Ints& shape) {
  Reals values(product(to_dims(shape)).value());
  std::iota(values.begin(), values.end(), 1);
  return f32(shape, values);
}

struct Row {
  Op op;
  Tensors operands;
  Tensors results;
};

void check(const std::vector<Row>& rows) {
  for (const Row& row : rows) {
    CAPTURE(row.op.name(), &row - rows.data());
    const Tensors results = evaluate(row.op, row.operands);
    for (size_t r = 0; r < row.results.size(); ++r) {
      REQUIRE(to_string(results.at(r).type()) == to_string(row.results[r].type()));
      for (int64_t i = 0; i < results[r].element_count(); ++i) {
        const double got = results[r].real_at(i);
        const double want = row.results[r].real_at(i);
        CAPTURE(r, i, got, want);
        // The tables give seven digits.
        const bool close = is_float(results[r].dtype()) && std::abs(got - want) < 1e-6;
        CHECK((got == want || close || (std::isnan(got) && std::isnan(want))));
      }
    }
  }
}

TEST_CASE("creation ops") {
  check({
      {Ones{{2}, DType::bf16}, {}, {of(DType::bf16, {1, 1})}},
      {Full{{1, 2}}, {scalar(7)}, {f32({1, 2}, {7, 7})}},
      {Eye{3, 2}, {}, {f32({3, 2}, {1, 0, 0, 1, 0, 0})}},
      {ShapeOf{}, {counting({2, 0})}, {i64({2, 0})}},
      {Arange{3}, {scalar(1), scalar(-0.5)}, {f32({1, 0.5, 0})}},
      {Linspace{4}, {i64({}, {0}), i64({}, {-10})}, {i64({0, -3, -6, -10})}},
      {Linspace{1}, {scalar(2), scalar(5)}, {f32({2})}},
  });
}

TEST_CASE("elementwise ops") {
  const Tensors signs{i32({7, -7, 7, -7, INT32_MIN}), i32({2, 2, -2, -2, -1})};
  check({
      {Binary{Binary::divide}, signs, {i32({3, -3, -3, 3, INT32_MIN})}},
      {Binary{Binary::floor_divide}, signs, {i32({3, -4, -4, 3, INT32_MIN})}},
      {Binary{Binary::modulo}, signs, {i32({1, 1, -1, -1, 0})}},
      {Binary{Binary::modulo}, {f32({-1.5, 1.5}), f32({1, -1})}, {f32({0.5, -0.5})}},
      {Binary{Binary::power}, {i64({3, -2, 2}), i64({4, 3, -2})}, {i64({81, -8, 0})}},
      {Binary{Binary::multiply},
       {of(DType::u8, {200}), of(DType::u8, {2})},
       {of(DType::u8, {144})}},
      {Binary{Binary::maximum}, {f32({NAN, 1}), f32({2, NAN})}, {f32({2, NAN})}},
      {Binary{Binary::subtract},
       {counting({2, 1}), counting({3})},
       {f32({2, 3}, {0, -1, -2, 1, 0, -1})}},
      {Binary{Binary::not_equal}, {f32({NAN, 1}), f32({NAN, 1})}, {flags({1, 0})}},
      {Binary{Binary::bit_xor}, {flags({1, 1, 0}), flags({1, 0, 0})}, {flags({0, 1, 0})}},
      {Unary{Unary::bit_not}, {flags({1, 0})}, {flags({0, 1})}},
      {Unary{Unary::abs}, {of(DType::i8, {-128, -3})}, {of(DType::i8, {-128, 3})}},
      {Unary{Unary::round_even}, {f32({0.5, 1.5, -2.5})}, {f32({0, 2, -2})}},
      {Unary{Unary::round_away}, {f32({0.5, 1.5, -2.5})}, {f32({1, 2, -3})}},
      {Select{}, {flags({1, 0}), counting({2, 1}), scalar(9)}, {f32({2, 2}, {1, 9, 2, 9})}},
      {Cast{DType::i32}, {f32({-1.9, NAN, 3e9})}, {i32({-1, INT32_MIN, INT32_MIN})}},
      {Cast{DType::u8}, {f32({257.5, -1})}, {of(DType::u8, {1, 255})}},
      {Cast{DType::boolean}, {f32({-0.0, 0.1, NAN})}, {flags({0, 1, 1})}},
  });
  CHECK_THROWS_WITH(evaluate(Binary{Binary::modulo}, {i32({1}), i32({0})}),
                    Catch::Contains("zero"));
}

TEST_CASE("half floats round to the nearest, ties to even") {
  const auto through = [](DType dtype, const Reals& x) {
    return converted(of(dtype, x), DType::f32);
  };
  CHECK((through(DType::f16, {2049, 2051, 65520, -0x1p-24, 0x1p-26}) ==
         f32({2048, 2052, INFINITY, -0x1p-24, 0})));
  CHECK((through(DType::bf16, {257, 259, -INFINITY}) == f32({256, 260, -INFINITY})));
  CHECK(std::isnan(through(DType::f16, {NAN}).real_at(0)));
  CHECK(std::isnan(through(DType::bf16, {NAN}).real_at(0)));
}

TEST_CASE("a tensor refuses a shape that it cannot hold") {
  CHECK_THROWS_WITH(Tensor(DType::f32, {2, -1}), Catch::Contains("negative"));
  CHECK_THROWS_WITH(Tensor(DType::f32, {1 << 30, 1 << 30, 1 << 30}), Catch::Contains("limit"));
}

TEST_CASE("movement and gather ops") {
  const Tensor x = counting({2, 3});
  const Tensors padded{counting({3}), scalar(9)};
  check({
      {Transpose{{1, 0}}, {x}, {f32({3, 2}, {1, 4, 2, 5, 3, 6})}},
      {BroadcastTo{{2, 2}}, {counting({2, 1})}, {f32({2, 2}, {1, 1, 2, 2})}},
      {Slice{{1}, {-1}, {-9}, {-2}}, {x}, {f32({2, 2}, {3, 1, 6, 4})}},
      {Concatenate{-1},
       {counting({2, 1}), counting({2, 0}), x},
       {f32({2, 4}, {1, 1, 2, 3, 2, 4, 5, 6})}},
      {Tile{{2, 2}}, {counting({1, 2})}, {f32({2, 4}, {1, 2, 1, 2, 1, 2, 1, 2})}},
      {Pad{{2}, {1}, Pad::constant}, padded, {f32({9, 9, 1, 2, 3, 9})}},
      {Pad{{2}, {1}, Pad::edge}, padded, {f32({1, 1, 1, 2, 3, 3})}},
      {Pad{{2}, {1}, Pad::reflect}, padded, {f32({3, 2, 1, 2, 3, 2})}},
      {Pad{{4}, {1}, Pad::wrap}, padded, {f32({3, 1, 2, 3, 1, 2, 3, 1})}},
      {DepthToSpace{2, 2}, {counting({1, 1, 2, 4})}, {f32({1, 2, 4, 1}, {1, 2, 5, 6, 3, 4, 7, 8})}},
      {Take{1}, {x, i32({-1, 0})}, {f32({2, 2}, {3, 1, 6, 4})}},
      {TakeAlongAxis{0}, {x, i64({1, 2}, {1, 0})}, {f32({1, 2}, {4, 2})}},
      {GatherNd{}, {x, i64({2, 2}, {1, -1, 0, 1})}, {f32({6, 2})}},
      {ScatterNd{ScatterNd::add}, {f32({1, 1}), i64({2, 1}, {1, -1}), f32({2, 3})}, {f32({1, 6})}},
      {UpdateSlice{{1, 2}, {1, -2}}, {x, f32({1, 2}, {8, 9})}, {f32({2, 3}, {1, 2, 3, 9, 5, 8})}},
  });
  CHECK_THROWS_WITH(evaluate(Take{1}, {x, i64({3})}), Catch::Contains("out of range"));
}

TEST_CASE("a transposition larger than its tiles moves every element") {
  const Tensor y = evaluate(Transpose{{2, 0, 1}}, {counting({3, 35, 70})})[0];
  int64_t wrong = 0;
  for (int64_t i = 0; i < y.element_count(); ++i)
    wrong += y.int_at(i) != i % 105 * 70 + i / 105 + 1;
  CHECK(wrong == 0);
}

TEST_CASE("products and pools") {
  const auto row = [](const Reals& values) { return f32({1, 1, std::ssize(values), 1}, values); };
  const Tensor five = row({1, 2, 3, 4, 5});
  const auto pool = [](PoolKind kind, int64_t window, int64_t padding, bool count_padding) {
    return Pool2d{kind, {1, window}, {1, 3}, {0, padding}, {0, padding}, true, count_padding};
  };
  check({
      {Matmul{}, {counting({2, 1, 5}), counting({5, 1})}, {f32({2, 1, 1}, {55, 130})}},
      {Conv2d{{1, 2}, {1, 2}, {0, 1}, {0, 1}},
       {five, f32({1, 1, 1, 2}, {1, 10})},
       {row({20, 42, 4})}},
      {Conv2d{.groups = 2},
       {counting({1, 1, 1, 4}), counting({2, 2, 1, 1})},
       {f32({1, 1, 1, 2}, {5, 25})}},
      {Conv2d{}, {counting({1, 2, 2, 1}), counting({1, 1, 2, 2})}, {row({30})}},
      {Conv2dTranspose{{1, 2}, {1, 1}, {0, 1}, {1, 5}},
       {row({1, 2}), f32({1, 1, 1, 3}, {1, 10, 100})},
       {row({10, 102, 20, 200, 0})}},
      {Conv2dTranspose{.size = {1, 1}, .groups = 2},
       {counting({1, 1, 1, 2}), counting({2, 2, 1, 1})},
       {f32({1, 1, 1, 4}, {1, 2, 6, 8})}},
      {pool(PoolKind::average, 3, 1, false), {five}, {row({1.5, 4, NAN})}},
      {pool(PoolKind::average, 3, 1, true), {five}, {row({1, 4, 0})}},
      {pool(PoolKind::max, 1, 0, false), {five}, {row({1, 4, -FLT_MAX})}},
      {AdaptivePool2d{PoolKind::average, {1, 3}}, {five}, {row({1.5, 3, 4.5})}},
  });
}

TEST_CASE("reductions and resizing") {
  const Tensors ramp{f32({0, 4}), f32({0})};
  check({
      {Reduce{Reduce::sum, {0, 2}}, {counting({2, 2, 2})}, {f32({1, 2, 1}, {14, 22})}},
      {Reduce{Reduce::mean, {0}}, {i32({-3, -4})}, {i32({-3})}},
      {Reduce{Reduce::mean, {0}}, {f32({})}, {f32({NAN})}},
      {Reduce{Reduce::max, {0}}, {f32({1, NAN, 2})}, {f32({NAN})}},
      {Reduce{Reduce::max, {0}}, {i32({})}, {i32({INT32_MIN})}},
      {Reduce{Reduce::min, {0}}, {flags({})}, {flags({1})}},
      {Softmax{0}, {f32({2, 2}, {0, 5, std::log(3), 5})}, {f32({2, 2}, {0.25, 0.5, 0.75, 0.5})}},
      {LayerNorm{3}, {f32({1, 3})}, {f32({-0.5, 0.5})}},
      {Resize{{0}, {3}}, ramp, {f32({0, 0, 4})}},
      {Resize{{0}, {3}}, {ramp[0], f32({1})}, {f32({0, 4, 4})}},
      {Resize{{0}, {4}, Resize::linear, Resize::half_pixel}, ramp, {f32({0, 1, 3, 4})}},
      {Resize{{0}, {5}, Resize::linear, Resize::corners}, ramp, {f32({0, 1, 2, 3, 4})}},
      {Resize{{0}, {4}, Resize::cubic}, ramp, {f32({0, 2, 4, 4.375})}},
  });
}

TEST_CASE("searches and numerics") {
  const Tensor ties = f32({2, NAN, 5, 2, 5});
  const Tensor column = i64({4, 1}, {7, 3, 7, 5});
  check({
      {ArgReduce{}, {ties}, {i64({2})}},
      {TopK{4}, {ties}, {f32({NAN, 5, 5, 2}), i64({1, 2, 4, 0})}},
      {TopK{5, 0, false}, {ties}, {f32({2, 2, 5, 5, NAN}), i64({0, 3, 2, 4, 1})}},
      {Nonzero{},
       {flags({0, 1, 1}).reshaped({1, 3})},
       {i64({3, 2}, {0, 1, 0, 2, 0, 0}), i64({}, {2})}},
      {Unique{}, {column}, {i64({1, 3, 0, 0}), i64({2, 0, 2, 1}), i64({1, 1, 2, 0}), i64({}, {3})}},
      {Unique{false}, {column}, {i64({0, 1, 3, 0}), i64({0, 1, 0, 2}), i64({2, 1, 1, 0})}},
      {Cumsum{0, true, true}, {counting({3})}, {f32({5, 3, 0})}},
      {Inverse{}, {counting({2, 2})}, {f32({2, 2}, {-2, 1, 1.5, -0.5})}},
      {Fft{}, {counting({4}), f32({0, 0, 0, 0})}, {f32({10, -2, -2, -2}), f32({0, 2, 0, -2})}},
  });
}

TEST_CASE("recurrences, with identity activations") {
  const auto linear = [](Rnn::Cell cell, Rnn::Direction direction = Rnn::forward) {
    return Rnn{cell, direction, Rnn::identity, Rnn::identity, Rnn::identity};
  };
  const auto one = [](double value) { return f32({1, 1, 1}, {value}); };
  const Tensor three = counting({1, 1, 3});
  const Tensor four = counting({1, 1, 4});
  check({
      {linear(Rnn::simple, Rnn::backward),
       {counting({3, 1, 1}), one(10), i64({2}), one(1)},
       {f32({3, 1, 1}, {121, 12, 0}), one(121)}},
      // i = 2 + 2, f = 4 + 4, g = 6, c = 8 * 2 + 4 * 6, o = 8 + 3 * 40.
      {linear(Rnn::lstm),
       {four, four, i64({1}), one(1), one(2), counting({1, 3})},
       {one(128 * 40), one(128 * 40), one(40)}},
      // r = 3, z = 6, and n = 3 + 3 * (6 + 1) or 3 + 3 * 2 * 3.
      {linear(Rnn::gru), {three, three, i64({1}), one(2), counting({1, 1})}, {one(12 - 5 * 24)}},
      {linear(Rnn::gru_reset_first), {three, three, i64({1}), one(2)}, {one(12 - 5 * 21)}},
  });
}

TEST_CASE("random numbers have their distribution's moments") {
  const auto [distribution, mean, square, fourth] =
      GENERATE(table<Random::Distribution, double, double, double>(
          {{Random::uniform, 1.0 / 2, 1.0 / 3, 1.0 / 5}, {Random::normal, 0, 1, 3}}));
  constexpr int64_t count = 100000;
  const Random op{distribution, {count}};
  const Tensor x = evaluate(op, {i64({}, {1})})[0];
  const auto moment = [&](int power) {
    double total = 0;
    for (int64_t i = 0; i < count; ++i) total += std::pow(x.real_at(i), power);
    return total / count;
  };
  // Each margin is at least three standard errors.
  CHECK(moment(1) == Approx(mean).margin(0.01));
  CHECK(moment(2) == Approx(square).epsilon(0.015));
  CHECK(moment(4) == Approx(fourth).epsilon(0.035));
  CHECK((x != evaluate(op, {i64({}, {2})})[0]));
}

TEST_CASE("detection ops") {
  // The first two boxes overlap by 1/3 or, in whole pixels, by 1/2. The third is apart.
  const Tensors found{f32({1, 3, 1, 4}, {0, 0, 2, 1, 1, 0, 3, 1, 5, 5, 6, 6}),
                      f32({1, 1, 3}, {0.6, 0.9, 0.3})};
  const Tensor first = i64({0});
  check({
      {Nms{.threshold = 0.3},
       found,
       {i64({3, 3}, {0, 0, 1, 0, 0, 2, 0, 0, 0}), f32({0.9, 0.3, 0}), i64({0, 2})}},
      {Nms{.order = Nms::by_class_and_box, .threshold = 0.4, .limit = 2},
       found,
       {i64({2, 3}, {0, 0, 0, 0, 0, 1})}},
      {Nms{.threshold = 0.4, .class_limit = 2, .whole_pixels = true},
       found,
       {i64({2, 3}, {0, 0, 1, 0, 0, 0}), f32({0.9, 0})}},
      {Nms{.method = Nms::linear, .threshold = 0.35},
       found,
       {i64({3, 3}, {0, 0, 1, 0, 0, 0, 0, 0, 0}), f32({0.9, 0.4, 0})}},
      // Pixel (y, x) holds 3y + x + 1, so a bin is the value at its centre.
      {RoiAlign{{1, 2}, 2},
       {counting({1, 3, 3, 1}), f32({1, 4}, {0, 0, 2, 1}), first},
       {f32({1, 1, 2, 1}, {3, 4})}},
      {RoiAlign{{1, 2}, 1},
       {counting({1, 3, 3, 1}), f32({1, 4}, {-2, 0, 2, 2}), first},
       {f32({1, 1, 2, 1}, {0, 4})}},
  });
}

TEST_CASE("sequence ops") {
  check({
      {Segments{3}, {i64({0, 2, 2, 3})}, {i64({0, 0, 2}), i64({2, 0, 1})}},
      // Tag 1 starts lower, and wins by what follows it.
      {Viterbi{},
       {f32({1, 3, 2}, {2, 1, 0, 0, 9, 9}), f32({2, 2}, {0, 0, 0, 3}), f32({0, 0}), f32({1, 0}),
        i64({2})},
       {f32({4}), i64({1, 3}, {1, 1, 0})}},
  });
}

}  // namespace
}  // namespace tirc
