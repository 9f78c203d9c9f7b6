#include <catch2/catch.hpp>

#include "ir/error.h"
#include "ir/ops/creation.h"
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

namespace tirc {
namespace {

TensorType f32(Dims shape) { return {DType::f32, std::move(shape)}; }
TensorType i64(Dims shape) { return {DType::i64, std::move(shape)}; }

struct Inferred {
  Inferred(const Op& op, const Types& operands) {
    Inference in(operands);
    shape = op.infer(in).at(0).shape;
    guards = in.take_guards();
  }

  // The shape once the symbols have values; nothing when a guard fails.
  std::optional<Ints> at(DimMap values) const {
    for (const Guard& guard : guards) {
      if (substitute(guard.non_negative, values).value() < 0) return std::nullopt;
    }
    Ints sizes;
    for (const Dim size : shape) sizes.push_back(substitute(size, values).value());
    return sizes;
  }

  Dims shape;
  std::vector<Guard> guards;
};

struct Symbols {
  Dim n = Dim::symbol("n");
  Dim h = Dim::symbol("h");
  Dim w = Dim::symbol("w");
  Dim a = Dim::symbol("$a");
  Dim b = Dim::symbol("$b");
  Dim c = Dim::symbol("$c");
};

// What Python's range(size)[start:end:step] holds.
Ints python_slice(int64_t size, int64_t start, int64_t end, int64_t step) {
  const auto clamp = [&](int64_t p) {
    return std::clamp<int64_t>(p < 0 ? p + size : p, step < 0 ? -1 : 0, step < 0 ? size - 1 : size);
  };
  Ints positions;
  for (int64_t i = clamp(start); step < 0 ? i > clamp(end) : i < clamp(end); i += step) {
    positions.push_back(i);
  }
  return positions;
}

Ints positions_in(const Slice::Range& range, DimMap values) {
  Ints positions;
  for (int64_t i = 0; i < substitute(range.count, values).value(); ++i) {
    positions.push_back(substitute(range.first + i * range.step, values).value());
  }
  return positions;
}

TEST_CASE_METHOD(Symbols, "inference gives the simplest dims") {
  const TensorType image = f32({n, h, w, 8});
  const Dims halved{n, ceil_div(h, 2), ceil_div(w, 2), 8};
  const auto same = [](Dim size) { return max((ceil_div(size, 2) - 1) * 2 + 5 - size, 0); };
  const Dims before{floor_div(same(h), 2), floor_div(same(w), 2)};
  const Dims after{same(h) - before[0], same(w) - before[1]};
  const std::vector<std::tuple<Op, Types, Dims>> rows{
      {Conv2d{{2, 2}, {1, 1}, {1, 1}, {1, 1}}, {image, f32({8, 8, 3, 3})}, halved},
      {Conv2d{{2, 2}}, {image, f32({8, 8, 1, 1})}, halved},
      {Conv2d{{2, 2}, {1, 1}, before, after}, {image, f32({8, 8, 5, 5})}, halved},
      {Pool2d{PoolKind::max, {2, 2}, {2, 2}, {0, 0}, {0, 0}, true}, {image}, halved},
      {Conv2d{{1, 1}, {2, 2}, {2, 2}, {2, 2}, 8}, {image, f32({8, 1, 3, 3})}, image.shape},
      {Reshape{{0, -1, 8}, true}, {image}, {n, h * w, 8}},
      {Reshape{{-1, 2, 4}}, {f32({n, h - 2, 8})}, {n * h - 2 * n, 2, 4}},
      {Slice{{0}, {0}, {INT32_MAX}, {1}}, {f32({h - 2})}, {h - 2}},
      {Slice{{0}, {-1}, {INT64_MIN}, {-1}}, {f32({h - 2})}, {h - 2}},
      {Slice{{0}, {0}, {h}, {2}}, {f32({h})}, {ceil_div(h, 2)}},
      {Slice{{0}, {h}, {h + w}, {1}}, {f32({h + w})}, {w}},
      {Slice{{0}, {-1}, {INT64_MAX}, {1}}, {f32({h + 1})}, {1}},
      {BroadcastTo{{n, -1, 4}}, {f32({h, 1})}, {n, h, 4}},
      {Binary{}, {f32({n, 1, 3}), f32({h, w})}, {n, h, 3}},
      {Concatenate{-1}, {f32({n, h}), f32({4, w})}, {4, h + w}},
      {Matmul{}, {f32({n, 1, h, 3}), f32({2, 3, w})}, {n, 2, h, w}},
      {Take{1}, {image, i64({})}, {n, w, 8}},
      {GatherNd{}, {image, i64({5, 2})}, {5, w, 8}},
  };
  for (const auto& [op, operands, shape] : rows) {
    CAPTURE(op.name(), to_string(operands[0]));
    CHECK(to_string(Inferred(op, operands).shape) == to_string(shape));
  }
}

TEST_CASE_METHOD(Symbols, "a window's count follows C's division, and is guarded to be positive") {
  for (int64_t code = 0; code < 5 * 4 * 4 * 2; ++code) {
    const int64_t window = code % 5 + 1;
    const int64_t stride = code / 5 % 4 + 1;
    const int64_t padding = code / 20 % 4;
    const bool ceil_mode = code >= 80;
    const Pool2d op{PoolKind::max, {window, 1}, {stride, 1}, {padding, 0}, {0, 0}, ceil_mode};
    const Inferred inferred(op, {f32({1, h, 1, 1})});
    for (int64_t size = 0; size < 9; ++size) {
      const int64_t count = (size + padding - window + (ceil_mode ? stride - 1 : 0)) / stride + 1;
      CAPTURE(window, stride, padding, ceil_mode, size);
      CHECK(inferred.at({{h, size}}) ==
            (size > 0 && count > 0 ? std::optional(Ints{1, count, 1, 1}) : std::nullopt));
    }
  }
}

TEST_CASE_METHOD(Symbols, "slice follows Python, whichever of its numbers are symbols") {
  const Ints positions{INT64_MIN, -9, -3, -2, -1, 0, 1, 2, 3, 9, INT64_MAX};
  const Slice::Range open = Slice{{0}, {a}, {b}, {c}}.ranges({n})[0];
  for (const int64_t start : positions) {
    for (const int64_t end : positions) {
      for (const int64_t step : {-2, -1, 1, 2}) {
        const Slice op{{0}, {start}, {end}, {step}};
        for (const int64_t size : {0, 1, 3, 4}) {
          CAPTURE(size, start, end, step);
          const Ints want = python_slice(size, start, end, step);
          CHECK(positions_in(op.ranges({size})[0], {}) == want);
          CHECK(positions_in(op.ranges({n})[0], {{n, size}}) == want);
          CHECK(positions_in(open, {{n, size}, {a, start}, {b, end}, {c, step}}) == want);
        }
      }
    }
  }
}

TEST_CASE_METHOD(Symbols, "what only a run can decide is guarded") {
  const std::optional<Ints> refused;
  const Reshape reshape{{a, b}, true};
  const Types pieces{f32({2, n}), f32({2, 3})};
  const std::vector<std::tuple<Op, Types, DimMap, std::optional<Ints>>> rows{
      {reshape, {f32({n, 6})}, {{n, 2}, {a, -1}, {b, 4}}, Ints{3, 4}},
      {reshape, {f32({n, 6})}, {{n, 2}, {a, 0}, {b, -1}}, Ints{2, 6}},
      {reshape, {f32({n, 6})}, {{n, 2}, {a, 5}, {b, -1}}, refused},
      {reshape, {f32({n, 1})}, {{n, 1}, {a, -1}, {b, -1}}, refused},
      {reshape, {f32({n, 6})}, {{n, 2}, {a, -3}, {b, -4}}, refused},
      {Reshape{{h, -1}}, {f32({n})}, {{n, 4}, {h, 0}}, refused},
      {BroadcastTo{{a}}, {f32({n})}, {{n, 3}, {a, -1}}, Ints{3}},
      {BroadcastTo{{a}}, {f32({n})}, {{n, 1}, {a, 0}}, Ints{0}},
      {BroadcastTo{{a}}, {f32({n})}, {{n, 3}, {a, 1}}, refused},
      {Binary{}, {f32({n}), f32({h})}, {{n, 1}, {h, 0}}, Ints{0}},
      {Binary{}, {f32({n}), f32({h})}, {{n, 2}, {h, 3}}, refused},
      {Concatenate{a}, pieces, {{n, 5}, {a, -1}}, Ints{2, 8}},
      {Concatenate{a}, pieces, {{n, 3}, {a, 0}}, Ints{4, 3}},
      {Concatenate{a}, pieces, {{n, 5}, {a, 0}}, refused},
      {Concatenate{a}, pieces, {{n, 3}, {a, 2}}, refused},
      {Slice{{0}, {0}, {3}, {a}}, {f32({5})}, {{a, 0}}, refused},
      {Slice{{0}, {0}, {3}, {a}}, {f32({5})}, {{a, INT64_MAX}}, Ints{1}},
      {Zeros{{a}}, {}, {{a, -1}}, refused},
      {Tile{{a}}, {f32({0})}, {{a, -1}}, refused},
      {Pad{{a}, {0}, Pad::reflect}, {f32({3}), f32({})}, {{a, 3}}, refused},
      {Pad{{1}, {0}, Pad::edge}, {f32({n}), f32({})}, {{n, 0}}, refused},
      {TopK{a}, {f32({n})}, {{n, 3}, {a, 4}}, refused},
      {ArgReduce{}, {f32({n})}, {{n, 0}}, refused},
      {TakeAlongAxis{0}, {f32({2, n}), i64({5, 3})}, {{n, 2}}, refused},
      {UpdateSlice{{a}, {-2}}, {f32({5}), f32({n})}, {{n, 3}, {a, 4}}, Ints{5}},
      {UpdateSlice{{a}, {-2}}, {f32({5}), f32({n})}, {{n, 3}, {a, 3}}, refused},
  };
  for (const auto& row : rows) {
    const auto& [op, operands, values, shape] = row;
    CAPTURE(op.name(), &row - rows.data());
    CHECK(Inferred(op, operands).at(values) == shape);
  }
}

TEST_CASE("an ill-typed call is refused with the expected and the actual") {
  const std::vector<std::tuple<Op, Types, std::string>> rows{
      {Binary{}, {f32({2})}, "expected 2 operands, got 1"},
      {Binary{}, {f32({2}), i64({2})}, "must be f32, got i64"},
      {Binary{}, {f32({2}), f32({3})}, "sizes 2 and 3 on axis 0 do not broadcast"},
      {Unary{Unary::exp}, {i64({2})}, "must be f32 or f64, got i64"},
      {Unary{Unary::abs}, {{DType::f16, {2}}}, "got f16"},
      {Reshape{{4, -1}}, {f32({2, 3})}, "cannot reshape [2,3] to [4,-1]"},
      {Reshape{{6, 0}, true}, {f32({6})}, "no axis of f32[6] to copy"},
      {Transpose{{0, 0}}, {f32({2, 3})}, "axis 0 is repeated"},
      {BroadcastTo{{1}}, {f32({3})}, "cannot broadcast size 3 to 1"},
      {Concatenate{0}, {f32({2, 3}), f32({2, 4})}, "on axis 1 must be equal, but are 3 and 4"},
      {Concatenate{-3}, {f32({2, 3})}, "from -2 to 1, but is -3"},
      {Matmul{}, {f32({2, 3}), f32({4, 5})}, "inner sizes must be equal, but are 3 and 4"},
      {Conv2d{}, {f32({1, 5, 5, 3}), f32({8, 4, 1, 1})}, "expects 4 channels, but the image has 3"},
      {Conv2d{}, {f32({1, 2, 5, 3}), f32({8, 3, 3, 3})}, "height must be at least 3"},
      {Conv2d{{0, 1}}, {f32({1, 5, 5, 3}), f32({8, 3, 1, 1})}, "strides must be from 1"},
      {Reduce{Reduce::sum, {1, 0}}, {f32({2, 3})}, "axes must rise"},
      {Resize{{0}, {0}}, {f32({2}), f32({1})}, "new size must be at least 1, but is 0"},
      {Inverse{}, {f32({2, 3})}, "but are 2 and 3"},
      {ScatterNd{}, {f32({2, 3}), i64({4, 1}), f32({4, 2})}, "size 3 on axis 1, got 2"},
      {Rnn{Rnn::simple},
       {f32({5, 2, 3}), f32({1, 3, 3}), i64({1}), f32({1, 2, 3})},
       "the lengths must have size 2"},
  };
  for (const auto& [op, operands, message] : rows) {
    CHECK_THROWS_WITH(Inferred(op, operands), Catch::Contains(message));
  }
}

TEST_CASE("no op crashes on operands that it does not expect") {
  const Types kinds{f32({}), i64({2}), f32({2, 0}), f32({1, 2, 2, 1})};
  for (const Op& op : all_ops()) {
    CAPTURE(op.name());
    for (const TensorType& first : kinds) {
      for (const TensorType& other : kinds) {
        for (size_t count = 0; count <= 6; ++count) {
          Types operands(count, other);
          if (count > 0) operands[0] = first;
          Inference in(operands);
          try {
            for (const TensorType& result : op.infer(in)) CHECK(to_ints(result.shape));
          } catch (const Error& error) {
            CHECK(std::string_view(error.what()).find("{}") == std::string_view::npos);
          }
        }
      }
    }
  }
}

TEST_CASE("ops are equal when their names and attributes are") {
  CHECK((Op(LayerNorm{NAN}) == Op(LayerNorm{NAN})));
  CHECK((Op(Binary{Binary::add}) != Op(Binary{Binary::less})));
  CHECK((Op(Tile{{1, 2}}).with_dims([](Dim dim) { return dim * 2; }) == Op(Tile{{2, 4}})));
  for (const Op& op : all_ops()) {
    CHECK(std::ranges::count(all_ops(), op.name(), &Op::name) == 1);
  }
}

}  // namespace
}  // namespace tirc
