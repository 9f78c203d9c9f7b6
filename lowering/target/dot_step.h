#pragma once

#include <string_view>

#include "ir/type.h"

namespace tirc {

// The instruction at the heart of a product. To each lane of a vector of sums, it adds the products
// of `depth` neighbouring elements of the left operand with as many of the right one.
struct DotStep {
  // Where the instruction takes the sums so far.
  enum class Sums { last_operand, first_operand, added_afterwards };

  std::string_view name;
  DType left;
  DType right;
  DType sum;
  int depth;
  int least_lanes;      // Of the narrowest vector of sums that the instruction takes.
  int spare_registers;  // What it needs beside the sums and the operands that stay in registers.
  double per_cycle;     // How many a core starts.
  int latency_cycles;
  std::string_view intrinsic;  // LLVM's name for the instruction, after "llvm.".
  Sums sums;
  // Set when that instruction adds only two products, and saturates at 16 bits. This one then adds
  // those sums up, by multiplying them with ones.
  std::string_view widening = {};
  // It takes the left elements from any one lane of a vector, so one load serves several steps.
  // Each row of a tile then has a register, and the right operand's vectors only pass through.
  bool by_lane = false;

  bool is_integer() const { return sum == DType::i32; }
  int registers_for(int rows, int vectors) const {
    return rows * vectors + (by_lane ? rows : vectors) + spare_registers;
  }
};

}  // namespace tirc
