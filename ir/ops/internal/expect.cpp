#include "ir/ops/internal/expect.h"

#include <algorithm>

#include "ir/ops/checks.h"

namespace tirc {

Types Expect::infer(Inference& in) const {
  in.expect_operands(2);
  expect_dtype(in[1].dtype, DType::boolean, "the conditions");
  return {in[0]};
}

void Expect::evaluate(const Tensors& in, Tensors& out) const {
  static constexpr std::string_view faults[]{"a probability is not between 0 and 1",
                                             "the segment ids must never fall",
                                             "a sequence's length does not fit its tensor",
                                             "the range of the values is not finite, or falls"};
  if (std::count(in[1].data<uint8_t>(), in[1].data<uint8_t>() + in[1].element_count(), 0) > 0)
    throw invalid("{}", faults[claim]);
  out[0] = in[0];
}

}  // namespace tirc
