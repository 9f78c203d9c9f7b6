// The plain meaning of a program. It folds constants and checks compiled code.
#pragma once

#include <functional>

#include "ir/function.h"

namespace tirc {

// Sees each node's results as they are made.
using Observer = std::function<void(const Node& node, const Tensors& results)>;

// Throws Error when the inputs do not fit, or an op faults.
Tensors interpret(const Function& function, const Tensors& inputs, const Observer& observer = {});

// One static op without regions, whose attributes are all constant.
Tensors evaluate(const Op& op, const Tensors& operands);

}  // namespace tirc
