// Ops that give their operand back, and are there for what they check.
#include <algorithm>
#include <cstring>

#include "kernels/support.h"

namespace tirc::kernels {
namespace {

Fault copy(const TircCall& call) {
  std::memcpy(call.results[0].data, call.operands[0].data, size_bytes(call.results[0]));
  return nullptr;
}

Fault expect(const TircCall& call) {
  enum Claim { probabilities, sorted_segments, fitting_lengths };
  const uint8_t* holds = data<uint8_t>(call.operands[1]);
  if (std::count(holds, holds + element_count(call.operands[1]), 0) == 0) return copy(call);
  const int64_t claim = call.attrs[0].integer;
  return claim == probabilities     ? "a probability is not between 0 and 1"
         : claim == sorted_segments ? "the segment ids must never fall"
         : claim == fitting_lengths ? "a sequence's length does not fit its tensor"
                                    : "the range of the values is not finite, or falls";
}

}  // namespace
}  // namespace tirc::kernels

TIRC_KERNEL(assume_rank, tirc::kernels::copy)  // Its guard has done the work.
TIRC_KERNEL(expect, tirc::kernels::expect)
