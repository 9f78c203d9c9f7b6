#include "lowering/program/panels.h"

#include <algorithm>

namespace tirc::lowering {
namespace {

// Copies one batch in the order of RegisterTile::panel_offset, and returns where it ends. Lanes
// beyond the last column become zeros.
template <class T>
T* pack_matrix(const T* matrix, const MatrixSource& source, const Panels& panels, T* out) {
  const int64_t columns = panels.columns.value();
  const int64_t count = panels.count().value();
  const int64_t run = panels.tile.depth_at_once();
  // The columns that lie side by side: a vector's, or all of a folded tile's.
  const int64_t width = panels.tile.fold ? panels.tile.panel_offset(int64_t{1}) : panels.tile.lanes;
  const int64_t filled = std::min(width, columns);
  for (int64_t panel = 0; panel < count; ++panel) {
    const int vectors = panel + 1 < count ? panels.tile.vectors : panels.last_tile().vectors;
    Ints firsts(panels.tile.fold ? 1 : vectors);
    for (int vector = 0; vector < std::ssize(firsts); ++vector)
      firsts[vector] = panels.first_column(panel, vector) * source.column_stride;
    for (int64_t k = 0; k < std::ssize(source.depth_offsets); k += run) {
      for (const int64_t first : firsts) {
        if (filled < width) std::fill_n(out, width * run, 0);
        for (int64_t i = 0; i < run; ++i) {
          const T* in = matrix + first + source.depth_offsets[k + i];
          for (int64_t c = 0; c < filled; ++c) out[c * run + i] = in[c * source.column_stride];
        }
        out += width * run;
      }
    }
  }
  return out;
}

}  // namespace

Dim RegisterTile::panel_offset(Dim k, Dim column) const {
  const Dim within = floor_mod(k, depth_at_once());
  return panel_offset(k - within) + column * depth_at_once() + within;
}

RegisterTile Panels::last_tile() const {
  if (!trimmed) return tile;
  const Dim rest = columns - (count() - 1) * tile.columns();
  RegisterTile last = tile;
  last.vectors = static_cast<int>(ceil_div(rest, tile.lanes).value());
  return last;
}

int64_t Panels::first_column(int64_t panel, int vector) const {
  return std::min((panel * tile.vectors + vector) * tile.lanes,
                  std::max<int64_t>(columns.value() - tile.lanes, 0));
}

Dim Blocking::units(Dim batches, Dim rows) const {
  return if_negative(-split_panels, panels.count(), batches * ceil_div(rows, tile().rows));
}

Tensor pack(const MatrixSource& source, const Panels& panels) {
  const int64_t depth = std::ssize(source.depth_offsets);
  const int64_t elements =
      panels.start(panels.count().value() - 1, depth) + panels.last_tile().panel_offset(depth);
  Tensor packed(source.tensor.dtype(), {source.batches, elements});
  const auto pack_as = [&]<class T>(T) {
    T* out = packed.data<T>();
    for (int64_t batch = 0; batch < source.batches; ++batch)
      out = pack_matrix(source.tensor.data<T>() + batch * source.batch_stride, source, panels, out);
  };
  const int64_t bytes = size_bytes(packed.dtype());
  bytes == 1 ? pack_as(int8_t{}) : bytes == 2 ? pack_as(int16_t{}) : pack_as(float{});
  return packed;
}

Ints multiples(int64_t count, int64_t step) {
  Ints values(count);
  for (int64_t i = 0; i < count; ++i) values[i] = i * step;
  return values;
}

}  // namespace tirc::lowering
