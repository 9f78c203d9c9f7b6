#pragma once

#include "lowering/choose/estimate.h"
#include "lowering/program/window.h"
#include "lowering/target/target.h"

namespace tirc::lowering {

struct WinogradChoice {
  WinogradShape shape;
  double cycles;
};

// The patches and blocks of Winograd's algorithm, where it beats the direct way. The convolution
// has `ins` channels in each of its groups.
std::optional<WinogradChoice> choose_winograd(const Target& target, const DotStep& step,
                                              const Window& window, int64_t ins, int64_t groups,
                                              const Estimator& estimate);

}  // namespace tirc::lowering
