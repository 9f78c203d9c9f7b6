#include "lowering/plan/blocking.h"

#include <algorithm>
#include <bit>
#include <limits>

namespace tirc::lowering {
namespace {

// The smallest caches among the CPUs that matter.
constexpr int64_t first_level_bytes = 32 << 10;
constexpr int64_t second_level_bytes = 512 << 10;

int64_t ceil_quotient(int64_t a, int64_t b) { return (a + b - 1) / b; }

// One step along the depth, on a core with two FMA units of latency four, and two loads a cycle.
// Tiles at one of those limits fall a little short of it.
double step_cycles(int rows, int vectors) {
  const double arithmetic = rows * vectors / 2.0;
  const double loads = (rows + vectors) / 2.0;
  return std::max({arithmetic, loads, 4.25}) + 0.05 * loads + 0.05;
}

// As [depth / lanes][column][lanes].
Tensor pack_along_depth(const MatrixSource& source, const RegisterTile& tile) {
  const int64_t depth = std::ssize(source.depth_offsets);
  Tensor packed(DType::f32, {source.batches, depth * tile.vectors});
  auto* out = packed.data<float>();
  for (int64_t batch = 0; batch < source.batches; ++batch) {
    for (int64_t first = 0; first < depth; first += tile.lanes) {
      for (int column = 0; column < tile.vectors; ++column) {
        const float* in = source.data + batch * source.batch_stride + column * source.column_stride;
        for (int lane = 0; lane < tile.lanes; ++lane)
          *out++ = in[source.depth_offsets[first + lane]];
      }
    }
  }
  return packed;
}

}  // namespace

RegisterTile Panels::last_tile() const {
  if (!trimmed || tile.along_depth) return tile;
  const int64_t rest = columns.value() - (count().value() - 1) * tile.columns();
  return {tile.rows, static_cast<int>(ceil_quotient(rest, tile.lanes)), tile.lanes};
}

int64_t Panels::first_column(int64_t panel, int vector) const {
  return std::min((panel * tile.vectors + vector) * tile.lanes,
                  std::max<int64_t>(columns.value() - tile.lanes, 0));
}

Dim Blocking::units(Dim batches, Dim rows) const {
  return if_negative(-split_panels, panels.count(), batches * ceil_div(rows, tile().rows));
}

int lanes_of(const Target& target) { return target.vector_bytes / float_bytes; }

double cycles_of(const RegisterTile& tile, const ProductSize& size) {
  const int64_t vectors = ceil_quotient(size.columns, tile.lanes);
  const int64_t whole_panels = vectors / tile.vectors;
  const auto rest = static_cast<int>(vectors % tile.vectors);
  const double step = static_cast<double>(whole_panels) * step_cycles(tile.rows, tile.vectors) +
                      (rest > 0 ? step_cycles(tile.rows, rest) : 0);
  return step * static_cast<double>(ceil_quotient(size.rows, tile.rows) * size.depth);
}

RegisterTile choose_tile(const Target& target, const ProductSize& size, int most_rows) {
  // A narrower vector that the columns fill needs no partial stores.
  const auto lanes = static_cast<int>(
      std::clamp<int64_t>(static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(size.columns))),
                          4, lanes_of(target)));
  // One register takes the broadcast; without FMA, two more take the products.
  const int registers = target.vector_registers - (target.isa == Isa::x86_64_v2 ? 3 : 1);
  RegisterTile best{1, 1, lanes};
  double best_cycles = std::numeric_limits<double>::max();
  for (int vectors = 1; vectors <= std::min<int64_t>(8, ceil_quotient(size.columns, lanes));
       ++vectors) {
    for (int rows = 1; rows <= most_rows && (rows + 1) * vectors <= registers; ++rows) {
      const RegisterTile tile{rows, vectors, lanes};
      // Flat tiles stream the panels faster than the second-level cache delivers.
      if (rows < std::min(most_rows, 4)) continue;
      // A single column of registers needs several broadcasts in flight.
      if (vectors == 1 && rows + 5 > registers) continue;
      if (const double cycles = cycles_of(tile, size); cycles < best_cycles) {
        best = tile;
        best_cycles = cycles;
      }
    }
  }
  return best;
}

