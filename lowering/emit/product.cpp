// Matrix products: each block of rows is staged, then multiplied by each panel, tile by tile.
#include <algorithm>

#include "lowering/emit/kernels.h"
#include "lowering/emit/tiles.h"

namespace tirc::lowering {
namespace {

// Of the formula that scales an integer sum back. It needs no registers of its own.
constexpr int64_t rescaling_cost = 8;

class ProductEmitter {
 public:
  ProductEmitter(Scope& scope, const ProductKernel& kernel)
      : scope_(scope),
        code_(scope.code()),
        kernel_(kernel),
        panels_(kernel.blocking.panels),
        tile_(panels_.tile),
        rows_(scope.dim(kernel.row.end)),
        parked_pitch_(tile_.columns() + tile_.lanes),
        parked_(code_.stack(tile_.step->sum, tile_.rows * parked_pitch_) + tile_.lanes) {}

  void emit(const Units& units) {
    for_each_block(scope_, kernel_.blocking, kernel_.batch.end, kernel_.row.end, units,
                   [&](const TileBlock& block) { emit_block(block); });
  }

 private:
  // A part of the depth.
  struct Slice {
    Val first;
    Val last;  // Whether it is.
    Ptr sums;  // Where the current tile keeps those of the slices before.
  };

  // The last tile moves back to end at the last row.
  Val first_row_of(Val tile) const { return max(min(tile * tile_.rows, rows_ - tile_.rows), 0); }

  Val stride(Dim symbol) { return scope_.dim(stride_of(kernel_.left.offset, symbol).value_or(0)); }

  void stage() {
    const auto copy = [&] {
      for (const Nest& nest : kernel_.staging) lowering::emit(scope_, nest);
    };
    if (!kernel_.quantiser) return copy();
    const Quantiser& quantiser = *kernel_.quantiser;
    scope_.hoist_quotients(quantiser.floats.offset);
    code_.loop(scope_.dim(kernel_.first_row), scope_.dim(kernel_.end_row), 1, [&](Val row) {
      const Scope::Level level(scope_);
      scope_.bind(quantiser.row, row);
      copy();
      lowering::emit(scope_, quantiser);
    });
  }

  void emit_block(const TileBlock& block) {
    scope_.bind(kernel_.batch.symbol, block.batch);
    scope_.bind(kernel_.first_row, first_row_of(block.first_tile));
    scope_.bind(kernel_.end_row, min(block.end_tile * tile_.rows, rows_));
    scope_.hoist_quotients(kernel_.store);
    for (const Lookahead& lookahead : kernel_.lookaheads)
      scope_.hoist_quotients(lookahead.place.offset);
    stage();

    TileOperands operands;
    Val depth = code_.constant(DType::i64, 1);
    DimMap at_origin{{kernel_.row.symbol, 0}};
    for (const Loop& loop : kernel_.depth) {
      operands.depth.push_back({scope_.dim(loop.end), stride(loop.symbol)});
      depth = depth * operands.depth.back().count;
      at_origin[loop.symbol] = 0;
    }
    operands.row_stride = stride(kernel_.row.symbol);
    operands.left = scope_.pointer(kernel_.left.at(substitute(kernel_.left.offset, at_origin)));
    operands.panel = scope_.pointer(kernel_.right);

    const Blocking& blocking = kernel_.blocking;
    if (blocking.slice_depth == 0) return emit_panels(block, operands, depth, {});
    code_.loop(block.first_panel, block.end_panel, blocking.block_panels, [&](Val first_panel) {
      TileBlock part = block;
      part.first_panel = first_panel;
      part.end_panel = min(first_panel + blocking.block_panels, block.end_panel);
      const bool divides = floor_mod(kernel_.depth[0].end, blocking.slice_depth) == 0;
      // An empty depth still has one slice, whose sums are zeros.
      code_.loop(0, max(depth, 1), blocking.slice_depth, [&](Val first) {
        TileOperands slice = operands;
        Depth& loop = slice.depth[0];
        const Val length = code_.constant(DType::i64, blocking.slice_depth);
        loop.count = divides && depth.constant() ? length : min(depth - first, length);
        slice.left = slice.left + first * loop.left_stride;
        emit_panels(part, slice, depth, Slice{first, first + length >= depth});
      });
    });
  }

