#include "lowering/choose/tiles.h"

#include <algorithm>
#include <bit>
#include <limits>

namespace tirc::lowering {
namespace {

// One step along the depth is bound by its arithmetic, its loads, the latency of one sum, or the
// second-level cache if the panel comes from there. Tiles at such a limit fall a little short of
// it.
double step_cycles(const Caches& caches, const RegisterTile& tile, int vectors, int64_t depth) {
  const DotStep& step = *tile.step;
  const double arithmetic = tile.rows * vectors / step.per_cycle;
  const double left_loads =
      static_cast<double>(tile.rows) / (step.by_lane && !tile.fold ? tile.lanes : 1);
  const double loads = (left_loads + vectors) / caches.loads_per_cycle;
  const int64_t step_bytes = vectors * tile.register_lanes() * size_bytes(step.sum);
  const bool streams = step_bytes * depth / tile.depth_at_once() > caches.first_level_bytes;
  const double fetch =
      streams ? static_cast<double>(step_bytes) / caches.second_level_bytes_per_cycle : 0;
  return std::max({arithmetic, loads, fetch, step.latency_cycles + 0.25}) + 0.05 * loads + 0.05;
}

// Each round of adding up a folded tile's lanes halves its registers, by two shuffles and a sum.
double folded_cycles(const Caches& caches, const RegisterTile& tile, const ProductSize& size) {
  constexpr double cycles_per_halving = 2.5;
  int64_t halvings = 0;
  for (int ways = 2; ways <= tile.ways(); ways *= 2)
    halvings += ceil_quotient(tile.row_registers(), ways);
  const int64_t steps = size.depth / tile.depth_at_once();
  const double cycles =
      step_cycles(caches, tile, tile.row_registers(), size.depth) * static_cast<double>(steps) +
      cycles_per_halving * static_cast<double>(tile.rows * halvings);
  return cycles * static_cast<double>(ceil_quotient(size.rows, tile.rows));
}

// The fastest way to fold `plain`, or else that itself. A folded tile takes all the columns.
RegisterTile best_fold(const Target& target, const RegisterTile& plain, const ProductSize& size,
                       int most_rows, int64_t run) {
  constexpr double least_gain = 1.05;
  const DotStep& step = *plain.step;
  const int lanes = target.registers.lanes(step.sum), registers = target.registers.count;
  if (step.is_integer() || size.columns > 4 * int64_t{lanes}) return plain;
  RegisterTile best = plain, tile = plain;
  double best_cycles = cycles_of(target, plain, size) / least_gain;
  tile.vectors = static_cast<int>(ceil_quotient(size.columns, plain.lanes));
  for (int ways = 2; ways <= lanes && run % ways == 0; ways *= 2) {
    tile.fold = Fold{ways, static_cast<int>(size.columns), lanes};
    // As in choose_tile, the left operand needs more registers where each serves only one sum.
    const int spare = step.spare_registers + (tile.row_registers() == 1 ? 4 : 0);
    const int fitting_rows = (registers - spare) / tile.row_registers() - 1;
    for (tile.rows = std::min(most_rows, 2); tile.rows <= std::min(most_rows, fitting_rows);
         ++tile.rows) {
      if (const double cycles = cycles_of(target, tile, size); cycles < best_cycles) {
        best = tile;
        best_cycles = cycles;
      }
    }
  }
  return best;
}

}  // namespace

double cycles_of(const Target& target, const RegisterTile& tile, const ProductSize& size) {
  if (tile.fold) return folded_cycles(target.caches, tile, size);
  const int64_t vectors = ceil_quotient(size.columns, tile.lanes);
  const int64_t whole_panels = vectors / tile.vectors;
  const auto rest = static_cast<int>(vectors % tile.vectors);
  const auto cycles = [&](int count) {
    return step_cycles(target.caches, tile, count, size.depth);
  };
  const double all_panels =
      static_cast<double>(whole_panels) * cycles(tile.vectors) + (rest > 0 ? cycles(rest) : 0);
  const int64_t steps = ceil_quotient(size.depth, tile.step->depth);
  return all_panels * static_cast<double>(ceil_quotient(size.rows, tile.rows) * steps);
}

double cycles_with_weights(const Target& target, const DotStep& step, double arithmetic,
                           int64_t weights) {
  const double fetch =
      static_cast<double>(weights * size_bytes(step.right)) / target.caches.memory_bytes_per_cycle;
  return std::max(arithmetic, fetch) + 0.3 * std::min(arithmetic, fetch);
}

RegisterTile choose_tile(const Target& target, const DotStep& step, const ProductSize& size,
                         int most_rows, int64_t run) {
  // A narrower vector that the columns fill needs no partial stores.
  const auto filled = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(size.columns)));
  const auto lanes = static_cast<int>(
      std::clamp<int64_t>(filled, step.least_lanes, target.registers.lanes(step.sum)));
  const int registers = target.registers.count;
  RegisterTile best{&step, 1, 1, lanes};
  double best_cycles = std::numeric_limits<double>::max();
  for (int vectors = 1; vectors <= std::min<int64_t>(8, ceil_quotient(size.columns, lanes));
       ++vectors) {
    for (int rows = 1; rows <= most_rows && step.registers_for(rows, vectors) <= registers;
         ++rows) {
      const RegisterTile tile{&step, rows, vectors, lanes};
      // Flat tiles stream the panels faster than the second-level cache delivers.
      if (rows < std::min(most_rows, 4)) continue;
      // A single column of registers needs several broadcasts in flight.
      if (vectors == 1 && step.registers_for(rows, 1) + 4 > registers) continue;
      if (const double cycles = cycles_of(target, tile, size); cycles < best_cycles) {
        best = tile;
        best_cycles = cycles;
      }
    }
  }
  return best_fold(target, best, size, most_rows, run);
}

// A stride that is not a constant takes an address register for each row. Rows of floats that lie
// whole pages apart share one set of the first-level cache, which has eight ways.
int most_tile_rows(Dim row_stride) {
  return row_stride.is_constant() && (row_stride == 0 || row_stride.value() % 1024 != 0) ? 12 : 6;
}

}  // namespace tirc::lowering
