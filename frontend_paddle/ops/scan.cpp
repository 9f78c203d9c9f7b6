#include "ir/ops/internal/scan.h"

#include <limits>

#include "frontend_paddle/ops/families.h"

namespace tirc::paddle {
namespace {

// `neutral` is what an exclusive scan starts with.
Expr scan(Call& op, Scan::Kind kind, Expr given, Call::Name axis_name, double neutral) {
  Expr x = to_rank(given, 1);
  const int64_t axis = op.axis(axis_name, x.rank(), -1);
  const auto oriented = [&](Expr e) {
    return op.flag("reverse") ? slice(e, axis, -1, -far_end, -1) : e;
  };
  x = emit(Scan{kind, axis}, {oriented(x)});
  if (op.flag("exclusive")) {
    Dims before(x.rank(), 0);
    before[axis] = 1;
    x = slice(pad(x, before, Dims(x.rank(), 0), neutral), axis, 0, x.dim(axis));
  }
  return reshape(oriented(x), given.shape());
}

Expr convert_logcumsumexp(Call& op) {
  const Expr x = op.flag("flatten") ? flatten(op.input()) : op.input();
  const double lowest = x.dtype() == DType::f32 ? std::numeric_limits<float>::lowest()
                                                : std::numeric_limits<double>::lowest();
  return scan(op, Scan::log_sum_exp, x, "axis", lowest);
}

Converter running_extreme(std::string_view name, Scan::Kind kind) {
  const auto convert = [kind](Call& op) {
    const Expr given = op.input(), x = to_rank(given, 1);
    const Exprs results = emit_many(Scan{kind, op.axis("axis", x.rank(), -1)}, {x});
    op.bind(0, reshape(results[0], given.shape()));
    op.bind(1, cast(reshape(results[1], given.shape()), op.dtype().value_or(DType::i64)));
  };
  return {name, name, "x -> out indices", convert};
}

}  // namespace

Converters scan_converters() {
  return {
      running_extreme("cummax", Scan::max),
      running_extreme("cummin", Scan::min),
      {"cumprod", "cumprod", "X -> Out",
       [](Call& op) { return scan(op, Scan::product, op.input(), "dim", 1); }},
      {"logcumsumexp", "logcumsumexp", "X -> Out", convert_logcumsumexp},
  };
}

}  // namespace tirc::paddle
