#pragma once

#include <functional>

#include "ir/function.h"

namespace tirc::test {

// Cuts outputs and nodes from a function that `fails`, for as long as it still does. A node may
// give way to a new parameter.
Function shrink(Function function, const std::function<bool(const Function&)>& fails);

}  // namespace tirc::test
