#include "tests/support/random_graph.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "ir/builder.h"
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
#include "ir/ops/scatter.h"
#include "ir/ops/search.h"
#include "ir/passes/passes.h"
#include "ir/passes/support.h"
#include "tests/support/programs.h"

namespace tirc::test {
namespace {

// Each step takes an f32 value and gives one, or throws Error when its op does not fit. Random
// numbers are drawn inside braces or in statements of their own, whose order is defined.
class RandomGraph {
 public:
  explicit RandomGraph(uint64_t seed) : random_(seed), network_(below(3) == 0) {}

  Function build() {
    add_params();
    const Value start = below(4) == 0 ? delicate(values_[0]) : values_[0];
    Values results{grow(start, 3 + below(12))};
    while (below(3) == 0) results.push_back(any());
    std::vector<Output> outputs;
    for (size_t i = 0; i < results.size(); ++i) outputs.push_back({fmt::format("y{}", i)});
    return remove_dead_code(b_.finish(results, outputs));
  }

 private:
  int64_t below(int64_t limit) {
    return static_cast<int64_t>(random_() % std::max<int64_t>(limit, 1));
  }
  template <class T = int64_t>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(std::ssize(choices))];
  }
  Value any() { return values_[below(std::ssize(values_))]; }
  int64_t channel_count() {
    return network_ ? one_of({3, 8, 12, 16, 16, 19, 24, 32, 40}) : one_of({2, 4, 4});
  }

  // A network is channels-last, and wide enough for the tiled kernels.
  void add_params() {
    const auto size = [&](const char* name) -> Dim {
      return below(3) > 0 ? Dim::symbol(name) : 1 + below(name[0] == 'n' ? 2 : one_of({4, 4, 18}));
    };
    Dims shape{size("n"), channel_count(), size("h"), size("w")};
    if (network_) std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
    values_ = {b_.param("x", {DType::f32, shape})};
    for (Dim& dim : shape) {
      if (!dim.is_constant() && below(2) == 0) dim = Dim::symbol(dim.name() + "1");
    }
    values_.push_back(b_.param("z", {DType::f32, shape}));
    condition_ = b_.param("c", {DType::boolean, {}});
    counts_ = b_.param("k", {DType::i64, {4}});
  }

  // Steps that a careless rewrite gets wrong by far more than a rounding error. They start from an
  // input, which is the same to the last bit for the interpreter and the compiled code.
  Value delicate(Value x) {
    try {
      const int64_t choice = below(5);
      return values_.emplace_back(choice < 2   ? without_large_mean(x)
                                  : choice < 4 ? stepped_whole_numbers(x)
                                               : with_long_product(x));
    } catch (const Error&) {
      return x;
    }
  }

  Value with(Binary::Kind kind, Value x, double number) {
    return b_.call(Binary{kind}, {x, b_.scalar(DType::f32, number)});
  }

  Value without_large_mean(Value x) {
    const double mean = one_of({3e4, -1e5});
    const Value centred = with(Binary::subtract, with(Binary::add, x, mean), mean);
    const Value scaled = below(2) == 0 ? centred : with(Binary::divide, centred, 0.7);
    return network_ ? image_op(scaled) : matmul(scaled);
  }

  Value stepped_whole_numbers(Value x) {
    const auto whole = [&](Value value, double range) {
      return b_.call(Unary{Unary::round_even}, {with(Binary::multiply, value, range)});
    };
    Value y = whole(x, 4);
    for (int64_t layers = 1 + below(2); layers > 0; --layers) {
      const int64_t ins = fixed(y.dim(3)), outs = channel_count();
      y = b_.call(Conv2d{.before = {1, 1}, .after = {1, 1}},
                  {y, whole(weights({outs, ins, 3, 3}), 1)});
    }
    if (below(2) == 0) y = with(Binary::add, with(Binary::multiply, y, 0.1), -2);
    const Value steps[]{b_.call(Unary{one_of({Unary::floor, Unary::ceil})}, {y}),
                        b_.call(Cast{DType::i32}, {y}),
                        with(one_of({Binary::greater, Binary::equal}), y, 0)};
    return b_.call(Unary{Unary::sin}, {b_.call(Cast{DType::f32}, {steps[below(3)]})});
  }

