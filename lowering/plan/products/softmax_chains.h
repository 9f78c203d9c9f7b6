// A matmul, a softmax of its rows, and a second matmul or a top-k, which one kernel computes a
// block of rows at a time. Attention then needs memory only in proportion to its length, and a
// classifier that is asked for its best classes never stores the others.
#pragma once

#include "lowering/plan/groups.h"

namespace tirc::lowering {

struct SoftmaxChain {
  Value scores;   // The root of the first matmul's group.
  Value weights;  // The root of the softmax's.
  Value result;   // The root of the second matmul's, or the top-k's first result.
};

// Among one block's own nodes.
std::vector<SoftmaxChain> find_softmax_chains(const Block& block, const Groups& groups,
                                              const Choices& choices);

}  // namespace tirc::lowering
