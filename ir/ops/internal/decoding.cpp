#include "ir/ops/internal/decoding.h"

#include <algorithm>

#include "ir/ops/checks.h"

namespace tirc {
namespace {

std::span<const int64_t> sequence(const Tensor& tokens, const Tensor& lengths, int64_t row) {
  const int64_t room = tokens.shape()[1], length = lengths.int_at(row);
  if (length < 0 || length > room) throw invalid("a sequence's length does not fit its tensor");
  return {tokens.data<int64_t>() + row * room, static_cast<size_t>(length)};
}

int64_t distance(std::span<const int64_t> a, std::span<const int64_t> b) {
  std::vector<Ints> table(a.size() + 1, Ints(b.size() + 1));
  for (size_t i = 0; i <= a.size(); ++i)
    for (size_t j = 0; j <= b.size(); ++j)
      table[i][j] = i == 0 || j == 0
                        ? static_cast<int64_t>(i + j)
                        : std::min({table[i - 1][j] + 1, table[i][j - 1] + 1,
                                    table[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
  return table.back().back();
}

}  // namespace

Types TraceBeams::infer(Inference& in) const {
  in.expect_operands(1);
  expect_dtype(in[0].dtype, DType::i64, "the parents");
  expect_rank(in[0], 3, "the parents");
  return {in[0]};
}

void TraceBeams::evaluate(const Tensors& in, Tensors& out) const {
  const int64_t steps = in[0].shape()[0], batch = in[0].shape()[1], beams = in[0].shape()[2];
  for (int64_t sample = 0; sample < batch; ++sample) {
    for (int64_t last = 0; last < beams; ++last) {
      for (int64_t step = steps - 1, beam = last; step >= 0; --step) {
        if (beam < 0 || beam >= beams) throw invalid("a parent is not one of the beams");
        const int64_t row = (step * batch + sample) * beams;
        out[0].data<int64_t>()[row + last] = beam;
        beam = in[0].int_at(row + beam);
      }
    }
  }
}

Types EditDistance::infer(Inference& in) const {
  in.expect_operands(4);
  for (const size_t side : {0, 1}) {
    expect_dtype(in[side].dtype, DType::i64, "the tokens");
    expect_rank(in[side], 2, "the tokens");
    require_type(in, in[side + 2], {DType::i64, {in[side].shape[0]}}, "the lengths");
  }
  return {{DType::i64, {in.equal(in[0].shape[0], in[1].shape[0], "the numbers of sequences")}}};
}

void EditDistance::evaluate(const Tensors& in, Tensors& out) const {
  for (int64_t row = 0; row < out[0].element_count(); ++row)
    out[0].data<int64_t>()[row] =
        distance(sequence(in[0], in[2], row), sequence(in[1], in[3], row));
}

}  // namespace tirc
