#include <algorithm>
#include <cmath>

#include "frontend_paddle/ops/families.h"
#include "frontend_paddle/ops/search.h"
#include "ir/ops/gather.h"
#include "ir/ops/internal/expect.h"
#include "ir/ops/internal/scan.h"
#include "ir/ops/internal/tally.h"
#include "ir/ops/numeric.h"
#include "ir/ops/search.h"

namespace tirc::paddle {
namespace {

// x as sorted rows, one for each position on the axes that stay.
struct SortedRows {
  SortedRows(Expr x, const Ints& axes, bool keepdim) {
    Ints order = axis_range(0, x.rank());
    Dim length = 1, count = 1;
    for (const int64_t axis : order) {
      Dim& total = contains(axes, axis) ? length : count;
      total = total * x.dim(axis);
      if (!contains(axes, axis) || keepdim) shape.push_back(contains(axes, axis) ? 1 : x.dim(axis));
    }
    std::ranges::stable_partition(order, [&](int64_t axis) { return !contains(axes, axis); });
    rows = reshape(transpose(x, order), {count, length});
    const Exprs sorted = emit_many(TopK{length, 1, false}, {rows});
    values = sorted[0];
    positions = sorted[1];
  }

  // `places` is [rows, 1].
  Expr pick(Expr from, Expr places) const {
    return reshape(emit(TakeAlongAxis{1}, {from, places}), shape);
  }

