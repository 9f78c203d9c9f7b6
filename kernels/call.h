// How the entry function calls an extern op. The op named `x` is the TircTask `tirc_x`, launched
// as one unit with a TircCall as its args. This stays inside an artifact, so it may change freely.
#pragma once

#include "runtime/abi.h"

// One of the op's attributes, in the order of its `attrs`.
union TircAttr {
  int64_t integer;  // Integers, bools, enums and dims.
  double real;
  const int64_t* integers;  // The length, then the elements.
  const double* reals;      // Likewise.
};

struct TircCall {
  TircHost* host;
  const TircAbiTensor* operands;
  int64_t operand_count;
  const TircAbiTensor* results;  // Allocated, with their shapes; they overlap no operand.
  int64_t result_count;
  const TircAttr* attrs;
};
