#pragma once

#include <string>
#include <vector>

#include "ir/type.h"

namespace tirc {

// What the user allows lowering to trade for speed.
struct Permissions {
  bool inexact = true;                  // Algorithms that change more than the order of a sum.
  DType narrowest = DType::f32;         // Of a product's weights: f32, i16 or i8.
  std::vector<std::string> kept_float;  // The outputs of source ops that `narrowest` spares.
};

}  // namespace tirc
