// Paddle 1.x's ops that move ragged rows about, without computing.
#include "frontend_paddle/ops/families.h"
#include "frontend_paddle/ops/formula.h"
#include "frontend_paddle/ops/ragged.h"
#include "ir/ops/internal/expect.h"

namespace tirc::paddle {
namespace {

Ragged with_lengths(Expr lengths) {
  const Expr offsets = offsets_of(lengths);
  return {offsets, as_dim(total_of(offsets))};
}

Expr fitting(Expr lengths, Expr fit) {
  return emit(Expect{Expect::fitting_lengths}, {lengths, fit});
}

// Runs of x's rows, one after another.
Datum runs_of(Expr x, Expr starts, Expr lengths) {
  const Ragged runs = with_lengths(lengths);
  return {take(x, runs.spread(starts) + runs.positions(), 0), runs.offsets};
}

// Sequence i of the result is sequence i of each operand in turn.
Datum convert_sequence_concat(Call& op) {
  const Exprs pieces = op.inputs();
  Exprs starts, lengths;
  Dim rows_before = 0;
  for (const Datum& piece : op.data("x")) {
    const Ragged batch = Ragged::of_lod(piece, "x");
    starts.push_back(batch.starts() + dim_value(piece.value, rows_before));
    lengths.push_back(batch.lengths);
    rows_before = rows_before + batch.rows();
  }
  const Datum all =
      runs_of(concatenate(pieces, 0), flatten(stack(starts, 1)), flatten(stack(lengths, 1)));
  return {all.value, offsets_of(reduce(Reduce::sum, stack(lengths, 1), {1}))};
}

Datum convert_sequence_slice(Call& op) {
  const Ragged batch = Ragged::of(op, "x");
  const auto list = [&](Call::Name name) {
    return reshape(cast(op.input(name), DType::i64), {batch.count()});
  };
  const Expr offset = list("offset"), length = list("length");
  const Expr fit = (offset >= 0) & (length >= 0) & (offset + length <= batch.lengths);
  return runs_of(op.input(), batch.starts() + offset, fitting(length, fit));
}

Expr convert_sequence_reverse(Call& op) {
  const Ragged batch = Ragged::of(op, "x");
  const Expr lasts = batch.spread(batch.starts() + batch.lengths - 1);
  return take(op.input(), lasts - batch.positions(), 0);
}

Datum convert_sequence_reshape(Call& op) {
  const Expr x = op.input();
  expect_rank(x, 2, "rows");
  const int64_t width = op.integer("new_dim");
  if (width < 1) throw invalid("new_dim is {}", width);
  const Expr elements = Ragged::of(op, "x").offsets * dim_value(x, x.dim(1));
  const Expr offsets = elements / dim_value(x, width);
  return {reshape(x, {floor_div(x.element_count(), width), width}),
          fitting(offsets, equal(offsets * dim_value(x, width), elements))};
}

Datum convert_sequence_expand_as(Call& op) {
  const Ragged batch = Ragged::of(op, "y");
  return {batch.spread(op.input()), batch.offsets};
}

void convert_sequence_pad(Call& op) {
  const Expr x = op.input(), filler = op.input("pad_value");
  const Ragged batch = Ragged::of(op, "x");
  const int64_t given = op.integer("padded_length", -1);
  const Dim steps = given < 0 ? longest_of(batch.lengths) : given;
  const Expr lengths = fitting(batch.lengths, batch.lengths <= dim_value(x, steps));
  const Dims row = dims_between(x.shape(), 1, x.rank());
  // Steps past a sequence's end read the filler, which follows the last row.
  const Expr spare =
      filler.element_count() == 1 ? full(reshape(filler, {}), row) : reshape(filler, row);
  const Expr sources =
      select(iota(x, steps) < unsqueeze(lengths, 1), unsqueeze(batch.starts(), 1) + iota(x, steps),
             dim_value(x, x.dim(0)));
  op.bind(0, take(concatenate({x, unsqueeze(spare, 0)}, 0), sources, 0));
  op.bind(1, lengths);
}

Datum convert_sequence_unpad(Call& op) {
  const Expr x = op.input(), given = reshape(cast(op.input("length"), DType::i64), {x.dim(0)});
  const Ragged batch =
      with_lengths(fitting(given, (given >= 0) & (given <= dim_value(x, x.dim(1)))));
  return {batch.pack(x.rank() == 2 ? unsqueeze(x, 2) : x), batch.offsets};
}

Datum convert_sequence_erase(Call& op) {
  const Expr x = op.input();
  const Expr differs = not_equal(reshape(x, {x.dim(0), 1}), op.values("tokens", x.dtype()));
  return Ragged::of(op, "x").filter(reshape(x, {x.dim(0), 1}),
                                    reduce_away(Reduce::min, differs, {1}));
}

Expr convert_sequence_enumerate(Call& op) {
  const Expr x = op.input();
  const auto [rows, is_inside] = Ragged::of(op, "x").context(0, op.integer("win_size"));
  return select(is_inside, take(reshape(x, {x.dim(0)}), rows, 0),
                op.scalar("pad_value", x.dtype(), 0));
}

}  // namespace

Converters sequence_layout_converters() {
  constexpr auto plain = "X -> Out";
  return {
      {"", "sequence_concat", plain, convert_sequence_concat},
      {"", "sequence_enumerate", plain, convert_sequence_enumerate},
      {"", "sequence_erase", plain, convert_sequence_erase},
      {"", "sequence_expand_as", "X Y -> Out", convert_sequence_expand_as},
      {"", "sequence_pad", "X pad_value:PadValue -> Out Length", convert_sequence_pad},
      {"", "sequence_reshape", plain, convert_sequence_reshape},
      {"", "sequence_reverse", "X -> Y", convert_sequence_reverse},
      {"", "sequence_slice", "X Offset Length -> Out", convert_sequence_slice},
      {"", "sequence_unpad", "X Length -> Out", convert_sequence_unpad},
  };
}

}  // namespace tirc::paddle