  Value with_long_product(Value x) {
    const int64_t repeats = (4100 + below(2000)) / fixed(x.dim(3)) + 1;
    const int64_t depth = repeats * fixed(x.dim(3));
    const Value row = b_.call(Reduce{Reduce::mean, {1, 2}}, {x});
    const Value sum =
        b_.call(Matmul{}, {b_.call(Tile{{1, 1, 1, repeats}}, {row}), weights({depth, 1}, depth)});
    return b_.call(Binary{Binary::add}, {x, sum});
  }

  Value grow(Value x, int64_t steps) {
    for (; steps > 0; --steps) {
      try {
        const Value operand = below(6) == 0 ? any() : x;
        const Value next =
            network_ && operand.rank() == 4 && below(4) > 0 ? layer(operand) : step(operand);
        if (is_small(next)) x = values_.emplace_back(next);
      } catch (const Error&) {
        continue;
      }
    }
    return x;
  }

  // What a region makes is gone after it.
  Value grow_in_region(Value x) {
    const Values outer = values_;
    values_.push_back(x);
    ++depth_;
    x = grow(x, below(4));
    --depth_;
    values_ = outer;
    return x;
  }

  bool is_small(Value value) const {
    const Dim count = value.type().element_count();
    DimMap sizes;
    for (const Dim symbol : symbols_in(count)) sizes[symbol] = 3;
    return value.rank() <= 6 && substitute(count, sizes).value() < (network_ ? 8000 : 2000);
  }

  static int64_t fixed(Dim dim) {
    if (!dim.is_constant() || dim == 0) throw invalid("not a fixed size");
    return dim.value();
  }

  // Scaled so that a sum of `terms` products stays near 1.
  Value weights(const Ints& shape, int64_t terms = 1) {
    const Tensor tensor = seeded_tensor(DType::f32, shape, random_());
    for (float& weight : std::span(tensor.data<float>(), tensor.element_count()))
      weight /= std::sqrt(static_cast<float>(terms));
    return b_.constant(tensor);
  }

  // Another value of that shape, but for one axis if it is given.
  Value like(Value x, int64_t free_axis = -1) {
    Values alike = values_;
    std::erase_if(alike, [&](Value other) {
      Dims shape = other.shape();
      if (free_axis >= 0 && free_axis < other.rank()) shape[free_axis] = x.dim(free_axis);
      return shape != x.shape();
    });
    return alike.empty() ? x : alike[below(std::ssize(alike))];
  }

  // An i64[1] from 1 to 3, plus `offset`, that only a run knows.
  Value run_time_count(int64_t offset = 0) {
    const Value count = b_.call(Take{}, {counts_, b_.integers({below(4)})});
    return b_.call(Binary{Binary::add}, {count, b_.integer(offset)});
  }

  Value with_entry(const Dims& list, int64_t axis, Value entry) {
    return b_.call(Concatenate{0}, {b_.integers({list.begin(), list.begin() + axis}), entry,
                                    b_.integers({list.begin() + axis + 1, list.end()})});
  }

  Value step(Value x) {
    if (x.rank() == 0)
      return below(2) == 0 ? b_.call(Reshape{{1}}, {x}) : b_.call(Binary{}, {any(), x});
    const int64_t axis =
        below(3) == 0 && x.rank() > 1 ? (network_ ? x.rank() - 1 : 1) : below(x.rank());
    switch (below(14)) {
      case 0:
      case 1:
        return b_.call(Transpose{{0, 3, 1, 2}}, {image_op(b_.call(Transpose{{0, 2, 3, 1}}, {x}))});
      case 2:
      case 3:
      case 4:
        return arithmetic(x, axis);
      case 5:
        return reshape(x, axis);
      case 6:
      case 7:
        return movement(x, axis);
      case 8:
      case 9:
        return along_axis(x, axis);
      case 10:
        return concatenation(x, axis);
      case 11:
        return below(2) == 0 ? matmul(x) : shuffle(b_.call(Concatenate{axis}, {x, like(x)}), axis);
      case 12:
        return twin(x, axis);
      default:
        return control(x, axis);
    }
  }

  Value layer(Value x) {
    const int64_t choice = below(8);
    return choice < 5 ? image_op(x) : choice < 7 ? arithmetic(x, 3) : concatenation(x, 3);
  }