  // `origin` points to the first row and the first panel of the batch.
  void emit_panels(const TileBlock& block, const TileOperands& origin, Val depth,
                   std::optional<Slice> slice) {
    const Val panel_elements = tile_.panel_offset(depth);
    const Val steps = slice ? origin.depth[0].count : depth;
    const Val tiles = block.end_tile - block.first_tile;
    code_.loop(block.first_panel, block.end_panel, 1, [&](Val panel) {
      TileOperands operands = origin;
      operands.panel = origin.panel + panel * panel_elements;
      Val next = panel_elements;
      if (slice) {
        const Val to_next_slice =
            (block.first_panel - panel) * panel_elements + tile_.panel_offset(steps);
        const Val to_next_block = panel_elements - tile_.panel_offset(slice->first);
        next = tile_.panel_offset(slice->first) +
               select(panel + 1 < block.end_panel, next,
                      select(slice->last, to_next_block, to_next_slice));
      }
      const Prefetcher prefetcher(code_, operands.panel + next, tile_.panel_offset(steps),
                                  tiles * steps, kernel_.blocking);
      operands.prefetcher = kernel_.blocking.prefetch_lines > 0 ? &prefetcher : nullptr;
      code_.loop(block.first_tile, block.end_tile, 1, [&](Val tile) {
        const Val row = first_row_of(tile);
        operands.left = origin.left + row * operands.row_stride;
        if (!slice) {
          look_ahead(row, panel);
        } else {
          const Val number = (panel - block.first_panel) * tiles + (tile - block.first_tile);
          slice->sums = scope_.pointer(kernel_.partial_sums) + number * (tile_.rows * row_sums());
          code_.branch(slice->last, [&] { look_ahead(row, panel); });
        }
        emit_tile(operands, row, panel, slice);
      });
    });
  }

  int64_t row_sums() const { return int64_t{tile_.vectors} * tile_.lanes; }

  // Gives `finish` the tile's sums over the whole depth, once the last slice is in.
  void multiply(const RegisterTile& tile, TileOperands operands, bool compact,
                const std::optional<Slice>& slice, const std::function<void(const Vals&)>& finish) {
    if (!slice) return finish(multiply_tile(scope_, tile, operands, compact));
    operands.panel = operands.panel + tile.panel_offset(slice->first);
    std::vector<Var> totals;
    for (const Val& sum : multiply_tile(scope_, tile, operands, compact))
      totals.emplace_back(code_, sum);
    const auto place = [&](size_t i) { return slice->sums + static_cast<int64_t>(i) * tile.lanes; };
    code_.branch(slice->first != 0, [&] {
      for (size_t i = 0; i < totals.size(); ++i)
        totals[i].set(totals[i].get() + place(i).load(tile.lanes));
    });
    Vals sums;
    for (const Var& total : totals) sums.push_back(total.get());
    code_.branch(
        slice->last, [&] { finish(sums); },
        [&] {
          for (size_t i = 0; i < sums.size(); ++i) place(i).store(sums[i]);
        });
  }

  // Spread between the tiles, fetches from memory overlap with the arithmetic.
  void look_ahead(Val row, Val panel) {
    const Scope::Level level(scope_);
    scope_.bind(kernel_.row.symbol, row);
    scope_.bind(kernel_.column.symbol, panel * tile_.columns());
    const int64_t panels = panels_.count().is_constant() ? panels_.count().value() : 1;
    for (const Lookahead& lookahead : kernel_.lookaheads) {
      const Dim stride = stride_of(lookahead.place.offset, kernel_.row.symbol).value_or(0);
      const bool one_run = stride.is_constant() && stride.value() <= lookahead.elements;
      const int64_t elements =
          one_run ? lookahead.elements + (tile_.rows - 1) * stride.value() : lookahead.elements;
      // The panels share the work on what they all read.
      const bool shared = !depends_on(lookahead.place.offset, kernel_.column.symbol);
      const int64_t part = shared ? ceil_div(elements, panels).value() : elements;
      const Ptr first = scope_.pointer(lookahead.place) + (shared ? panel * part : Val(0));
      for (int i = 0; i < (one_run ? 1 : tile_.rows); ++i)
        prefetch(code_, first + scope_.dim(stride) * i, part);
    }
  }

