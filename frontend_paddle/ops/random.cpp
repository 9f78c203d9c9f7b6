#include "frontend_paddle/conversion.h"
#include "frontend_paddle/ops/families.h"
#include "ir/ops/numeric.h"
#include "ir/ops/search.h"

namespace tirc::paddle {
namespace {

// Paddle's seed 0 means "any": then each op takes its own, from its result's place in the program.
Expr draw(Call& op, Random::Distribution distribution, Expr shape, DType dtype) {
  constexpr int64_t turns_per_seed = int64_t{1} << 31;
  const int64_t given = op.integer("seed", 0) % turns_per_seed;
  const int64_t own = -1 - static_cast<int64_t>(op.operation().results.at(0).at(0));
  Expr seed = dim_value(shape, (given != 0 ? given : own) * turns_per_seed);
  if (const Expr turn = op.conversion().read(op.conversion().turn_counter()).value)
    seed = seed + turn;
  return emit_dynamic(Random{distribution, {}, dtype}, {seed}, {shape});
}

Expr draw_as_asked(Call& op, Random::Distribution distribution) {
  return draw(op, distribution, op.int_list("shape"),
              op.dtype() == DType::f64 ? DType::f64 : DType::f32);
}

Expr convert_gaussian(Call& op) {
  const Expr x = draw_as_asked(op, Random::normal) * op.real("std", 1) + op.real("mean", 0);
  return cast(x, op.dtype().value_or(DType::f32));
}

Expr convert_uniform(Call& op) {
  const Expr unit = draw_as_asked(op, Random::uniform);
  const Expr low = op.scalar("min", unit.dtype(), -1), high = op.scalar("max", unit.dtype(), 1);
  return cast(unit * (high - low) + low, op.dtype().value_or(DType::f32));
}

Expr convert_randint(Call& op) {
  const Expr unit = draw(op, Random::uniform, op.int_list("shape"), DType::f64);
  const double low = op.real("low", 0), high = op.real("high");
  return cast(unary(Unary::floor, unit * (high - low)) + low, op.dtype().value_or(DType::i64));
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
  if (p == 0) return x;
  if (op.flag("is_test")) return upscales ? x : x * (1 - p);
  const Expr kept = draw(op, Random::uniform, shape_of(x), DType::f32) >= p;
  return select(kept, upscales ? x / (1 - p) : x, 0);
}

}  // namespace

Converters random_converters() {
  constexpr auto repeats = "The values are not Paddle's, and every run draws the same.";
  constexpr auto shaped = "shape:ShapeTensor|ShapeTensorList|shape min:min max:max -> Out";
  return {
      {"dropout", "dropout", "X seed_tensor:Seed p:dropout_prob mode:dropout_implementation -> Out",
       convert_dropout, "seed_tensor seed fix_seed", "In training mode, every run drops the same.",
       true},
      {"gaussian", "gaussian_random", shaped, convert_gaussian, "", repeats, true},
      {"multinomial", "multinomial", "X num_samples:num_samples -> Out", convert_multinomial, "",
       repeats, true},
      {"randint", "randint", shaped, convert_randint, "", repeats, true},
      {"uniform", "uniform_random", shaped, convert_uniform, "diag_val", repeats, true},
  };
}

}  // namespace tirc::paddle
