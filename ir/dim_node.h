// The representation behind Dim, for the files that implement it.
#pragma once

#include <limits>
#include <memory>

#include "ir/dim.h"

namespace tirc {

inline constexpr int64_t unbounded_below = std::numeric_limits<int64_t>::min();
inline constexpr int64_t unbounded_above = std::numeric_limits<int64_t>::max();

struct DimNode {
  Dim::Kind kind;
  Dims operands;
  Ints coefficients;
  int64_t constant = 0;
  float factor = 0;
  std::string name;
  std::optional<Dim> extent;  // Of an index.

  // Derived by `intern`.
  uint64_t hash = 0;
  int64_t lower = 0;
  int64_t upper = 0;
  std::shared_ptr<const Dims> symbols;

  // The one Dim with this structure. It does not simplify.
  static Dim intern(DimNode node);
  static const DimNode& of(Dim dim) { return *dim.node_; }
};

// The order of operands in sums, products and the other commutative kinds.
bool sorts_before(Dim a, Dim b);
// In that order, and each once. Compares few dims when few are added.
Dims sorted_union(std::span<const Dim> sorted, Dims added);

// Adding many dims one by one would make each partial sum, and so take quadratic time.
Dim sum(std::span<const Dim> dims);

int64_t floor_quotient(int64_t a, int64_t b);  // 0 when b is.
int64_t scaled(int64_t value, float factor);

}  // namespace tirc
