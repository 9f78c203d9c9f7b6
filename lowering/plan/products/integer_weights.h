// Constant float weights as the whole numbers of an integer dot step.
#pragma once

#include <span>

#include "lowering/program/panels.h"

namespace tirc::lowering {

// A weight is about numbers[k, column] * scales[column].
struct IntegerWeights {
  Tensor numbers;  // With zeros up to a whole step.
  Tensor scales;
  Tensor sums;  // Of each column's numbers, as floats.
};

// Each column gets the finest scale with which no sum can saturate, unless `scales` are given.
IntegerWeights quantise_weights(const MatrixSource& source, int64_t columns, const DotStep& step,
                                std::span<const float> scales = {});

}  // namespace tirc::lowering
