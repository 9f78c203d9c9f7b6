// What differs between instruction sets.
#pragma once

#include <cstdint>

namespace tirc::runtime {

// While it lives, this thread rounds to nearest and takes denormals, which are slow, as zero.
class FloatMode {
 public:
  FloatMode();
  ~FloatMode();
  FloatMode(const FloatMode&) = delete;
  FloatMode& operator=(const FloatMode&) = delete;

 private:
  uint64_t previous_;
};

// Tells the core that this thread is only spinning.
void relax();

}  // namespace tirc::runtime
