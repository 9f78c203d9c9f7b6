#include "ir/ops/internal/search_sorted.h"

#include "ir/ops/checks.h"
#include "ir/ops/loops.h"

namespace tirc {

Types SearchSorted::infer(Inference& in) const {
  in.expect_operands(2);
  expect_dtype(in[0].dtype, Accept::numbers, "the bounds");
  expect_dtype(in[1].dtype, in[0].dtype, "the values");
  expect_rank(in[0], 2, "the bounds");
  expect_rank(in[1], 2, "the values");
  const Dim rows = in.equal(in[0].shape[0], in[1].shape[0], "the rows of bounds and of values");
  return {{DType::i64, {rows, in[1].shape[1]}}};
}

void SearchSorted::evaluate(const Tensors& in, Tensors& out) const {
  const Tensor bounds = widened(in[0]), values = widened(in[1]);
  const int64_t n = bounds.shape()[1];
  visit_wide(bounds.dtype(), [&]<class T>(T) {
    for (int64_t at = 0; at < values.element_count(); ++at) {
      const T* row = bounds.data<T>() + at / values.shape()[1] * n;
      const T value = values.data<T>()[at];
      const auto passes = [&](int64_t i) { return right ? !(value < row[i]) : row[i] < value; };
      int64_t first = 0;
      for (int64_t count = n; count > 1; count -= count / 2)
        if (passes(first + count / 2 - 1)) first += count / 2;
      out[0].data<int64_t>()[at] = n > 0 && passes(first) ? first + 1 : first;
    }
  });
}

}  // namespace tirc
