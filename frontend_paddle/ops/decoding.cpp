// Ops that decode, align and compare sequences of tokens.
#include "ir/ops/internal/decoding.h"

#include "frontend_paddle/ops/families.h"
#include "frontend_paddle/ops/formula.h"
#include "frontend_paddle/ops/ragged.h"
#include "ir/ops/gather.h"
#include "ir/ops/internal/expect.h"
#include "ir/ops/numeric.h"
#include "ir/ops/scatter.h"

namespace tirc::paddle {
namespace {

// The logarithm of the probability 0. It is finite, so that differences are.
constexpr double impossible = -1e30;

Expr checked_lengths(Expr given, Dim count, Dim least, Dim most) {
  const Expr lengths = reshape(cast(given, DType::i64), {count});
  const Expr fit = (lengths >= dim_value(lengths, least)) & (lengths <= dim_value(lengths, most));
  return emit(Expect{Expect::fitting_lengths}, {lengths, fit});
}

struct Padded {
  Expr rows;     // [sequences, longest, ...]
  Expr lengths;  // i64[sequences]
};

// Tokens that come padded beside their lengths, or ragged.
Padded read_tokens(Call& op, Call::Name name, Call::Name lengths) {
  const Expr tokens = cast(op.input(name), DType::i64);
  if (op.has(lengths)) {
    expect_rank(tokens, 2, "padded sequences");
    return {tokens, checked_lengths(op.input(lengths), tokens.dim(0), 0, tokens.dim(1))};
  }
  const Ragged batch = Ragged::of(op, name);
  return {take(reshape(tokens, {batch.rows()}), batch.slots(), 0), batch.lengths};
}

// x[:, i - count] for each i.
Expr delayed(Expr x, int64_t count, double first) {
  return reshape(slice(pad(x, {0, count}, {0, 0}, first), 1, 0, x.dim(1)), x.shape());
}

Expr log_sum_exp(const Exprs& terms) {
  Expr top = terms[0], sum;
  for (size_t i = 1; i < terms.size(); ++i) top = maximum(top, terms[i]);
  for (const Expr& term : terms) sum = sum ? sum + exp(term - top) : exp(term - top);
  return top + log(sum);
}

Expr convert_gather_tree(Call& op) {
  const Expr ids = op.input("ids");
  const Expr parents = reshape(cast(op.input("parents"), DType::i64), ids.shape());
  return emit(TakeAlongAxis{2}, {ids, emit(TraceBeams{}, {parents})});
}

void convert_edit_distance(Call& op) {
  const Padded a = read_tokens(op, "hyps", "hyps_length"),
               b = read_tokens(op, "refs", "refs_length");
  Expr distances = cast(emit(EditDistance{}, {a.rows, b.rows, a.lengths, b.lengths}), DType::f32);
  if (op.flag("normalized")) {
    const Expr lengths = checked_lengths(b.lengths, distances.dim(0), 1, b.rows.dim(1));
    distances = distances / cast(lengths, DType::f32);
  }
  op.bind(0, integers(distances, {distances.dim(0)}));
  op.bind(1, unsqueeze(distances, 1));
}

// Which tokens of [sequences, steps] are neither blank nor, if the op merges those, repeats.
Expr is_spoken(Call& op, Expr tokens) {
  const Expr is_letter = not_equal(tokens, op.scalar("blank", tokens.dtype(), 0));
  if (!op.flag("merge_repeated", true)) return is_letter;
  return is_letter & not_equal(tokens, delayed(tokens, 1, -1));
}

// With nothing left in the whole batch, the result is [[-1]].
Datum aligned_ragged(Call& op) {
  const Ragged batch = Ragged::of(op, "x");
  const Expr tokens = reshape(op.input(), {batch.rows()});
  const Datum kept =
      batch.filter(tokens, batch.pack(is_spoken(op, take(tokens, batch.slots(), 0))));
  return {unsqueeze(pad(kept.value, {0}, {max(1 - kept.value.dim(0), 0)}, -1), 1), kept.lod};
}

void convert_ctc_align(Call& op) {
  const Expr filler = op.scalar("padding_value", DType::i64, 0);
  if (!op.has("input_length")) return op.bind(0, aligned_ragged(op));
  const auto [tokens, lengths] = read_tokens(op, "x", "input_length");
  const Dim count = tokens.dim(0), steps = tokens.dim(1);
  const Expr is_kept = is_spoken(op, tokens) & (iota(tokens, steps) < unsqueeze(lengths, 1));
  const Expr ones = cast(is_kept, DType::i64);
  // The others go to a spare column.
  const Expr columns = select(is_kept, emit(Cumsum{1, true}, {ones}), dim_value(ones, steps));
  const Expr places = stack(broadcast_together({unsqueeze(iota(ones, count), 1), columns}), 2);
  const Expr moved =
      emit(ScatterNd{ScatterNd::assign}, {full(filler, {count, steps + 1}), places, tokens});
  op.bind(0, cast(slice(moved, 1, 0, steps), op.input().dtype()));
  op.bind(1, cast(reduce(Reduce::sum, ones, {1}), op.input().dtype()));
}

// As [steps, sequences, classes].
Padded read_ctc_logits(Call& op) {
  const Expr x = op.input("logits");
  if (op.has("logits_length")) {
    expect_rank(x, 3, "logits");
    return {x, checked_lengths(op.input("logits_length"), x.dim(1), 0, x.dim(0))};
  }
  expect_rank(x, 2, "logits");
  const Ragged batch = Ragged::of(op, "logits");
  return {take(x, transpose(batch.slots(), {1, 0}), 0), batch.lengths};
}

// The forward algorithm, over states that are the labels with a blank around each. Paddle gives 0
// for labels that do not fit in the steps.
Expr convert_ctc_loss(Call& op) {
  const Padded logits = read_ctc_logits(op), labels = read_tokens(op, "label", "labels_length");
  const Expr x = logits.rows, blank = op.scalar("blank", DType::i64, 0);
  const Dim count = x.dim(1), state_count = 2 * labels.rows.dim(1) + 1;
  const Expr states = iota(x, state_count);
  const Expr last = unsqueeze(with_rows(labels.lengths, count), 1) * 2;
  const Expr doubled = take(pad(with_rows(labels.rows, count), {0, 0}, {0, 1}), states / 2, 1);
  const Expr tokens = select(equal(states & 1, 1) & (states < last), doubled, blank);
  const Expr may_skip = equal(states & 1, 1) & not_equal(tokens, delayed(tokens, 2, -1));

  const Expr top = reduce(Reduce::max, x, {2});
  const Expr scale = top + log(reduce(Reduce::sum, exp(x - top), {2}));
  const Expr scores =
      maximum(impossible, pick(x, broadcast_to(tokens, {x.dim(0), count, state_count}), 2) - scale);
  const Expr start =
      broadcast_to(select(states > 0, impossible, scalar_like(x, 0)), tokens.shape());
  const Expr sums = repeat(dim_value(x, x.dim(0)), {start}, [&](Expr step, const Exprs& state) {
    const Expr now = state[0];
    const Expr reached = log_sum_exp({now, delayed(now, 1, impossible),
                                      select(may_skip, delayed(now, 2, impossible), impossible)});
    return Exprs{select(step < unsqueeze(logits.lengths, 1), reached + take(scores, step, 0), now)};
  })[0];
  const Expr total =
      log_sum_exp({pick(sums, last, 1), pick(delayed(sums, 1, impossible), last, 1)});
  return select(total < impossible / 2, 0, -total);
}

// The forward algorithm, by diagonals of the lattice of steps and labels. On a CPU, Paddle takes
// its input to be logarithms of probabilities already.
Expr convert_transducer_loss(Call& op) {
  const Expr x = op.input();
  expect_rank(x, 4, "an input");
  const Dim count = x.dim(0), steps = x.dim(1), states = x.dim(2);
  const Padded labels = read_tokens(op, "label", "label_lengths");
  const Expr last = unsqueeze(checked_lengths(labels.lengths, count, 0, states - 1), 1);
  const Expr lengths = unsqueeze(checked_lengths(op.input("input_lengths"), count, 1, steps), 1);
  const Expr said = iota(x, states);
  const Expr tokens =
      select(said < last, pad(reshape(labels.rows, {count, states - 1}), {0, 0}, {0, 1}), 0);
  const Expr times =
      clamp(unsqueeze(iota(x, steps + states), 1) - said, 0, dim_value(x, steps - 1));
  // As [diagonals, sequences, states].
  const auto scores_of = [&](Expr classes) {
    const Expr scores = pick(x, broadcast_to(classes, {count, steps, states, 1}), 3);
    const Expr flat = reshape(scores, {count, steps * states});
    return move_axis(maximum(impossible, take(flat, times * dim_value(x, states) + said, 1)), 1, 0);
  };
  const Expr waiting = scores_of(op.scalar("blank", DType::i64, 0));
  const Expr saying = scores_of(reshape(tokens, {count, 1, states, 1}));
  const Expr start = broadcast_to(select(said > 0, impossible, scalar_like(x, 0)), {count, states});
  const Expr sums =
      repeat(dim_value(x, steps + states - 1), {start}, [&](Expr turn, const Exprs& state) {
        const Expr now = state[0], from = select(turn - said < lengths, now, impossible);
        const Expr reached = log_sum_exp(
            {from + take(waiting, turn, 0), delayed(from + take(saying, turn, 0), 1, impossible)});
        return Exprs{select(turn < lengths + last, reached, now)};
      })[0];
  return -flatten(pick(sums, last, 1));
}

}  // namespace

Converters decoding_converters() {
  return {
      {"ctc_align", "ctc_align", "x:Input input_length:InputLength -> Output OutputLength",
       convert_ctc_align},
      {"edit_distance", "edit_distance",
       "Hyps Refs hyps_length:HypsLength refs_length:RefsLength -> SequenceNum Out",
       convert_edit_distance},
      {"gather_tree", "gather_tree", "Ids Parents -> Out", convert_gather_tree},
      // The harmless ones change only gradients.
      {"warpctc", "warpctc",
       "Logits Label logits_length:LogitsLength labels_length:LabelLength -> Loss",
       convert_ctc_loss, "norm_by_times"},
      {"warprnnt", "warprnnt", "x:input label input_lengths label_lengths -> loss",
       convert_transducer_loss, "fastemit_lambda"},
  };
}

}  // namespace tirc::paddle
