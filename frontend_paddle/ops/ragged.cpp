#include "frontend_paddle/ops/ragged.h"

#include "frontend_paddle/ops/search.h"
#include "ir/ops/gather.h"
#include "ir/ops/numeric.h"
#include "ir/ops/sequence.h"

namespace tirc::paddle {

Ragged::Ragged(Expr offsets, Dim rows) : offsets(offsets) {
  const Exprs results = emit_many(Segments{rows}, {offsets});
  owners = results[0];
  lengths = results[1];
}

Ragged Ragged::of(Call& op, Call::Name name, Call::Name counts) {
  const Dim rows = op.input(name).dim(0);
  if (!counts.empty() && op.has(counts)) return {offsets_of(op.input(counts)), rows};
  return of_lod(op.datum(name), name);
}

Ragged Ragged::of_lod(const Datum& datum, Call::Name name) {
  if (!datum.lod) throw unsupported("no LoD reaches '{}'", name);
  return {datum.lod, datum.value.dim(0)};
}

Expr Ragged::starts() const { return with_rows(slice(offsets, 0, 0, -1), count()); }

Expr Ragged::positions() const { return iota(offsets, rows()) - take(offsets, owners, 0); }

Expr Ragged::slots() const {
  const Expr steps = iota(offsets, longest_of(lengths));
  return minimum(unsqueeze(starts(), 1) + steps, dim_value(offsets, rows() - 1));
}

Expr Ragged::pack(Expr padded) const {
  return emit(GatherNd{}, {padded, stack({owners, positions()}, 1)});
}

Expr Ragged::spread(Expr x) const { return take(with_rows(x, count()), owners, 0); }

Datum Ragged::filter(Expr x, Expr is_kept) const {
  return {take(x, flatten(nonzero(is_kept)), 0), take(offsets_of(is_kept), offsets, 0)};
}

Ragged::Context Ragged::context(int64_t first, Dim count) const {
  const Expr steps = iota(offsets, count) + dim_value(offsets, first);
  const Expr reached = unsqueeze(positions(), 1) + steps;
  const Expr is_inside = (reached >= 0) & (reached < unsqueeze(spread(lengths), 1));
  return {unsqueeze(iota(offsets, rows()), 1) + select(is_inside, steps, 0), is_inside};
}

Expr offsets_of(Expr lengths) {
  return pad(emit(Cumsum{}, {flatten(cast(lengths, DType::i64))}), {1}, {0});
}

Expr lengths_of(Expr offsets) {
  const Dim count = offsets.dim(0) - 1;
  return with_rows(slice(offsets, 0, 1, far_end), count) -
         with_rows(slice(offsets, 0, 0, -1), count);
}

Expr total_of(Expr offsets) { return take(offsets, dim_value(offsets, -1), 0); }

Dim as_dim(Expr integer) { return integer.builder().read_dims(reshape(integer, {1})).at(0); }

Dim longest_of(Expr lengths) { return as_dim(maximum(reduce(Reduce::max, lengths, {0}), 0)); }

Expr with_rows(Expr x, Dim rows) {
  return reshape(x, joined({rows}, dims_between(x.shape(), 1, x.rank())));
}

}  // namespace tirc::paddle