std::optional<RegisterTile> tile_along_depth(const Target& target, const ProductSize& size,
                                             int64_t run, int most_rows) {
  const int lanes = lanes_of(target);
  // Adding up the lanes of each sum takes about as long as this many steps.
  constexpr int64_t finishing_steps = 12;
  if (run % lanes != 0 || size.columns > 4 ||
      size.columns * (size.depth / lanes + finishing_steps) >= size.depth)
    return std::nullopt;
  const auto vectors = static_cast<int>(size.columns);
  return RegisterTile{std::min(8 / vectors, most_rows), vectors, lanes, true};
}

// A turn is four steps, so each tile reads a line of the panel for every four of its columns.
int prefetch_lines(const RegisterTile& tile, int64_t rows) {
  return static_cast<int>(
      std::clamp<int64_t>(ceil_quotient(tile.columns() / 4, ceil_quotient(rows, tile.rows)), 1, 4));
}

Blocking choose_blocking(const Panels& panels, const ProductSize& size, Dim all_rows) {
  const int64_t right_bytes = size.depth * size.columns * float_bytes;
  const int64_t tile_bytes = panels.tile.rows * size.depth * float_bytes;
  // When the panels stay in the second-level cache, the rows stay in the first. Otherwise each
  // panel comes from afar, and has to serve many rows.
  const int64_t block_tiles =
      right_bytes <= second_level_bytes / 2
          ? std::clamp<int64_t>(first_level_bytes / 2 / tile_bytes, 2, 32)
          : std::max<int64_t>(second_level_bytes / 2 / tile_bytes, 128 / panels.tile.rows);
  // Threads share the smaller matrix and divide the larger.
  return {panels, block_tiles,
          right_bytes > first_level_bytes
              ? prefetch_lines(panels.tile, std::min(size.rows, block_tiles * panels.tile.rows))
              : 0,
          if_negative(2 * all_rows - panels.columns, 1, 0)};
}

void slice_depth(Blocking& blocking, Dim depth) {
  if (depth.upper_bound() > longest_sum) blocking.slice_depth = longest_sum / 4;
}

Tensor pack(const MatrixSource& source, const Panels& panels) {
  if (panels.tile.along_depth) return pack_along_depth(source, panels.tile);
  const int64_t columns = panels.columns.value();
  const int64_t count = panels.count().value();
  const int lanes = panels.tile.lanes;
  const int64_t depth = std::ssize(source.depth_offsets);
  Tensor packed(DType::f32, {source.batches, depth * ceil_quotient(columns, lanes) * lanes});
  auto* out = packed.data<float>();
  const int64_t filled = std::min<int64_t>(lanes, columns);
  for (int64_t batch = 0; batch < source.batches; ++batch) {
    for (int64_t panel = 0; panel < count; ++panel) {
      const int vectors = panel + 1 < count ? panels.tile.vectors : panels.last_tile().vectors;
      for (const int64_t offset : source.depth_offsets) {
        for (int vector = 0; vector < vectors; ++vector) {
          const float* in = source.data + batch * source.batch_stride + offset +
                            panels.first_column(panel, vector) * source.column_stride;
          for (int64_t lane = 0; lane < filled; ++lane) *out++ = in[lane * source.column_stride];
          out = std::fill_n(out, lanes - filled, 0.0F);
        }
      }
    }
  }
  return packed;
}

Ints multiples(int64_t count, int64_t step) {
  Ints values(count);
  for (int64_t i = 0; i < count; ++i) values[i] = i * step;
  return values;
}

}  // namespace tirc::lowering
