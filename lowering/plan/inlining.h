// Inlining for ops that only assemble their result. Such an op declares its *pieces*, and the
// planner then lets producers write into their piece, or the consumer read the pieces.
#pragma once

#include "ir/function.h"

namespace tirc::lowering {

// A box of the result, and the elements that fill it. An op's pieces cover its result, once.
struct Piece {
  Dims origin;
  Dims shape;
  Value source;        // Of the result's rank, or a scalar that fills the box.
  Dims source_origin;  // Of the source's rank.
  bool whole = false;  // The box is all of the source.

  Dims source_index(const Dims& result_index) const;
};

using Pieces = std::vector<Piece>;

// Nothing for an op that declares none, or cannot for these attributes.
std::optional<Pieces> pieces_of(const Node& node);

}  // namespace tirc::lowering
