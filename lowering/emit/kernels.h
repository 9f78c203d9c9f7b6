// The emitters, one for each kind of kernel.
#pragma once

#include "lowering/emit/scope.h"

namespace tirc::lowering {

// A longer epilogue runs as a loop over the tile, since a copy for each register would spill.
inline constexpr int64_t most_unrolled_cost = 14;

void emit(Scope& scope, const Nest& nest);
void emit(Scope& scope, const Quantiser& quantiser);  // For the row that is bound.

void emit(Scope& scope, const LoopKernel& kernel, const Units& units);
void emit(Scope& scope, const ProductKernel& kernel, const Units& units);
void emit(Scope& scope, const DepthwiseKernel& kernel, const Units& units);
// Only for the tiles that start in these columns.
void emit(Scope& scope, const DepthwiseKernel& kernel, const Units& units, const Units& columns);
void emit(Scope& scope, const ChainKernel& kernel, const Units& units);
void emit(Scope& scope, const SoftmaxKernel& kernel, const Units& units);
void emit(Scope& scope, const WinogradKernel& kernel, const Units& units);

// Covers [begin, end), at least `width` long, with spans of that width. The last moves back to end
// with the range, so that no span is partial.
void for_each_span(Code& code, Val begin, Val end, int width, bool divides,
                   const std::function<void(Val first)>& body);

}  // namespace tirc::lowering
