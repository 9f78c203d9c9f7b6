// The best path through a linear-chain CRF.
#include "frontend_paddle/ops/families.h"
#include "frontend_paddle/ops/ragged.h"
#include "ir/ops/sequence.h"

namespace tirc::paddle {
namespace {

// The first two rows of the transitions score the first and the last tag. With labels, the result
// is whether each tag equals its label.
Datum convert_crf_decoding(Call& op) {
  const Expr x = op.input(), all = op.input("transition");
  const auto decode = [&](Expr emissions, Expr lengths) {
    return emit_many(Viterbi{}, {emissions, slice(all, 0, 2, far_end), element(all, 0, 0),
                                 element(all, 0, 1), lengths})[1];
  };
  const auto compared = [&](Expr path) {
    if (!op.has("label")) return path;
    return cast(equal(path, reshape(op.input("label"), path.shape())), DType::i64);
  };
  if (!op.has("length")) {
    const Ragged batch = Ragged::of(op, "x");
    const Expr path = batch.pack(decode(take(x, batch.slots(), 0), batch.lengths));
    return {compared(unsqueeze(path, 1)), batch.offsets};
  }
  const Expr lengths = flatten(cast(op.input("length"), DType::i64));
  const Expr path = decode(x, lengths);
  return select(iota(x, x.dim(1)) < unsqueeze(lengths, 1), compared(path), 0);
}

// The last row of the transitions scores the first tag, and the row before it the last tag.
void convert_viterbi_decode(Call& op) {
  const Expr x = op.input(), transitions = op.input("transition");
  expect_rank(x, 3, "potentials");
  const Expr lengths = flatten(cast(op.input("length"), DType::i64));
  const bool has_ends = op.flag("include_bos_eos_tag", true);
  const auto row = [&](int64_t from_end) {
    return has_ends ? element(transitions, 0, transitions.dim(0) - from_end)
                    : full(scalar_like(x, 0), {x.dim(2)});
  };
  const Exprs results = emit_many(Viterbi{}, {x, transitions, row(1), row(2), lengths});
  // Paddle scores the first step even of an empty sequence.
  const Expr first_step = flatten(reduce(Reduce::max, slice(x, 1, 0, 1) + row(1), {1, 2}));
  op.bind(0, select(with_rows(lengths, x.dim(0)) > 0, results[0], first_step));
  op.bind(1, slice(results[1], 1, 0, longest_of(lengths)));
}

}  // namespace

Converters tagging_converters() {
  return {
      {"crf_decoding", "crf_decoding", "x:Emission Transition Label Length -> ViterbiPath",
       convert_crf_decoding},
      {"viterbi_decode", "viterbi_decode", "x:Input Transition Length -> Scores Path",
       convert_viterbi_decode},
  };
}

}  // namespace tirc::paddle