  Value image_op(Value x) {
    const int64_t channels = fixed(x.dim(3));
    const int64_t groups =
        one_of<int64_t>({1, 1, 1, 1, channels, channels, channels % 2 == 0 ? 2 : 1});
    Ints window(2, one_of({1, 1, 1, 2, 3, 3, 3, 5}));
    Ints strides(2, one_of({1, 1, 1, 2}));
    Ints dilations(2, below(8) == 0 ? 2 : 1);
    Dims before(2, below(4) > 0 ? window[0] / 2 : 0);
    Dims after = before;
    if (below(4) == 0) {
      const int64_t axis = below(2);
      window[axis] = one_of({1, 1, 2, 3, 4, 7});
      dilations[axis] = one_of({1, 1, 3});
      strides[axis] = one_of({1, 1, 2, 3});
      before[axis] = below(window[axis] + 1);
      after[axis] = one_of<Dim>({0, 1, floor_mod(x.dim(axis + 1), 2)});
    }
    const int64_t terms = channels / groups * window[0] * window[1];
    const Dims doubled{2 * x.dim(1), 2 * x.dim(2)};
    switch (below(network_ ? 14 : 8)) {
      case 0:
        // A window that holds only padding would give the lowest float, or NaN.
        for (const int axis : {0, 1})
          after[axis] = before[axis] = min(before[axis], window[axis] / 2);
        return b_.call(
            Pool2d{PoolKind(below(2)), window, strides, before, after,
                   window[0] > 2 && window[1] > 2 && strides[0] + strides[1] < 4 && below(2) == 0,
                   below(2) == 0},
            {x});
      case 1:
        return b_.call(Conv2dTranspose{{2, 2}, dilations, before, doubled, groups},
                       {x, weights({channels, groups > 2 ? 1 : 4, window[0], 2}, terms)});
      case 2:
        return resize(x, below(2) == 0 ? doubled : Dims{x.dim(1) + 2, 1 + below(9)});
      case 3:
        if (below(2) == 0) return b_.call(Reduce{Reduce::mean, {1, 2}}, {x});
        return b_.call(AdaptivePool2d{PoolKind(below(2)), {1 + below(3), 1 + below(3)}}, {x});
      default:
        const int64_t outs =
            groups > 2 ? channels : (channel_count() + groups - 1) / groups * groups;
        return b_.call(Conv2d{strides, dilations, before, after, groups},
                       {x, weights({outs, channels / groups, window[0], window[1]}, terms)});
    }
  }

  Value resize(Value x, const Dims& size) {
    Resize op{{1, 2}, size, Resize::Method(below(3)), Resize::Alignment(below(3))};
    if (op.method == Resize::nearest) op.alignment = Resize::asymmetric;
    const Ints scales(2, size[0] == 2 * x.dim(1) ? 2 : 0);
    return b_.call(op, {x, b_.constant(Tensor::of_ints(DType::f32, {2}, scales))});
  }

  Value arithmetic(Value x, int64_t axis) {
    const Binary op{one_of({Binary::add, Binary::multiply, Binary::subtract, Binary::maximum})};
    Ints shape(x.rank() - axis, 1);
    shape[0] = x.dim(axis).is_constant() && below(3) > 0 ? x.dim(axis).value() : 1;
    Value other;
    switch (below(10)) {
      case 0:
        other = b_.call(Reduce{Reduce::mean, {axis}}, {like(x)});
        break;
      case 1:
        other = b_.call(Unary{one_of({Unary::tanh, Unary::sigmoid, Unary::erf})}, {like(x)});
        break;
      case 2:
      case 3:
        other = like(x);
        break;
      case 4:
        other = x.shape() == values_[0].shape() ? values_[1] : created(x.shape());
        break;
      case 5:
        return b_.call(Select{}, {b_.call(Binary{Binary::less}, {created(x.shape()), weights({})}),
                                  x, like(x)});
      default:
        other = weights(below(5) == 0 ? Ints{} : shape);
    }
    return b_.call(op, below(4) > 0 ? Values{x, other} : Values{other, x});
  }

