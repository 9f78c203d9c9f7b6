#pragma once

#include "ir/ops/pool.h"

namespace tirc {

// Pools each bin of each region of some images:
//
//   x        [n, height, width, groups, channels]  Floats.
//   images   i64[regions]                          One that is out of range is a fault.
//   rows     i64[regions, bin rows, 2]             Each bin's first row, and the one after its
//   last. columns  i64[regions, bin columns, 2]
//
// Gives [regions, bin rows, bin columns, channels]. There is one group, or one for each bin of a
// region. A bin is cut to the image, and gives 0 if that leaves it empty. A maximum is a pool's.
struct PoolBins {
  static constexpr OpInfo info{"pool_bins", Fusion::external};
  PoolKind kind = PoolKind::max;
  Attrs attrs() { return {enum_attr("kind", kind, pool_kind_names)}; }
  Types infer(Inference& in) const;
  void evaluate(const Tensors& in, Tensors& out) const;
};

}  // namespace tirc
