// Random expressions, built both as dims and as plain integers at several points.
#include "ir/dim.h"

#include <array>
#include <catch2/catch.hpp>
#include <cmath>
#include <random>

#include "ir/error.h"
#include "ir/scanner.h"

using namespace tirc;

namespace {

constexpr size_t point_count = 12;
constexpr int64_t largest = 1 << 16;  // Products cannot overflow, and float32 is exact.

struct Sample {
  Dim dim;
  std::array<int64_t, point_count> values{};
};

struct Operation {
  Dim (*on_dims)(Dim, Dim, Dim);
  int64_t (*on_ints)(int64_t, int64_t, int64_t);
};

int64_t floor_of(int64_t a, int64_t b) { return b == 0 ? 0 : std::floor(1.0 * a / b); }

#define OPERATION(on_dims, on_ints)                                                        \
  Operation {                                                                              \
    [](Dim a, [[maybe_unused]] Dim b, [[maybe_unused]] Dim c) { return on_dims; },         \
        [](int64_t a, [[maybe_unused]] int64_t b, [[maybe_unused]] int64_t c) -> int64_t { \
          return on_ints;                                                                  \
        }                                                                                  \
  }

const Operation operations[]{
    OPERATION(a + b, a + b),
    OPERATION(a - b, a - b),
    OPERATION(a* b, a* b),
    OPERATION(floor_div(a, 4), floor_of(a, 4)),
    OPERATION(floor_div(a, -3), floor_of(a, -3)),
    OPERATION(ceil_div(a, 2), -floor_of(-a, 2)),
    OPERATION(floor_mod(a, 6), a - 6 * floor_of(a, 6)),
    // The simplifier cancels a divisor on the promise that it is not zero.
    OPERATION(floor_div(a, max(b, 0) + 1), floor_of(a, std::max<int64_t>(b, 0) + 1)),
    OPERATION(floor_div(a, min(b, -1)), floor_of(a, std::min<int64_t>(b, -1))),
    OPERATION(min(a, b), std::min(a, b)),
    OPERATION(max(a, b), std::max(a, b)),
    OPERATION(if_negative(a, b, c), a < 0 ? b : c),
    OPERATION(if_equal(a, b, c, 1), a == b ? c : 1),
    OPERATION(scale(a, 1.5F), static_cast<float>(a) * 1.5F),
    OPERATION(scale(a, 0.3F), static_cast<float>(a) * 0.3F),
};

std::vector<Sample> leaves(std::mt19937_64& random, std::array<DimMap, point_count>& points) {
  std::vector<Sample> samples;
  for (const std::string_view name : {"h", "w", "$0"}) {
    Sample& sample = samples.emplace_back(Sample{Dim::symbol(name)});
    for (size_t i = 0; i < point_count; ++i) {
      sample.values[i] =
          static_cast<int64_t>(random() % (i < 6 ? 4 : 40)) - (name == "$0" ? i + 1 : 0);
      points[i][sample.dim] = sample.values[i];
    }
  }
  for (const int64_t value : {-2, 1, 3, 8}) samples.emplace_back(Sample{value}).values.fill(value);
  return samples;
}

}  // namespace

TEST_CASE("dims agree with integer arithmetic") {
  std::mt19937_64 random(GENERATE(range(0, 300)));
  std::array<DimMap, point_count> points;
  std::vector<Sample> samples = leaves(random, points);
  for (int step = 0; step < 24; ++step) {
    const auto pick = [&] { return samples[random() % samples.size()]; };
    const Sample a = pick(), b = pick(), c = pick();
    const Operation& operation = operations[random() % std::size(operations)];
    Sample result{operation.on_dims(a.dim, b.dim, c.dim)};
    const std::string text = to_string(result.dim);
    const bool is_ordered = provably_less_equal(a.dim, b.dim);
    bool agrees = true;
    bool is_small = text.size() < 200;
    for (size_t i = 0; i < point_count; ++i) {
      const int64_t value = result.values[i] =
          operation.on_ints(a.values[i], b.values[i], c.values[i]);
      agrees = agrees && substitute(result.dim, points[i]) == value &&
               result.dim.lower_bound() <= value && value <= result.dim.upper_bound() &&
               (!is_ordered || a.values[i] <= b.values[i]);
      is_small = is_small && std::abs(value) < largest;
    }
    CAPTURE(to_string(a.dim), to_string(b.dim), to_string(c.dim), text);
    REQUIRE(agrees);
    REQUIRE(to_string(Scanner(text).dim()) == text);
    if (is_small) samples.push_back(result);
  }
}

TEST_CASE("sizes that are equal in real models are the same dim") {
  const Dim h = Dim::symbol("h");
  const Dim w = Dim::symbol("w");
  CHECK(ceil_div(ceil_div(h, 2), 2) == ceil_div(h, 4));
  CHECK(floor_div((h + 1) * w * 6, w * 3) == 2 * h + 2);
  CHECK(scale(h, 2) == 2 * h);
  CHECK(broadcast(broadcast(h, w), h) == broadcast(w, h));
  CHECK(broadcast(h, 1) == h);
  CHECK(min(floor_div(h, 2), h) == floor_div(h, 2));
  CHECK_THROWS_AS(Dim(INT64_MAX) + 1, Error);
}
