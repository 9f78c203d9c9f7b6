// Extern ops on batches of sequences.
#pragma once

#include "ir/op.h"

namespace tirc {

// (offsets: i64[n + 1]), which cut `rows` rows into n segments. Gives (each row's segment [rows],
// each segment's length [n]). It is a fault unless they run from 0 to `rows` and never fall.
struct Segments {
  static constexpr OpInfo info{"segments", Fusion::external};
  Dim rows;
  Attrs attrs() { return {attr("rows", rows)}; }
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

// The path of tags with the highest sum of scores, in f32 or f64:
//
//   emissions    [batch, time, tags]
//   transitions  [tags, tags]         From the row's tag to the column's.
//   first, last  [tags]               For starting and for ending with each tag.
//   lengths      i64[batch]           Each from 0 to time, or it is a fault.
//
// Gives (sums [batch], paths: i64[batch, time]). Ties go to the lower tag, from the end backwards.
// A path is zero past its length, and an empty one sums to zero.
struct Viterbi {
  static constexpr OpInfo info{"viterbi", Fusion::external};
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

}  // namespace tirc
