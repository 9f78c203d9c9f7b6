#include "ir/ops/internal/assume_rank.h"

#include "ir/ops/checks.h"

namespace tirc {

Types AssumeRank::infer(Inference& in) const {
  in.expect_operands(1);
  const std::string text(flags.begin(), flags.end());
  size_t places = 0;
  for (size_t at = text.find("{}"); at != std::string::npos; at = text.find("{}", at + 2)) ++places;
  expect_count(sizes.size(), places, "sizes for the flags");
  in.require(test,
             text.empty() ? "its result's rank depends on the data, and is not the compiled one. "
                            "Export the model with a reshape in this op's place"
                          : "its result's rank depends on a size, and is not the compiled one. To "
                            "take this size, compile the model with " +
                                text,
             sizes);
  return {in[0]};
}

void AssumeRank::evaluate(const Tensors& in, Tensors& out) const { out[0] = in[0]; }

}  // namespace tirc
