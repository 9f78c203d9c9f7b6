#include "ir/ops/internal/tally.h"

#include "ir/ops/checks.h"
#include "ir/ops/loops.h"

namespace tirc {

Types Tally::infer(Inference& in) const {
  expect_dtype(in[0].dtype, Accept::indices, "the bins");
  expect_rank(in[0], 1, "the bins");
  require_at_least(in, size, 0, "the number of bins");
  if (in.operands().size() == 1) return {{DType::i64, {size}}};
  in.expect_operands(2);
  expect_dtype(in[1].dtype, Accept::floats, "the weights");
  require_type(in, in[1], {in[1].dtype, in[0].shape}, "the weights");
  return {{in[1].dtype, {size}}};
}

void Tally::evaluate(const Tensors& in, Tensors& out) const {
  fill_zeros(out[0]);
  visit_wide(out[0].dtype(), [&]<class T>(T) {
    for (int64_t i = 0; i < in[0].element_count(); ++i) {
      const int64_t bin = in[0].int_at(i);
      if (bin < 0 || bin >= size.value())
        throw invalid("a value is negative, or past the last bin");
      out[0].data<T>()[bin] += in.size() > 1 ? in[1].data<T>()[i] : 1;
    }
  });
}

}  // namespace tirc
