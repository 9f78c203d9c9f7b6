#pragma once

#include <functional>
#include <optional>
#include <string>

#include "ir/function.h"

namespace tirc::driver {

// A float passes within atol + rtol * abs(wanted), and NaN equals NaN. All else must be equal.
struct Tolerance {
  double rtol = 0;
  double atol = 0;
};

// How `got` differs, if it does.
std::optional<std::string> difference(const Tensor& got, const Tensor& wanted, Tolerance tolerance);

struct Departure {
  const Node* node;
  std::string difference;
};

// The op at which `run` first leaves the interpreter, given that their outputs differ. It bisects
// over the function's leading ops, so that all before the cut is fused as in the whole.
std::optional<Departure> find_departure(const Function& function, const Tensors& inputs,
                                        Tolerance tolerance,
                                        const std::function<Tensors(const Function&)>& run);

}  // namespace tirc::driver
