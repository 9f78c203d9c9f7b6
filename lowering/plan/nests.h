// Loop nests, and their division into units of work.
#pragma once

#include "lowering/choose/estimate.h"
#include "lowering/plan/draft.h"

namespace tirc::lowering {

// Loops over `shape`. With a `line_axis`, that axis is the innermost, and stays a loop of its own.
Nest make_nest(Draft& draft, const Dims& shape, const std::function<Store(const Dims&)>& store_at,
               std::optional<int64_t> line_axis = {});

// Merges neighbouring loops that every access walks as one.
Nest merge_loops(Draft& draft, Nest nest);

// `whole_lines` keeps each innermost loop within one unit.
Kernel make_loop_kernel(Draft& draft, Nests nests, bool whole_lines, const Estimator& estimate);

}  // namespace tirc::lowering
