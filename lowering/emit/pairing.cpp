#include "lowering/emit/pairing.h"

#include <cmath>

namespace tirc::lowering {
namespace {

constexpr int exponent_bits = 0x7f800000;
constexpr int one_bits = 0x3f800000;
constexpr int huge_bits = 0x7e800000;  // From here on, a power of two has no normal reciprocal.
constexpr int chains = 4;              // Independent ones, which hide an instruction's latency.

}  // namespace

BalancedRows::BalancedRows(Scope& scope, const ProductKernel& kernel)
    : scope_(scope),
      code_(scope.code()),
      kernel_(kernel),
      pairing_(*kernel.pairing),
      lanes_(kernel.blocking.tile().lanes),
      any_huge_(code_, code_.constant(DType::boolean, 0)) {
  code_.loop(scope.dim(kernel.first_row), scope.dim(kernel.end_row), 1,
             [&](Val row) { balance(row); });
}

Ptr BalancedRows::row_start(Place place, Val row) const {
  const Scope::Level level(scope_);
  scope_.bind(kernel_.row.symbol, row);
  scope_.bind(kernel_.depth[0].symbol, 0);
  return scope_.pointer(place);
}

Ptr BalancedRows::terms_of(Val row) const {
  return scope_.pointer(pairing_.row_terms) + (row - scope_.dim(kernel_.first_row)) * 2;
}

Val BalancedRows::sum_along_row(const std::function<Val(Val, Val)>& add,
                                const std::function<Val(Val, Val)>& combine) const {
  const int64_t depth = kernel_.depth[0].end.value();
  const int turn = chains * lanes_;
  std::vector<Var> totals;
  for (int i = 0; i < chains; ++i)
    totals.emplace_back(code_, code_.constant(DType::f32, 0, lanes_));
  const auto add_vectors = [&](Val first, int64_t count) {
    for (int i = 0; i < count; ++i) totals[i].set(add(first + i * lanes_, totals[i].get()));
  };
  code_.loop(0, depth / turn * turn, turn, [&](Val first) { add_vectors(first, chains); });
  add_vectors(code_.constant(DType::i64, depth / turn * turn), depth % turn / lanes_);
  const Val half = combine(totals[0].get(), totals[1].get());
  return combine(half, combine(totals[2].get(), totals[3].get()));
}

void BalancedRows::balance(Val row) {
  const Ptr source = row_start(pairing_.source, row), target = row_start(kernel_.left, row);
  const Ptr factors = scope_.pointer(pairing_.factors);
  const auto element = [&](Val k) {
    const Val given = (source + k).load(lanes_);
    return given * (factors + k).load(lanes_);
  };
  // This passes over NaN, which then spoils the row's results as it should.
  const auto larger = [](Val a, Val b) { return max(a, b); };
  const Val largest = across_lanes(
      sum_along_row([&](Val k, Val top) { return max(intrinsic("fabs", {element(k)}), top); },
                    larger),
      larger);
  const Val exponent = largest.bits_as(DType::i32) & exponent_bits;
  const Val is_huge = exponent >= huge_bits;
  const Val scale = select(is_huge, one_bits, exponent);
  const Val reciprocal = (2 * one_bits - scale).bits_as(DType::f32).splat(lanes_);

  std::vector<int> neighbours(lanes_);
  for (int lane = 0; lane < lanes_; ++lane) neighbours[lane] = lane ^ 1;
  const Val pairs = sum_along_row(
      [&](Val k, Val total) {
        const Val balanced = element(k) * reciprocal;
        (target + k).store(balanced);
        return multiply_add(balanced, balanced.shuffled(neighbours), total);
      },
      std::plus<>());
  Val term = pairs.part(0, 1);
  for (int lane = 4; lane < lanes_; lane += 4) term = term + pairs.part(lane, 1);
  // A balanced row's term is small, so an infinite one can mark the others.
  terms_of(row).store(select(is_huge, double{INFINITY}, term));
  (terms_of(row) + 1).store(scale.bits_as(DType::f32));
  any_huge_.set(any_huge_.get() | is_huge);
}

Val BalancedRows::can_pair(Val row) const { return terms_of(row).load() != double{INFINITY}; }

Vals BalancedRows::corrected(Vals sums, const RegisterTile& tile, Val row, Val panel) const {
  const Ptr columns = scope_.pointer(pairing_.column_terms) +
                      kernel_.blocking.panels.start(panel, code_.constant(DType::i64, 2));
  const Ptr rows = terms_of(row);
  for (int v = 0; v < tile.vectors; ++v) {
    const Ptr column = columns + v * tile.lanes;
    const Val term = column.load(tile.lanes);
    const Val scale = (column + tile.panel_offset(int64_t{1})).load(tile.lanes);
    for (int i = 0; i < tile.rows; ++i) {
      Val& sum = sums[i * tile.vectors + v];
      if (tile.paired) sum = sum - term - (rows + 2 * i).load();
      sum = sum * scale * (rows + (2 * i + 1)).load();
    }
  }
  return sums;
}

}  // namespace tirc::lowering
