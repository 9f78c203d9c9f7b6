// Random graphs of the ops that the passes rewrite, interpreted before and after the pipeline.
#include <algorithm>
#include <catch2/catch.hpp>
#include <random>

#include "ir/error.h"
#include "ir/ops/creation.h"
#include "ir/ops/gather.h"
#include "ir/ops/movement.h"
#include "ir/ops/pool.h"
#include "ir/ops/product.h"
#include "ir/ops/reduction.h"
#include "ir/ops/resize.h"
#include "ir/passes/pipeline.h"
#include "ir/passes/support.h"
#include "ir/text.h"
#include "ir/verify.h"
#include "tests/support/programs.h"

using namespace tirc;

namespace {

class RandomGraph {
 public:
  explicit RandomGraph(uint64_t seed) : random_(seed) {}

  Function build() {
    const auto size = [&](const char* name) { return below(2) ? Dim::symbol(name) : 1 + below(4); };
    values_ = {b_.param("x", {DType::f32, {size("n"), 2 + 2 * below(2), size("h"), size("w")}})};
    condition_ = b_.param("c", {DType::boolean, {}});
    for (int64_t steps = 4 + below(12); steps > 0; --steps) {
      try {
        const Value next = step(below(6) == 0 ? any() : values_.back());
        if (is_small(next)) values_.push_back(next);
      } catch (const Error&) {
        // The op does not fit that operand.
      }
    }
    return b_.finish({values_.back(), below(3) ? values_.back() : any()}, {{"y"}, {"z"}});
  }

 private:
  int64_t below(int64_t limit) { return static_cast<int64_t>(random_() % limit); }
  Value any() { return values_[below(std::ssize(values_))]; }
  Value weights(const Ints& shape) {
    return b_.constant(test::seeded_tensor(DType::f32, shape, random_()));
  }

  static bool is_small(Value value) {
    DimMap sizes{{Dim::symbol("n"), 3}, {Dim::symbol("h"), 3}, {Dim::symbol("w"), 3}};
    return value.rank() <= 6 &&
           substitute(value.type().element_count(), sizes).lower_bound() < 1000;
  }

  static int64_t fixed(Dim dim) {
    if (!dim.is_constant() || dim == 0) throw invalid("not a fixed size");
    return dim.value();
  }

  Value like(Value x) {
    Values alike = values_;
    std::erase_if(alike, [&](Value other) { return other.shape() != x.shape(); });
    return alike.empty() ? x : alike[below(std::ssize(alike))];
  }

  Value step(Value x) {
    const int64_t axis = below(2) && x.rank() > 1 ? 1 : below(x.rank());
    switch (below(8)) {
      case 0:
      case 1:
        return b_.call(Transpose{{0, 3, 1, 2}}, {image_op(b_.call(Transpose{{0, 2, 3, 1}}, {x}))});
      case 2:
      case 3:
        return arithmetic(x, axis);
      case 4:
        return reshape(x, axis);
      case 5:
        return movement(x, axis);
      case 6:
        return along_axis(x, axis);
      default:
        if (below(4) > 0) return shuffle(b_.call(Concatenate{axis}, {x, like(x)}), axis);
        return b_.branch(
            condition_, [&] { return Values{arithmetic(x, axis)}; },
            [&] { return Values{like(x)}; })[0];
    }
  }

  Value image_op(Value x) {
    const int64_t channels = fixed(x.dim(3));
    const int64_t groups = below(3) == 0 ? channels : 1;
    const int64_t window = below(2) ? 1 : 2 + below(2);
    const Ints strides(2, below(3) == 0 ? 2 : 1);
    const Dims padding(2, below(2) ? window / 2 : 0);
    const Dims doubled{2 * x.dim(1), 2 * x.dim(2)};
    switch (below(7)) {
      case 0:
        return b_.call(Pool2d{PoolKind(below(2)),
                              {window, window},
                              strides,
                              padding,
                              padding,
                              window > 1 && below(2) == 0,
                              below(2) == 0},
                       {x});
      case 1:
        return b_.call(Conv2dTranspose{{2, 2}, {1, 1}, padding, doubled, groups},
                       {x, weights({channels, 2, window, 2})});
      case 2:
        return b_.call(Resize{{1, 2}, doubled, Resize::Method(below(2))},
                       {x, b_.constant(Tensor::of_ints(DType::f32, {2}, Ints{2, 2}))});
      case 3:
        return b_.call(Reduce{Reduce::mean, {1, 2}}, {x});
      default:
        return b_.call(
            Conv2d{strides, {1, 1}, padding, padding, groups},
            {x, weights({groups > 1 ? channels : 4, channels / groups, window, window})});
    }
  }

