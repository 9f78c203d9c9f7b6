// Paddle 1.x's ops on ragged rows. A tensor carries only the innermost level of its LoD.
#include <cmath>

#include "frontend_paddle/conversion.h"
#include "frontend_paddle/ops/families.h"
#include "frontend_paddle/ops/formula.h"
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

Expr convert_seqpool_concat(Call& op) {
  Exprs pieces;
  for (const Datum& piece : op.data("x")) {
    const Ragged batch = Ragged::of_lod(piece, "x");
    pieces.push_back(pooled(op, batch, piece.value));
  }
  return concatenate(pieces, op.integer("axis", 1));
}

Expr convert_embedding_seq_pool(Call& op) {
  op.choice("combiner", {"sum"});
  const Expr given = op.input(), table = op.input("w");
  const Expr ids = reshape(given, {given.dim(0), size_between(given, 1, given.rank())});
  const Expr is_padding = equal(ids, op.scalar("padding_idx", ids.dtype(), -1));
  const Expr rows =
      select(unsqueeze(is_padding, 2), 0, take_strictly(table, select(is_padding, 0, ids), 0));
  return combined(Ragged::of(op, "x"), reshape(rows, {ids.dim(0), ids.dim(1) * table.dim(1)}),
                  ScatterNd::add, 0);
}

Expr convert_sequence_softmax(Call& op) {
  const Ragged batch = Ragged::of(op, "x");
  const Expr x = reshape(op.input(), {batch.rows()});
  const Expr terms = exp(x - batch.spread(combined(batch, x, ScatterNd::maximum, -INFINITY)));
  return reshape(terms / batch.spread(combined(batch, terms, ScatterNd::add, 0)),
                 op.input().shape());
}

// Outside a sequence are zeros, or trained rows: those for before its start, then those for after.
Expr convert_sequence_conv(Call& op) {
  const Expr x = op.input();
  expect_rank(x, 2, "rows");
  if (const int64_t stride = op.integer("context_stride", 1); stride != 1)
    throw unsupported("context_stride={}", stride);
  const Ragged batch = Ragged::of(op, "x");
  const int64_t first = op.integer("context_start", 0), count = op.integer("context_length");
  const auto [rows, is_inside] = batch.context(first, count);
  Term outside = 0.0;
  if (op.flag("padding_trainable")) {
    const Expr reached = unsqueeze(batch.positions(), 1) + iota(x, count) + dim_value(x, first);
    const Expr beyond =
        select(reached < 0, reached, reached - unsqueeze(batch.spread(batch.lengths), 1));
    outside = take(op.input("padding_data"),
                   select(is_inside, 0, beyond + dim_value(x, max(-Dim(first), 0))), 0);
  }
  const Expr windows = select(unsqueeze(is_inside, 2), take(x, rows, 0), outside);
  return matmul(reshape(windows, {x.dim(0), count * x.dim(1)}), op.input("filter"));
}

Expr convert_seqconv_add_relu(Call& op) {
  return maximum(convert_sequence_conv(op) + flatten(op.input("bias")), 0);
}

// Rows with a LoD, or [sequences, steps, width] without one.
Ragged rows_or_steps(Call& op) {
  const Expr x = op.input();
  if (op.datum().lod) return Ragged::of(op, "x");
  expect_rank(x, 3, "an input without a LoD");
  return {iota(x, x.dim(0) + 1) * dim_value(x, x.dim(1)), x.dim(0) * x.dim(1)};
}

// Each column looks ahead, by a filter of its own.
Expr convert_row_conv(Call& op) {
  const Expr x = op.input(), filter = op.input("filter");
  const Ragged batch = rows_or_steps(op);
  const auto [rows, is_inside] = batch.context(0, filter.dim(0));
  const Expr ahead = take(reshape(x, {batch.rows(), x.dim(-1)}), rows, 0);
  return reshape(reduce(Reduce::sum, select(unsqueeze(is_inside, 2), ahead * filter, 0), {1}),
                 x.shape());
}

Expr convert_position_encoding(Call& op) {
  const Expr x = op.input();
  const Dim half = floor_div(x.dim(-1), 2);
  const Expr columns = cast(iota(x, half), DType::f64), last = dim_value(x, half - 1, DType::f64);
  const Expr periods = power(1e4, select(last > 0, columns / last, 1));
  const Expr positions = op.datum().lod ? Ragged::of(op, "x").positions() : iota(x, x.dim(-2));
  const Expr angles = unsqueeze(cast(positions, DType::f64), 1) / periods;
  const Expr waves = concatenate({unary(Unary::sin, angles), unary(Unary::cos, angles)}, 1);
  return x * op.real("alpha", 1) + cast(waves * op.real("beta", 1), x.dtype());
}

// Sequence i of the updates is added to row i of x.
Expr convert_sequence_scatter(Call& op) {
  const Expr x = op.input();
  expect_rank(x, 2, "a matrix");
  const Ragged batch = Ragged::of(op, "ids");
  const Expr columns = reshape(cast(op.input("ids"), DType::i64), {batch.rows()});
  return emit(ScatterNd{ScatterNd::add},
              {x, stack({batch.owners, without_wrapping(columns, x.dim(1))}, 1),
               reshape(op.input("updates"), {batch.rows()})});
}

// The first two columns count a feature's views and clicks.
Expr convert_cvm(Call& op) {
  const Expr x = op.input(), rest = slice(x, 1, 2, far_end);
  if (!op.flag("use_cvm", true)) return rest;
  const Expr views = log(slice(x, 1, 0, 1) + 1);
  return concatenate({views, log(slice(x, 1, 1, 2) + 1) - views, rest}, 1);
}

}  // namespace

Converters sequence_converters() {
  constexpr auto context =
      "context_length:contextLength context_start:contextStart context_stride:contextStride";
  static const std::string convolution = fmt::format(
      "X padding_data:PaddingData Filter padding_trainable:paddingTrainable {} -> Out", context);
  static const std::string fused_convolution = fmt::format("X Filter Bias {} -> Out", context);
  return {
      {"add_position_encoding", "add_position_encoding", "X -> Out", convert_position_encoding},
      {"cvm", "cvm", "X CVM -> Y", convert_cvm, "cvm"},
      {"", "fused_embedding_seq_pool", "x:Ids W -> Out", convert_embedding_seq_pool,
       "grad_inplace is_sparse"},
      {"fusion_seqconv_eltadd_relu", "fusion_seqconv_eltadd_relu", fused_convolution,
       convert_seqconv_add_relu},
      {"fusion_seqpool_concat", "fusion_seqpool_concat", "X -> Out", convert_seqpool_concat},
      {"lod_reset", "lod_reset", "X Y -> Out", convert_lod_reset, "target_lod append"},
      {"row_conv", "row_conv", "X Filter -> Out", convert_row_conv},
      {"sequence_conv", "sequence_conv", convolution, convert_sequence_conv, "padding_data"},
      {"sequence_expand", "sequence_expand", "X Y -> Out", convert_sequence_expand, "",
       "By the innermost level of the LoD."},
      {"sequence_pool", "sequence_pool", "X -> Out", convert_sequence_pool},
      {"", "sequence_scatter", "X Ids Updates -> Out", convert_sequence_scatter},
      {"sequence_softmax", "sequence_softmax", "X -> Out", convert_sequence_softmax},
  };
}

}  // namespace tirc::paddle
