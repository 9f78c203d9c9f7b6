// What a paired product does around its tiles: see Pairing, in program/kernel.h.
#pragma once

#include "lowering/emit/scope.h"

namespace tirc::lowering {

// The rows of one block, whose symbols the scope has bound.
class BalancedRows {
 public:
  // Emits the balancing.
  BalancedRows(Scope& scope, const ProductKernel& kernel);

  // A row with an infinity or a number close to one cannot be paired, and takes plain steps.
  Val can_pair_all() const { return ~any_huge_.get(); }
  Val can_pair(Val row) const;
  // Turns a tile's sums, from `row` on, into the product's.
  Vals corrected(Vals sums, const RegisterTile& tile, Val row, Val panel) const;

 private:
  void balance(Val row);
  Ptr row_start(Place place, Val row) const;
  Ptr terms_of(Val row) const;
  Val sum_along_row(const std::function<Val(Val k, Val total)>& add,
                    const std::function<Val(Val, Val)>& combine) const;

  Scope& scope_;
  Code& code_;
  const ProductKernel& kernel_;
  const Pairing& pairing_;
  int lanes_;
  Var any_huge_;
};

}  // namespace tirc::lowering