  Dims shape;  // Of a result.
  Expr rows;
  Expr values;
  Expr positions;
};

// NaNs sort last. With one, a median is the first of them; with nothing else, its position is -1.
void median(Call& op, bool skips_nan) {
  const Expr x = op.input();
  const bool is_all = op.ints("axis").empty() || x.rank() == 0;
  const Ints axes = is_all ? axis_range(0, x.rank()) : normalize_axes(op.ints("axis"), x.rank());
  const SortedRows sorted(x, axes, op.flag("keepdim", true));
  const Expr numbers = reduce(Reduce::sum, cast(equal(sorted.rows, sorted.rows), DType::i64), {1});
  const auto middle = [&](Expr count) {
    const Expr place = maximum(count, 0) / 2;
    return skips_nan ? place : select(numbers < dim_value(x, sorted.rows.dim(1)), numbers, place);
  };
  const auto position = [&](Expr place) {
    const Expr found = sorted.pick(sorted.positions, place);
    return skips_nan ? select(equal(reshape(numbers, sorted.shape), 0), -1, found) : found;
  };
  const Expr low = middle(numbers - 1), high = middle(numbers),
             lower = sorted.pick(sorted.values, low);
  if (op.choice("mode", {"avg", "min"}) == 1) {
    op.bind(0, lower);
    return op.bind(1, position(low));
  }
  const Expr mean = (lower + sorted.pick(sorted.values, high)) / 2;
  op.bind(0, select(reshape(equal(low, high), sorted.shape), lower, mean));
  op.bind(1, stack({position(low), position(high)}, lower.rank()));
}

// Whether each element along the axis differs from the one before it. The first does.
Expr starts_a_run(Expr x, int64_t axis) {
  const Expr steps = iota(x, x.dim(axis));
  return not_equal(x, take(x, maximum(steps - 1, 0), axis)) |
         along_axis(equal(steps, 0), axis, x.rank());
}

// The least of the commonest values, and its last position.
void convert_mode(Call& op) {
  const Expr x = op.input();
  const int64_t axis = op.axis("axis", std::max<int64_t>(x.rank(), 1), -1);
  const SortedRows sorted(x, {axis}, op.flag("keepdim"));
  const Expr steps = iota(x, sorted.rows.dim(1));
  const Expr starts = emit(Scan{Scan::max, 1}, {select(starts_a_run(sorted.values, 1), steps, 0)});
  const Expr place = emit(ArgReduce{ArgReduce::max, 1}, {steps - starts});
  op.bind(0, sorted.pick(sorted.values, place));
  op.bind(1, sorted.pick(sorted.positions, place));
}

void convert_unique_consecutive(Call& op) {
  const Ints axes = op.ints("axis");
  const Expr x = axes.empty() ? flatten(op.input()) : op.input();
  const int64_t axis = axes.empty() ? 0 : normalize_axis(axes[0], x.rank());
  Ints others = axis_range(0, x.rank());
  std::erase(others, axis);
  const Expr is_first = flatten(reduce(Reduce::max, starts_a_run(x, axis), others));
  const Expr firsts = flatten(nonzero(is_first));
  const Expr ends =
      slice(pad(firsts, {0}, {1}, dim_value(x, x.dim(axis))), 0, 1, firsts.dim(0) + 1);
  const DType dtype = op.dtype() == DType::i32 ? DType::i32 : DType::i64;
  op.bind(0, take(x, firsts, axis));
  op.bind(1, emit(Cumsum{}, {cast(is_first, dtype)}) - 1);
  op.bind(2, cast(ends - firsts, dtype));
}

// Paddle sums every kind of weight but float32 in float64.
Expr convert_bincount(Call& op) {
  const Expr x = flatten(op.input());
  const Expr highest = maximum(cast(reduce(Reduce::max, x, {0}), DType::i64), -1);
  const Expr size = maximum(highest + 1, op.scalar("minlength", DType::i64, 0));
  const Tally tally{op.builder().read_dims(size).at(0)};
  if (!op.has("weights")) return emit(tally, {x});
  const Expr weights = flatten(op.input("weights"));
  return emit(tally, {x, weights.dtype() == DType::f32 ? weights : cast(weights, DType::f64)});
}

// Equal bounds stand for the data's own, and those are moved apart if they are equal too.
std::pair<Expr, Expr> histogram_range(Call& op, Expr x) {
  const auto bound = [&](Call::Name name) {
    return cast(op.scalar(name, DType::f64, 0), x.dtype());
  };
  const double least = op.real("min", 0), most = op.real("max", 0);
  if (is_float(x.dtype()) ? least != most : std::trunc(least) != std::trunc(most))
    return {bound("min"), bound("max")};
  const Expr low = reduce(Reduce::min, x, {0}), high = reduce(Reduce::max, x, {0});
  const Expr margin = cast(equal(low, high), x.dtype());
  return {low - margin, high + margin};
}

// A value outside the range goes to one more bin, which is dropped.
Expr convert_histogram(Call& op) {
  const Expr given = flatten(op.input());
  const Expr x = is_float(given.dtype()) ? given : cast(given, DType::i64);
  const int64_t bins = op.integer("bins", 100);
  if (bins < 1 || bins >= Dim::max_size) throw invalid("it has {} bins", bins);
  const auto [low, high] = histogram_range(op, x);
  const Expr width = high - low, count = dim_value(x, bins, DType::i32);
  const Expr is_sound = (width > 0) & equal(width - width, 0);
  const Expr span =
      emit(Expect{Expect::finite_range}, {width, is_sound | equal(dim_value(x, x.dim(0)), 0)});
  const Expr bin = minimum(cast((x - low) * cast(count, x.dtype()) / span, DType::i32), count - 1);
  Exprs operands{select((x >= low) & (x <= high), bin, count)};
  if (op.has("weight")) operands.push_back(cast(flatten(op.input("weight")), DType::f32));
  const Expr sums = slice(emit(Tally{bins + 1}, operands), 0, 0, bins);
  if (!op.flag("density")) return sums;
  const Expr real = cast(sums, DType::f32);
  return real * (cast(count, DType::f32) / cast(span, DType::f32) / reduce(Reduce::sum, real, {0}));
}

Expr convert_renorm(Call& op) {
  const Expr x = op.input();
  const double p = op.real("p"), most = op.real("max_norm");
  Ints others = axis_range(0, x.rank());
  std::erase(others, op.axis("axis", x.rank()));
  const Expr powers = p == 1 ? abs(x) : p == 2 ? x * x : binary(Binary::power, abs(x), p);
  const Expr norm = binary(Binary::power, reduce(Reduce::sum, powers, others), 1 / p);
  return x * select(norm > most, most / norm, 1);
}

}  // namespace

Converters statistics_converters() {
  constexpr auto ties = "Of equal values, the position may differ from Paddle's.";
  return {
      {"bincount", "bincount", "X Weights minlength:minlength -> Out", convert_bincount},
      {"histogram", "histogram", "X Weight -> Out", convert_histogram},
      {"median", "", "X -> Out Index", [](Call& op) { median(op, false); }, "", ties},
      {"mode", "mode", "X -> Out Indices", convert_mode, "", ties},
      {"nanmedian", "nanmedian", "X -> Out MedianIndex", [](Call& op) { median(op, true); }, "",
       ties},
      {"renorm", "renorm", "X -> Out", convert_renorm},
      {"unique_consecutive", "unique_consecutive", "X -> Out Index Counts",
       convert_unique_consecutive, "return_inverse return_counts"},
  };
}

}  // namespace tirc::paddle
