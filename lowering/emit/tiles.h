// The register tile, and the walk over blocks and panels that matrix products share.
#pragma once

#include "lowering/emit/scope.h"

namespace tirc::lowering {

// One loop along the depth.
struct Depth {
  Val count;
  Val left_stride;
};

// Fetches the weights ahead of their use, a little in each turn of the depth loop.
class Prefetcher {
 public:
  // Spreads `elements` from `start` over the tiles that go `steps` along the depth in all.
  Prefetcher(Code& code, Ptr start, Val elements, Val steps, const Blocking& blocking);
  void advance() const;

 private:
  Ptr start_;
  int lines_;  // At most, in one turn.
  Val step_bytes_;
  Var offset_;
};

struct TileOperands {
  Ptr left;
  Val row_stride;
  std::vector<Depth> depth;
  Ptr panel;
  const Prefetcher* prefetcher = nullptr;
};

// Adds the products of two vectors to `sums`.
Val dot(const DotStep& step, Val left, Val right, Val sums);

// The tile's sums, row by row. `compact` trades speed for less code.
Vals multiply_tile(Scope& scope, const RegisterTile& tile, const TileOperands& operands,
                   bool compact = false);

// A tile needs every vector register: one that LLVM keeps for a constant would halve its speed.
void vacate_registers(Scope& scope);
// Has a sum computed by this point. Left alone, LLVM gathers loads early and spills what it loaded.
Val pinned(Scope& scope, Val sum);
void prefetch(Code& code, Ptr first, int64_t elements);

// Some row tiles of one batch, to be multiplied by some panels.
struct TileBlock {
  Val batch;
  Val first_tile;
  Val end_tile;
  Val first_panel;
  Val end_panel;
};

void for_each_block(Scope& scope, const Blocking& blocking, Dim batches, Dim rows,
                    const Units& units, const std::function<void(const TileBlock&)>& body);

// Emits `body` for each shape that the panel may have. `last` is set for a trimmed last panel.
void switch_on_panel(Code& code, const Panels& panels, Val panel,
                     const std::function<void(const RegisterTile& tile, bool last)>& body);

}  // namespace tirc::lowering
