#include <algorithm>
#include <cmath>
#include <numbers>

#include "frontend_paddle/conversion.h"
#include "frontend_paddle/ops/families.h"
#include "frontend_paddle/ops/formula.h"
#include "ir/ops/internal/expect.h"
#include "ir/ops/numeric.h"
#include "ir/ops/scatter.h"
#include "ir/ops/search.h"

namespace tirc::paddle {
namespace {

// Paddle's seed 0 means "any": then each op takes its own, from its result's place in the program.
// An op that draws again names another `stream`.
Expr draw(Call& op, Random::Distribution distribution, Expr shape, DType dtype,
          int64_t stream = 0) {
  constexpr int64_t turns_per_stream = int64_t{1} << 26;
  constexpr int64_t turns_per_seed = int64_t{1} << 31;
  const int64_t given = op.integer("seed", 0) % turns_per_seed;
  const int64_t own = -1 - static_cast<int64_t>(op.operation().results.at(0).at(0));
  Expr seed =
      dim_value(shape, (given != 0 ? given : own) * turns_per_seed + stream * turns_per_stream);
  if (const Expr turn = op.conversion().read(op.conversion().turn_counter()).value)
    seed = seed + turn;
  return emit_dynamic(Random{distribution, {}, dtype}, {seed}, {shape});
}

// In float64, with x's shape.
Expr draw_like(Call& op, Random::Distribution distribution, Expr x, int64_t stream = 0) {
  return draw(op, distribution, shape_of(x), DType::f64, stream);
}

// An op with an operand fills it, or takes one size from it.
Expr asked_shape(Call& op) {
  if (!op.has("x")) return op.int_list("shape");
  if (!op.has("shape")) return shape_of(op.input());
  Dims shape = op.dims("shape");
  shape[op.axis("output_dim_idx", std::ssize(shape), 0)] =
      op.input().dim(op.axis("input_dim_idx", op.input().rank(), 0));
  return integers(op.input(), shape);
}

DType asked_dtype(Call& op, DType fallback = DType::f32) {
  return op.dtype().value_or(op.has("x") ? op.input().dtype() : fallback);
}

Expr draw_as_asked(Call& op, Random::Distribution distribution) {
  return draw(op, distribution, asked_shape(op),
              asked_dtype(op) == DType::f64 ? DType::f64 : DType::f32);
}

Expr convert_gaussian(Call& op) {
  const Expr x = draw_as_asked(op, Random::normal) * op.real("std", 1) + op.real("mean", 0);
  return cast(x, asked_dtype(op));
}

Expr convert_uniform(Call& op) {
  const Expr unit = draw_as_asked(op, Random::uniform);
  const Expr low = op.scalar("min", unit.dtype(), -1), high = op.scalar("max", unit.dtype(), 1);
  return cast(unit * (high - low) + low, asked_dtype(op));
}

Expr convert_randint(Call& op) {
  const Expr unit = draw(op, Random::uniform, asked_shape(op), DType::f64);
  const bool fills = op.has("x");
  const double low = op.real(fills ? "from" : "low", 0), high = op.real(fills ? "to" : "high");
  return cast(unary(Unary::floor, unit * (high - low)) + low, asked_dtype(op, DType::i64));
}

// Bisects for the point below which a uniform share of the allowed mass lies. The bounds are in
// standard deviations for Paddle 2, which has no attributes for them.
Expr convert_truncated_gaussian(Call& op) {
  constexpr int64_t halvings = 48;
  constexpr double farthest = 8;
  const double mean = op.real("mean", 0), deviation = op.real("std", 1);
  const auto bound = [&](Call::Name name, double fallback) {
    return std::clamp(op.has(name) ? (op.real(name) - mean) / deviation : fallback, -farthest,
                      farthest);
  };
  const double low = bound("a", -2), high = bound("b", 2), half_root = 1 / std::numbers::sqrt2;
  const double least = std::erf(low * half_root), most = std::erf(high * half_root);
  const Expr target =
      draw(op, Random::uniform, asked_shape(op), DType::f64) * (most - least) + least;
  const Exprs start{full(scalar_like(target, low), target.shape()),
                    scalar_like(target, high - low)};
  const Expr found = repeat(dim_value(target, halvings), start, [&](Expr, const Exprs& state) {
    const Expr half = state[1] * 0.5, middle = state[0] + half;
    return Exprs{select(unary(Unary::erf, middle * half_root) < target, middle, state[0]), half};
  })[0];
  return cast(found * deviation + mean, asked_dtype(op));
}

Expr convert_randperm(Call& op) {
  const Dim count = op.dim("n");
  const Expr keys =
      draw(op, Random::uniform, {op.builder(), op.builder().integers({count})}, DType::f64);
  return cast(emit_many(TopK{count}, {keys})[1], asked_dtype(op, DType::i64));
}

Expr convert_bernoulli(Call& op) {
  const Expr x = op.input();
  const Expr p = emit(Expect{Expect::probabilities}, {x, (x >= 0) & (x <= 1)});
  return cast(draw_like(op, Random::uniform, x) < cast(p, DType::f64), x.dtype());
}

Expr exponential_like(Call& op, Expr x) { return -log(1 - draw_like(op, Random::uniform, x)); }

Expr convert_exponential(Call& op) {
  return cast(exponential_like(op, op.input()) / op.real("lam", 1), op.input().dtype());
}

// A distribution of counts. `ratio` gives the chance of k + 1 over that of k.
struct Counts {
  Expr mean;
  Expr variance;
  Expr third_moment;
  Expr chance_of_zero;
  std::function<Expr(Expr k)> ratio;
};

// Adds up chances until they pass a uniform draw. For a large mean that takes too long, and a
// normal draw, corrected for the skew, is close.
Expr draw_counts(Call& op, const Counts& counts) {
  constexpr double largest_summed = 200;
  const Expr is_small = counts.mean <= largest_summed,
             unit = draw_like(op, Random::uniform, counts.mean);
  const Expr largest = maximum(reduce_all(Reduce::max, select(is_small, counts.mean, 0)), 0);
  const Expr turns = cast(largest + sqrt(largest) * 8 + 16, DType::i64);
  const Exprs start{zeros_like(unit, unit.shape()), counts.chance_of_zero, unit};
  const Expr summed = repeat(turns, start, [&](Expr k, const Exprs& state) {
    const Expr chance = state[1], left = state[2] - chance;
    return Exprs{state[0] + cast((left >= 0) & (chance > 0), DType::f64),
                 chance * counts.ratio(cast(k, DType::f64)), left};
  })[0];
  const Expr z = draw_like(op, Random::normal, unit, 1);
  const Expr near = counts.mean + z * sqrt(counts.variance) +
                    (z * z - 1) * counts.third_moment / (counts.variance * 6);
  return select(is_small, summed, unary(Unary::round_even, near));
}

Expr convert_poisson(Call& op) {
  const Expr rate = cast(op.input(), DType::f64);
  return cast(
      draw_counts(op, {rate, rate, rate, exp(-rate), [&](Expr k) { return rate / (k + 1); }}),
      op.input().dtype());
}

// Counts the rarer outcome.
Expr convert_binomial(Call& op) {
  const Exprs both =
      broadcast_together({cast(op.input("count"), DType::f64), cast(op.input("prob"), DType::f64)});
  const Expr n = unary(Unary::floor, both[0]), given = clamp(both[1], 0, 1),
             p = minimum(given, 1 - given);
  const Expr variance = n * p * (1 - p);
  const Expr rare = draw_counts(op, {n * p, variance, variance * (1 - p * 2), power(1 - p, n),
                                     [&](Expr k) { return (n - k) / (k + 1) * p / (1 - p); }});
  return cast(select(given > 0.5, n - minimum(rare, n), minimum(rare, n)), DType::i64);
}

// Marsaglia and Tsang's method, each try of which succeeds 19 times in 20 or more.
Expr gamma_like(Call& op, Expr x) {
  constexpr int64_t tries = 6;
  const Expr shape = cast(x, DType::f64), d = select(shape < 1, shape + 1, shape) - 1.0 / 3;
  Expr drawn = d;
  for (int64_t i = 0; i < tries; ++i) {
    const Expr z = draw_like(op, Random::normal, x, 2 * i + 1), root = z / sqrt(d * 9) + 1;
    const Expr v = root * root * root, unit = draw_like(op, Random::uniform, x, 2 * i + 2);
    drawn = select(log(unit) < z * z * 0.5 + d * (1 - v + log(v)), d * v, drawn);
  }
  return select(shape < 1, drawn * power(1 - draw_like(op, Random::uniform, x), 1 / shape), drawn);
}

Expr convert_dirichlet(Call& op) {
  const Expr shares = gamma_like(op, op.input());
  return cast(shares / reduce(Reduce::sum, shares, {shares.rank() - 1}), op.input().dtype());
}

Expr convert_gumbel_softmax(Call& op) {
  const Expr x = to_rank(op.input(), 1);
  const int64_t axis = op.axis("axis", x.rank(), -1);
  const Expr noisy =
      (x - cast(log(exponential_like(op, x)), x.dtype())) / op.real("temperature", 1);
  if (!op.flag("hard")) return reshape(emit(Softmax{axis}, {noisy}), op.input().shape());
  const Expr is_best = equal(emit(ArgReduce{ArgReduce::max, axis}, {noisy}),
                             along_axis(iota(x, x.dim(axis)), axis, x.rank()));
  return reshape(cast(is_best, x.dtype()), op.input().shape());
}

// One class for each row of probabilities.
Expr convert_sampling_id(Call& op) {
  const Expr x = op.input();
  expect_rank(x, 2, "probabilities");
  const double low = op.real("min", 0), high = op.real("max", 1);
  const Expr darts =
      draw(op, Random::uniform, integers(x, {x.dim(0), 1}), x.dtype()) * (high - low) + low;
  const Expr passed =
      reduce_away(Reduce::sum, cast(emit(Cumsum{1}, {x}) <= darts, DType::i64), {1});
  return minimum(passed, dim_value(x, x.dim(1) - 1));
}

// The classes of the labels in order, and then others at random, up to `num_samples`.
void convert_class_center_sample(Call& op) {
  if (const int64_t ranks = op.integer("nranks", 1); ranks != 1)
    throw unsupported("nranks={}", ranks);
  const Expr given = op.input(), classes = iota(given, op.dim("num_classes"));
  const Expr labels = take_strictly(classes, flatten(given), 0);
  const Expr is_used = emit(ScatterNd{ScatterNd::assign},
                            {zeros_like(classes, classes.shape()), unsqueeze(labels, 1),
                             full(scalar_like(classes, 1), labels.shape())});
  const Expr keys = select(is_used > 0, -1, draw_like(op, Random::uniform, classes));
  const Expr count =
      maximum(reduce_all(Reduce::sum, is_used), op.scalar("num_samples", DType::i64));
  op.bind(0, cast(take(emit(Cumsum{0, true}, {is_used}), labels, 0), given.dtype()));
  op.bind(1, cast(leading_rows(emit_many(TopK{classes.dim(0), 0, false}, {keys})[1], count),
                  given.dtype()));
}

void convert_rrelu(Call& op) {
  const Expr x = op.input();
  const double low = op.real("lower", 1.0 / 8), high = op.real("upper", 1.0 / 3);
  const Expr slope = op.flag("is_test")
                         ? scalar_like(x, (low + high) / 2)
                         : cast(draw_like(op, Random::uniform, x) * (high - low) + low, x.dtype());
  op.bind(0, select(x < 0, x * slope, x));
  op.bind(1, select(x < 0, slope, 1));
}

Expr convert_multinomial(Call& op) {
  const Expr weights = cast(op.input(), DType::f64);
  const int64_t last = normalize_axis(-1, weights.rank());
  const Dim count = op.dim("num_samples");
  const auto uniform = [&](const Dims& shape) {
    return draw(op, Random::uniform, integers(weights, shape), DType::f64);
  };
  // Without replacement, the winners of a race with exponential times.
  if (!op.flag("replacement"))
    return emit_many(TopK{count, last}, {weights / -log(uniform(weights.shape()))})[1];
  const Expr bounds = emit(Cumsum{last}, {weights});
  const Expr total = slice(bounds, last, -1, far_end);
  const Expr darts = uniform(joined(dims_between(weights.shape(), 0, last), {count})) * total;
  const Expr passed = cast(unsqueeze(bounds, last) <= unsqueeze(darts, -1), DType::i64);
  return squeeze(reduce(Reduce::sum, passed, {last + 1}), {last + 1});
}

Expr convert_dropout(Call& op) {
  const Expr x = op.input();
  const double p = op.real("p", 0.5);
  const bool upscales = op.choice("mode", {"downgrade_in_infer", "upscale_in_train"}) == 1;
  // With axes, one draw serves all positions on the others.
  const Ints axes = normalize_axes(op.ints("axis"), x.rank());
  Dims shape = x.shape();
  for (int64_t axis = 0; axis < x.rank(); ++axis)
    if (!axes.empty() && !contains(axes, axis)) shape[axis] = 1;
  if (p == 0) return x;
  if (op.flag("is_test")) return upscales ? x : x * (1 - p);
  const Expr kept = draw(op, Random::uniform, integers(x, shape), DType::f32) >= p;
  return select(kept, upscales ? x / (1 - p) : x, 0);
}

}  // namespace

Converters random_converters() {
  constexpr auto shaped = "shape:ShapeTensor|ShapeTensorList|shape min:min max:max -> Out";
  constexpr auto plain = "X -> Out";
  Converters converters{
      {"bernoulli", "bernoulli", plain, convert_bernoulli},
      {"binomial", "", "Count Prob -> Out", convert_binomial},
      {"class_center_sample", "class_center_sample",
       "x:Label -> RemappedLabel SampledLocalClassCenter", convert_class_center_sample, "fix_seed",
       "On one device."},
      {"dirichlet", "dirichlet", "x:Alpha -> Out", convert_dirichlet},
      {"dropout", "dropout dropout_nd",
       "X seed_tensor:Seed p:dropout_prob mode:dropout_implementation -> Out", convert_dropout,
       "seed_tensor seed fix_seed"},
      {"exponential", "exponential", "X lam:lambda -> Out", convert_exponential},
      {"gaussian", "gaussian_random", shaped, convert_gaussian},
      {"gaussian_inplace", "gaussian_inplace", "x -> out", convert_gaussian},
      {"gumbel_softmax", "gumbel_softmax", plain, convert_gumbel_softmax},
      {"multinomial", "multinomial", "X num_samples:num_samples -> Out", convert_multinomial},
      {"poisson", "poisson", plain, convert_poisson},
      {"randint", "randint", shaped, convert_randint},
      {"random", "", plain, convert_randint},
      {"randperm", "randperm", "-> Out", convert_randperm},
      {"rrelu", "rrelu", "X -> Out Noise", convert_rrelu},
      {"", "sampling_id", plain, convert_sampling_id},
      {"seed", "seed", "-> Out", [](Call& op) { return op.values("seed", DType::i32); },
       "deterministic rng_name"},
      {"standard_gamma", "", plain,
       [](Call& op) { return cast(gamma_like(op, op.input()), op.input().dtype()); }},
      {"truncated_gaussian_random", "truncated_gaussian_random", shaped,
       convert_truncated_gaussian},
      {"uniform", "uniform_random", shaped, convert_uniform, "diag_val"},
      {"uniform_inplace uniform_random_batch_size_like",
       "uniform_random_inplace uniform_random_batch_size_like", "x:X|Input -> Out", convert_uniform,
       "diag_val"},
  };
  for (Converter& converter : converters) converter.random = true;
  return converters;
}

}  // namespace tirc::paddle
