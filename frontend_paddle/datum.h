#pragma once

#include "frontend_paddle/expr.h"

namespace tirc::paddle {

struct Operation;

// What a Paddle variable holds, as IR tensors.
struct Datum {
  enum Kind {
    unset,
    failed,  // It depends on something unsupported, which has been reported.
    mixed,   // Its dtype or rank differs between paths, which is unsupported if it is read.
    tensor,
    complex,
    array,  // See tensor_array.h.
  };

  Datum() = default;
  Datum(Kind kind) : kind(kind) {}
  Datum(Expr value, Expr lod = {}) : kind(tensor), value(value), lod(lod) {}

  Kind kind = unset;
  Expr value;      // The tensor, a complex one's real part, or an array's elements.
  Expr lod;        // If the rows are ragged: i64[sequences + 1], the offset of each.
  Expr imaginary;  // Of a complex tensor.
  Expr sizes;      // Of an array's elements, on its `ragged_axes`.
  Ints ragged_axes;
  bool is_constant = false;  // On each path of the branch or loop that handed it on.
  const Operation* left_unset_by = nullptr;  // An op that has this among its results.
};

using Data = std::vector<Datum>;

}  // namespace tirc::paddle
