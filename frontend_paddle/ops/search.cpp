#include "frontend_paddle/ops/search.h"

#include "frontend_paddle/ops/families.h"
#include "ir/ops/internal/search_sorted.h"
#include "ir/ops/search.h"

namespace tirc::paddle {
namespace {

Converter arg_reduction(std::string_view json, std::string_view legacy, ArgReduce::Kind kind) {
  const auto convert = [kind](Call& op) {
    const Expr given = op.input();
    const bool whole = op.flag("flatten") || given.rank() == 0;
    const Expr x = whole ? flatten(given) : given;
    const int64_t asked = op.integer("axis", 0), axis = whole ? 0 : normalize_axis(asked, x.rank());
    const Expr found = cast(emit(ArgReduce{kind, axis}, {x}), op.dtype().value_or(DType::i64));
    if (!op.flag("keepdims")) return squeeze(found, {axis});
    return whole ? reshape(found, Dims(given.rank(), 1)) : found;
  };
  return {json, legacy, "X axis:axis -> Out", convert, "", "The axis is constant."};
}

// Binds the values and the positions. A scalar counts as a vector.
void bind_sorted(Call& op, std::optional<Dim> k, bool descending) {
  const Expr given = op.input(), x = to_rank(given, 1);
  const int64_t axis = op.axis("axis", x.rank(), -1);
  const Exprs results = emit_many(TopK{k.value_or(x.dim(axis)), axis, descending}, {x});
  for (size_t i = 0; i < results.size(); ++i)
    op.bind(i, given.rank() == 0 ? reshape(results[i], {}) : results[i]);
}

void convert_kthvalue(Call& op) {
  const Expr x = op.input();
  const int64_t axis = op.axis("axis", x.rank(), -1), k = op.integer("k", 1);
  const Exprs smallest = emit_many(TopK{k, axis, false}, {x});
  for (size_t i = 0; i < smallest.size(); ++i) {
    const Expr last = slice(smallest[i], axis, k - 1, k);
    op.bind(i, op.flag("keepdim") ? last : squeeze(last, {axis}));
  }
}

// Paddle puts a value that is not finite last, even minus infinity.
Expr convert_searchsorted(Call& op) {
  const Expr bounds = op.input(), values = op.input("values");
  const DType dtype = std::max(bounds.dtype(), values.dtype());
  const int64_t last = normalize_axis(-1, bounds.rank());
  const auto as_rows = [&](Expr x) {
    return reshape(cast(x, dtype), {size_between(x, 0, last), size_between(x, last, x.rank())});
  };
  Expr places = emit(SearchSorted{op.flag("right")}, {as_rows(bounds), as_rows(values)});
  places = reshape(places, values.shape());
  if (is_float(values.dtype()))
    places = select(equal(values - values, 0), places, dim_value(places, bounds.dim(last)));
  return cast(places, op.flag("out_int32") ? DType::i32 : DType::i64);
}

Expr convert_masked_select(Call& op) {
  const Exprs both = broadcast_together({op.input(), op.input("mask")});
  return take(flatten(both[0]), flatten(nonzero(flatten(both[1]))), 0);
}

void convert_unique(Call& op) {
  const Ints axes = op.ints("axis");
  const Expr x = axes.empty() ? flatten(op.input()) : op.input();
  const int64_t axis = axes.empty() ? 0 : normalize_axis(axes[0], x.rank());
  const Expr moved = move_axis(x, axis, 0);
  const Expr rows = reshape(moved, {moved.dim(0), size_between(moved, 1, moved.rank())});
  const Exprs groups = emit_many(Unique{op.flag("is_sorted", !op.is_legacy())}, {rows});
  const Expr firsts = leading_rows(groups[0], groups[3]);
  const Expr sizes = reshape(slice(groups[2], 0, 0, firsts.dim(0)), firsts.shape());
  const DType dtype = op.dtype().value_or(DType::i64);
  op.bind(0, take(x, firsts, axis));
  op.bind(1, cast(firsts, dtype));
  op.bind(2, cast(groups[1], dtype));
  op.bind(3, cast(sizes, dtype));
}

}  // namespace

Expr nonzero(Expr x) {
  const Exprs found = emit_many(Nonzero{}, {cast(x, DType::boolean)});
  return leading_rows(found[0], found[1]);
}

Converters search_converters() {
  constexpr auto ties = "Ties keep their order.";
  return {
      arg_reduction("argmax", "arg_max", ArgReduce::max),
      arg_reduction("argmin", "arg_min", ArgReduce::min),
      {"argsort", "argsort", "X -> Out Indices",
       [](Call& op) { bind_sorted(op, std::nullopt, op.flag("descending")); }, "stable", ties},
      {"kthvalue", "kthvalue", "X -> Out Indices", convert_kthvalue, "", ties},
      {"masked_select", "masked_select", "X Mask -> Y", convert_masked_select},
      {"nonzero", "where_index", "x:Condition -> Out",
       [](Call& op) { return nonzero(op.input()); }},
      {"searchsorted", "searchsorted", "x:SortedSequence Values -> Out", convert_searchsorted},
      {"topk", "top_k_v2 top_k", "X k:K|k -> Out Indices",
       [](Call& op) { bind_sorted(op, op.dim("k"), op.flag("largest", true)); }, "sorted", ties},
      {"unique", "unique", "X -> Out Indices Index Counts", convert_unique,
       "return_index return_inverse return_counts"},
      {"", "unique_with_counts", "X -> Out Indices Index Count", convert_unique},
  };
}

}  // namespace tirc::paddle
