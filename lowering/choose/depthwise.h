#pragma once

#include "lowering/choose/estimate.h"
#include "lowering/program/window.h"
#include "lowering/target/target.h"

namespace tirc::lowering {

// With `by_rows`, the kernel is asked for one row of its result at a time.
DepthwiseTiling choose_depthwise(const Target& target, const DotStep& step, const Window& window,
                                 bool by_rows, const Estimator& estimate);

}  // namespace tirc::lowering