  // An exact value that broadcasts to `shape`, by way of another dtype.
  Value created(const Dims& shape) {
    if (shape == values_[0].shape()) {
      const DType dtype = one_of({DType::f16, DType::bf16, DType::f64, DType::i8, DType::boolean});
      return b_.call(Cast{DType::f32}, {b_.call(Cast{dtype}, {values_[0]})});
    }
    if (shape.size() > 1 && below(2) == 0) return b_.call(Eye{shape.end()[-2], shape.back()});
    if (below(3) == 0) return b_.call(Full{shape}, {weights({})});
    return b_.call(Arange{shape.back()},
                   {b_.scalar(DType::f32, -0.5), b_.scalar(DType::f32, 0.0625)});
  }

  Value reshape(Value x, int64_t axis) {
    Dims shape = x.shape();
    if (shape[axis] == 1) {
      shape.erase(shape.begin() + axis);
    } else if (below(3) == 0 || shape.size() == 1) {
      shape.insert(shape.begin() + axis + below(2), 1);
    } else if (below(2) == 0 && floor_mod(shape[axis], 2) == 0) {
      shape[axis] = floor_div(shape[axis], 2);
      shape.insert(shape.begin() + axis + below(2), 2);
    } else if (axis > 0 && below(4) == 0) {
      std::swap(shape[axis - 1], shape[axis]);
    } else {
      axis = std::max<int64_t>(axis, 1);
      shape[axis - 1] = shape[axis - 1] * shape[axis];
      shape.erase(shape.begin() + axis);
    }
    return b_.call_dynamic(Reshape{}, {x}, {b_.integers(shape)});
  }

  Value shuffle(Value x, int64_t axis) {
    Dims groups = x.shape();
    groups[axis] = floor_div(groups[axis], 2);
    groups.insert(groups.begin() + axis, 2);
    Ints axes = first_integers(x.rank() + 1);
    std::swap(axes[axis], axes[axis + 1]);
    return b_.call(Reshape{x.shape()}, {b_.call(Transpose{axes}, {b_.call(Reshape{groups}, {x})})});
  }

  Value concatenation(Value x, int64_t axis) {
    Values pieces{x};
    for (int64_t more = 1 + below(3); more > 0; --more) {
      Value piece = like(x, axis);
      if (below(3) == 0) piece = arithmetic(piece, axis);
      pieces.insert(pieces.begin() + below(std::ssize(pieces) + 1), piece);
    }
    return b_.call(Concatenate{axis}, pieces);
  }

  Value movement(Value x, int64_t axis) {
    Dims amounts(x.rank(), 0);
    amounts[below(x.rank())] = 1;
    amounts[axis] = 1;
    Dims shape = x.shape();
    Ints axes = first_integers(x.rank());
    switch (below(9)) {
      case 0:
      case 1:
        return b_.call(
            Pad{below(3) > 0 ? amounts : Dims(x.rank(), 0), amounts, Pad::Mode(below(7) % 4)},
            {x, b_.scalar(DType::f32, below(2) == 0 ? 0 : 1)});
      case 2:
        for (Dim& amount : amounts) amount = amount + 1;
        return b_.call(Tile{amounts}, {x});
      case 3:
        std::replace(shape.begin(), shape.end(), Dim(1), Dim(2));
        return b_.call(BroadcastTo{shape}, {x});
      case 4:
        return b_.call(Slice{{axis}, {below(2)}, {one_of({-1, 1, 2, 4, 99})}, {1 + below(2)}}, {x});
      case 5:
        return b_.call(Slice{{axis}, {-1}, {-99}, {-1 - below(2)}}, {x});
      case 6:
        return update(x, axis);
      default:
        std::swap(axes[axis], axes[below(x.rank())]);
        return b_.call(Transpose{axes}, {x});
    }
  }

  Value update(Value x, int64_t axis) {
    const Slice part{{axis}, {below(2)}, {one_of({2, 3, 99})}, {one_of({1, 1, 2})}};
    UpdateSlice op;
    for (const Slice::Range& range : part.ranges(x.shape())) {
      op.firsts.push_back(range.first);
      op.steps.push_back(range.step);
    }
    return b_.call(op, {x, arithmetic(b_.call(part, {like(x)}), axis)});
  }

