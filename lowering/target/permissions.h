#pragma once

namespace tirc {

// What the user allows lowering to trade for speed.
struct Permissions {
  bool inexact = true;  // Algorithms that change more than the order of a sum.
};

}  // namespace tirc