  Value arithmetic(Value x, int64_t axis) {
    const Binary op{
        std::array{Binary::add, Binary::multiply, Binary::subtract, Binary::maximum}[below(4)]};
    Ints shape(x.rank() - axis, 1);
    shape[0] = x.dim(axis).is_constant() && below(3) ? x.dim(axis).value() : 1;
    const int64_t choice = below(8);
    const Value other = choice < 5    ? weights(choice == 0 ? Ints{} : shape)
                        : choice == 5 ? b_.call(Reduce{Reduce::mean, {axis}}, {like(x)})
                                      : b_.call(Unary{Unary::tanh}, {like(x)});
    return b_.call(op, below(4) ? Values{x, other} : Values{other, x});
  }

  Value reshape(Value x, int64_t axis) {
    Dims shape = x.shape();
    if (below(3) == 0 || shape.size() == 1) {
      shape.insert(shape.begin() + axis + below(2), 1);
    } else if (shape.size() < 4 && shape[axis].is_constant()) {
      shape[axis] = floor_div(shape[axis], 2);
      shape.insert(shape.begin() + axis + below(2), 2);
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

  Value movement(Value x, int64_t axis) {
    Dims amounts(x.rank(), 0);
    amounts[axis] = amounts[below(x.rank())] = 1;
    Dims shape = x.shape();
    Ints axes = first_integers(x.rank());
    switch (below(6)) {
      case 0:
        return b_.call(Pad{amounts, amounts, Pad::Mode(below(2))},
                       {x, b_.scalar(DType::f32, below(2))});
      case 1:
        for (Dim& amount : amounts) amount = amount + 1;
        return b_.call(Tile{amounts}, {x});
      case 2:
        std::replace(shape.begin(), shape.end(), Dim(1), Dim(2));
        return b_.call(BroadcastTo{shape}, {x});
      case 3:
        return b_.call(Slice{{axis}, {below(2)}, {2 + below(4)}, {1 + below(2)}}, {x});
      default:
        std::swap(axes[axis], axes[below(x.rank())]);
        return b_.call(Transpose{axes}, {x});
    }
  }

  Value along_axis(Value x, int64_t axis) {
    switch (below(6)) {
      case 0:
        return b_.call(Reduce{below(2) ? Reduce::mean : Reduce::max, {axis}}, {x});
      case 1:
        return b_.call(Softmax{axis}, {x});
      case 2:
        return b_.call(LayerNorm{0.1}, {x});
      case 3:
        return b_.call(Take{axis}, {x, b_.integers({-1, 0})});
      case 4:
        return b_.call(Concatenate{axis}, {like(x), x});
      default:
        return b_.call(Matmul{}, {x, weights({fixed(x.dim(-1)), 1 + below(4)})});
    }
  }

  std::mt19937_64 random_;
  Builder b_;
  Values values_;
  Value condition_;
};

}  // namespace

TEST_CASE("the pipeline keeps the meaning of random graphs") {
  const int seed = GENERATE(range(0, 1000));
  const Function input = RandomGraph(seed).build();
  CAPTURE(seed, test::outline(input));
  const Function output = run_passes(input, default_pipeline());
  CAPTURE(test::outline(output));
  verify(output);
  REQUIRE(print(parse(print(output))) == print(output));
  // A dozen layers of sums in another order; a misplaced element is off by 0.1 or more.
  const std::string found = test::difference(output, input, 1e-3);
  if (!found.starts_with("no input was accepted")) REQUIRE(found == "");
}
