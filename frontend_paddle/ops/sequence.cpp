// Paddle 1.x's ops on ragged rows. A tensor carries only the innermost level of its LoD.
#include <cmath>

#include "frontend_paddle/conversion.h"
#include "frontend_paddle/ops/families.h"
#include "frontend_paddle/ops/ragged.h"
#include "ir/ops/scatter.h"

namespace tirc::paddle {
namespace {

Datum convert_lod_reset(Call& op) {
  const Expr x = op.input();
  if (op.has("y") && op.datum("y").lod) return {x, op.datum("y").lod};
  return {x, op.values(op.has("y") ? "y" : "target_lod", DType::i64)};
}

// Combines the rows of each sequence, in order, starting from `initial`.
Expr combined(const Ragged& batch, Expr x, ScatterNd::Combine combine, double initial) {
  const Dims shape = joined({batch.count()}, dims_between(x.shape(), 1, x.rank()));
  return emit(ScatterNd{combine},
              {full(scalar_like(x, initial), shape), unsqueeze(batch.owners, 1), x});
}

Expr pooled(Call& op, const Ragged& batch, Expr x) {
  enum Kind { average, sum, root, max, first, last };
  const size_t kind = op.choice("pooltype", {"AVERAGE", "SUM", "SQRT", "MAX", "FIRST", "LAST"});
  if (kind == max) return combined(batch, x, ScatterNd::maximum, -INFINITY);
  if (kind == first || kind == last) {
    // An empty sequence may point at a row past either end.
    const Dims none(x.rank(), 0), spare = joined({1}, Dims(x.rank() - 1, 0));
    const Expr rows = kind == first ? batch.starts() : batch.starts() + batch.lengths - 1;
    return take(pad(x, none, spare), rows, 0);
  }
  const Expr sums = combined(batch, x, ScatterNd::add, 0);
  const Expr lengths = along_axis(cast(batch.lengths, x.dtype()), 0, x.rank());
  return kind == sum ? sums : sums / (kind == root ? sqrt(lengths) : lengths);
}

Expr convert_sequence_pool(Call& op) {
  const Expr x = op.input();
  const Ragged batch = Ragged::of(op, "x");
  return select(along_axis(batch.lengths, 0, x.rank()) > 0, pooled(op, batch, x),
                op.real("pad_value", 0));
}

// Row or sequence i of x is repeated as often as y's sequence i is long.
Datum convert_sequence_expand(Call& op) {
  const Expr x = op.input();
  const Ragged repeats = Ragged::of(op, "y");
  const int64_t level = op.integer("ref_level", -1);
  const int64_t levels = op.conversion().program().variables[op.variables("y").at(0)].lod_level;
  if (level != -1 && level != std::max<int64_t>(levels, 1) - 1)
    throw unsupported("ref_level={} is an outer level of the LoD", level);
  if (!op.datum().lod) return repeats.spread(x);
  const Ragged pieces = Ragged::of(op, "x");
  const Expr offsets = offsets_of(repeats.spread(pieces.lengths));
  const Ragged result(offsets, as_dim(total_of(offsets)));
  return {take(x, result.spread(repeats.spread(pieces.starts())) + result.positions(), 0), offsets};
}

}  // namespace

Converters sequence_converters() {
  return {
      {"", "lod_reset", "X Y -> Out", convert_lod_reset, "target_lod append"},
      {"sequence_expand", "sequence_expand", "X Y -> Out", convert_sequence_expand, "",
       "By the innermost level of the LoD."},
      {"sequence_pool", "sequence_pool", "X -> Out", convert_sequence_pool},
  };
}

}  // namespace tirc::paddle