  // Whole tiles with a short epilogue finish in registers. The others are parked on the stack.
  void emit_tile(const TileOperands& operands, Val row, Val panel,
                 const std::optional<Slice>& slice) {
    const Val column = panel * tile_.columns();
    const bool narrow = panels_.trimmed && panels_.columns.value() < tile_.lanes;
    const int64_t most_cost = most_unrolled_cost + (kernel_.quantiser ? rescaling_cost : 0);
    const bool unrolls = cost_of(kernel_.store.value) <= most_cost && !narrow;
    const Val all_columns = panels_.trimmed || floor_mod(panels_.columns, tile_.columns()) == 0
                                ? Val(1)
                                : column + tile_.columns() <= scope_.dim(panels_.columns);
    const Var parked(code_, slice ? slice->last : code_.constant(DType::boolean, 1));
    switch_on_panel(code_, panels_, panel, [&](const RegisterTile& tile, bool last) {
      const auto all_rows = [&] {
        multiply(tile, operands, false, slice, [&](const Vals& sums) {
          code_.branch(
              unrolls ? all_columns : Val(0),
              [&] {
                finish(sums, tile, last, row, column);
                parked.set(0);
              },
              [&] { park(sums, tile, last, parked_); });
        });
      };
      const auto one_row = [&](Val i) {
        RegisterTile flat = tile;
        flat.rows = 1;
        TileOperands own = operands;
        own.left = operands.left + i * operands.row_stride;
        std::optional<Slice> own_slice = slice;
        if (slice) own_slice->sums = slice->sums + i * row_sums();
        multiply(flat, own, true, own_slice,
                 [&](const Vals& sums) { park(sums, flat, last, parked_ + i * parked_pitch_); });
      };
      code_.branch(rows_ >= tile_.rows, all_rows, [&] { code_.loop(0, rows_, 1, one_row); });
    });
    const bool never_parked = unrolls && all_columns.constant() && rows_.constant();
    if (!never_parked) code_.branch(parked.get(), [&] { finish_parked(row, column); });
  }

  // From the panel's first column; negative where a lone last vector has moved back.
  int64_t column_of(int vector, bool last) const {
    if (!last) return int64_t{vector} * tile_.lanes;
    const int64_t panel = panels_.count().value() - 1;
    return panels_.first_column(panel, vector) - panel * tile_.columns();
  }

  void finish(const Vals& sums, const RegisterTile& tile, bool last, Val row, Val column) {
    for (int i = 0; i < tile.rows; ++i) {
      for (int v = 0; v < tile.vectors; ++v) {
        const Scope::Level level(scope_);
        scope_.bind(kernel_.row.symbol, row + i);
        scope_.bind_lanes(kernel_.column.symbol, column + column_of(v, last), tile.lanes);
        scope_.accumulator = [&](int) { return sums[i * tile.vectors + v].to(DType::f32); };
        scope_.store(kernel_.store);
      }
    }
  }

  void park(const Vals& sums, const RegisterTile& tile, bool last, Ptr first_row) const {
    for (int i = 0; i < tile.rows; ++i) {
      for (int v = 0; v < tile.vectors; ++v)
        (first_row + (i * parked_pitch_ + column_of(v, last))).store(sums[i * tile.vectors + v]);
    }
  }

  void finish_parked(Val row, Val column) {
    const Dim first_row = Dim::symbol("$#row");
    const Dim first_column = Dim::symbol("$#column");
    const Scope::Level level(scope_);
    scope_.bind(first_row, row);
    scope_.bind(first_column, column);
    Loop columns{kernel_.column.symbol, first_column,
                 min(first_column + tile_.columns(), panels_.columns)};
    if (panels_.count() == 1) {
      columns = kernel_.column;
    } else if (floor_mod(panels_.columns, tile_.columns()) == 0) {
      columns.end = first_column + tile_.columns();
    } else if (panels_.trimmed) {
      columns.begin = min(first_column, panels_.columns - tile_.lanes);
    }
    scope_.accumulator = [&](int lanes) {
      const Dim position =
          (kernel_.row.symbol - first_row) * parked_pitch_ + kernel_.column.symbol - first_column;
      return (parked_ + scope_.dim(position)).load(lanes).to(DType::f32);
    };
    const Loop rows{kernel_.row.symbol, first_row, first_row + min(kernel_.row.end, tile_.rows)};
    lowering::emit(scope_, Nest{{rows, columns}, kernel_.store});
  }

  Scope& scope_;
  Code& code_;
  const ProductKernel& kernel_;
  const Panels& panels_;
  const RegisterTile& tile_;
  Val rows_;
  int64_t parked_pitch_;
  Ptr parked_;
};

}  // namespace

void emit(Scope& scope, const ProductKernel& kernel, const Units& units) {
  ProductEmitter(scope, kernel).emit(units);
}

}  // namespace tirc::lowering
