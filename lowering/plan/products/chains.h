// Runs of convolutions that one kernel computes row by row, so that the images between them never
// leave the cache: each is only a ring of the few rows that the next window needs.
#pragma once

#include "lowering/choose/estimate.h"
#include "lowering/plan/groups.h"

namespace tirc::lowering {

struct Link {
  Value root;  // Of a convolution's group.
  Value read;  // What the next link reads: the root, or a reshape of each of its rows.
};

using Chain = std::vector<Link>;

// The chains of two or more links that pay, among one block's own nodes.
std::vector<Chain> find_chains(const Block& block, const Groups& groups, const Choices& choices,
                               const Caches& caches, const Estimator& estimate);

// The widest strip of the result whose rows, in every link, stay in the cache beside the weights.
int64_t strip_width(const Chain& chain, const Groups& groups, const Choices& choices,
                    const Target& target);

}  // namespace tirc::lowering