  Value along_axis(Value x, int64_t axis) {
    Ints axes{axis};
    if (axis + 1 < x.rank() && below(2) == 0) axes.push_back(x.rank() - 1);
    const Value size = b_.integer(max(x.dim(axis), 1));
    switch (below(9)) {
      case 0:
      case 1:
        return b_.call(Reduce{one_of({Reduce::mean, Reduce::mean, Reduce::max, Reduce::min}), axes},
                       {x});
      case 2:
        return b_.call(Softmax{axis}, {x});
      case 3:
        return b_.call(LayerNorm{0.1}, {x});
      case 4:
        return b_.call(Take{axis}, {x, b_.integers({-1, 0})});
      case 5:
        return b_.call(Take{axis}, {x, b_.call(Binary{Binary::modulo}, {counts_, size})});
      case 6: {
        const Value scaled =
            b_.call(Binary{Binary::multiply}, {created(x.shape()), b_.scalar(DType::f32, 16)});
        const Value spread = b_.call(BroadcastTo{x.shape()}, {b_.call(Cast{DType::i64}, {scaled})});
        return b_.call(TakeAlongAxis{axis}, {x, b_.call(Binary{Binary::modulo}, {spread, size})});
      }
      case 7:
        return b_.call(Unary{Unary::tanh}, {b_.call(Cumsum{axis}, {x})});
      default:
        return b_.call_many(TopK{min(x.dim(axis), 2), axis}, {x})[0];
    }
  }

  Value matmul(Value x) {
    if (below(2) == 0)
      return b_.call(Matmul{}, {x, weights({fixed(x.dim(-1)), channel_count()}, fixed(x.dim(-1)))});
    if (x.rank() < 2) return x;
    Ints axes = first_integers(x.rank());
    std::swap(axes.back(), axes.end()[-2]);
    const Value right = b_.call(Softmax{x.rank() - 1}, {like(x, x.rank() - 2)});
    return b_.call(Matmul{}, {x, b_.call(Transpose{axes}, {right})});
  }

  Value twin(Value x, int64_t axis) {
    const Dims zeros(x.rank(), 0);
    switch (below(5)) {
      case 0:
        return b_.call_dynamic(
            Tile{}, {x}, {with_entry(Dims(x.rank(), 1), axis, run_time_count(-1 + below(2)))});
      case 1:
        return b_.call_dynamic(Slice{{axis}}, {x},
                               {run_time_count(-1), b_.integers({99}),
                                below(2) == 0 ? run_time_count() : b_.integers({1})});
      case 2:
        return b_.call_dynamic(Pad{}, {x, weights({})},
                               {with_entry(zeros, axis, run_time_count(-1)), b_.integers(zeros)});
      case 3:
        return b_.call_dynamic(Concatenate{}, {x, like(x)}, {run_time_count(-1)});
      default:
        Dims shape = x.shape();
        shape.insert(shape.begin(), 1);
        return b_.call_dynamic(BroadcastTo{}, {x}, {with_entry(shape, 0, run_time_count())});
    }
  }

  Value control(Value x, int64_t axis) {
    if (depth_ == 2) return x;
    const auto same_rank = [&](Value start) {
      const Value next = grow_in_region(start);
      return next.rank() == start.rank() ? next : start;
    };
    if (below(2) == 0) {
      const Values results = b_.branch(
          condition_, [&] { return Values{same_rank(x), like(x)}; },
          [&] { return Values{same_rank(like(x)), x}; });
      values_.push_back(results[1]);
      return results[0];
    }
    const Value turns = b_.call(Reshape{}, {run_time_count(-1)});
    const auto more = [&](Value done) { return b_.call(Binary{Binary::less}, {done, turns}); };
    const std::mt19937_64 start = random_;
    const Value zero = b_.integer(0);
    return b_.loop(more(zero), {x, zero, x}, [&](const Values& carried) {
      random_ = start;
      const Value done = b_.call(Binary{Binary::add}, {carried[1], b_.integer(1)});
      const Value next =
          below(3) == 0 ? b_.call(Concatenate{axis}, {carried[0], x}) : same_rank(carried[0]);
      return Values{more(done), next, done, carried[below(2) * 2]};
    })[one_of({0, 0, 0, 2})];
  }

  std::mt19937_64 random_;
  bool network_;
  Builder b_;
  Values values_;
  Value condition_;
  Value counts_;
  int depth_ = 0;
};

}  // namespace

Function random_graph(uint64_t seed) { return RandomGraph(seed).build(); }

}  // namespace tirc::test
