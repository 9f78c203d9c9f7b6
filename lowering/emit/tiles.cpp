#include "lowering/emit/tiles.h"

#include "lowering/emit/arch/arch.h"

namespace tirc::lowering {
namespace {

constexpr int64_t most_unrolled_steps = 9;

// Joins neighbouring loops that walk the left operand as one.
std::vector<Depth> merged(const std::vector<Depth>& loops) {
  std::vector<Depth> result;
  for (const Depth& loop : loops) {
    if (loop.count.constant() == 1) continue;
    const std::optional<int64_t> turn = (loop.count * loop.left_stride).constant();
    if (!result.empty() && turn && result.back().left_stride.constant() == turn) {
      result.back() = {result.back().count * loop.count, loop.left_stride};
    } else {
      result.push_back(loop);
    }
  }
  return result;
}

// The sums of `lanes` columns from `first` on, out of one row's registers of a folded tile.
Val unfolded(Val registers, const Fold& fold, int first, int lanes) {
  const auto pick = [](Val from, int count, int start, int step) {
    std::vector<int> sources(count);
    for (int i = 0; i < count; ++i) sources[i] = std::min(start + i * step, from.lanes() - 1);
    return from.shuffled(sources);
  };
  Val sums = pick(registers, lanes * fold.ways, first * fold.ways, 1);
  for (int half = sums.lanes() / 2; half >= lanes; half /= 2) {
    const Val even = pick(sums, half, 0, 2);
    sums = even + pick(sums, half, 1, 2);
  }
  return sums;
}

class TileEmitter {
 public:
  TileEmitter(Scope& scope, const RegisterTile& tile, const TileOperands& operands, bool compact)
      : scope_(scope),
        code_(scope.code()),
        tile_(tile),
        operands_(operands),
        depth_(merged(operands.depth)),
        compact_(compact),
        run_(tile.depth_at_once()),
        row_registers_(tile.row_registers()) {
    if (run_ > 1)
      depth_.back() = {unsigned_quotient(depth_.back().count, run_),
                       depth_.back().left_stride * run_};
    for (int i = 0; i < tile.rows * row_registers_; ++i)
      sums_.emplace_back(code_, code_.constant(tile.step->sum, 0, tile.register_lanes()));
  }

  Vals emit() {
    walk(0, operands_.left, operands_.panel);
    Vals sums;
    for (const Var& sum : sums_) sums.push_back(sum.get());
    if (!tile_.fold) return sums;
    const int last = std::max(tile_.fold->columns - tile_.lanes, 0);
    Vals totals;
    for (auto row = sums.begin(); row != sums.end(); row += row_registers_) {
      const Val registers = side_by_side({row, row + row_registers_});
      for (int v = 0; v < tile_.vectors; ++v)
        totals.push_back(
            unfolded(registers, *tile_.fold, std::min(v * tile_.lanes, last), tile_.lanes));
    }
    return totals;
  }

 private:
  Val steps_from(size_t level) const {
    Val steps = code_.constant(DType::i64, 1);
    for (size_t i = level; i < depth_.size(); ++i) steps = steps * depth_[i].count;
    return steps;
  }

  void walk(size_t level, Ptr left, Ptr panel) {
    if (level == depth_.size()) return step(left, panel);
    const Depth& loop = depth_[level];
    const Val panel_stride = steps_from(level + 1) * tile_.panel_offset(run_);
    const auto turns = [&](Val first, int64_t count) {
      const Ptr first_left = left + first * loop.left_stride;
      const Ptr first_panel = panel + first * panel_stride;
      for (int64_t i = 0; i < count; ++i)
        walk(level + 1, first_left + loop.left_stride * i, first_panel + panel_stride * i);
    };
    const std::optional<int64_t> steps = steps_from(level).constant();
    if (!compact_ && steps && *steps <= most_unrolled_steps)
      return turns(code_.constant(DType::i64, 0), *loop.count.constant());
    Val done = code_.constant(DType::i64, 0);
    if (!compact_ && level + 1 == depth_.size()) {
      const int64_t unroll = tile_.turn_depth() / run_;
      done = loop.count & -unroll;
      code_.loop(0, done, unroll, [&](Val first) {
        if (operands_.prefetcher != nullptr) operands_.prefetcher->advance();
        if (tile_.step->by_lane && !tile_.fold && loop.left_stride.constant() == run_)
          return steps_by_lane(left + first * run_, panel + first * panel_stride,
                               static_cast<int>(unroll));
        turns(first, unroll);
      });
    }
    code_.loop(done, loop.count, 1, [&](Val first) { turns(first, 1); });
  }

  void add(int row, int vector, Val factor, Val right) {
    const Var& sum = sums_[row * row_registers_ + vector];
    sum.set(pinned(scope_, dot(*tile_.step, factor, right, sum.get())));
  }

  // Each row loads the elements of all these steps as one vector.
  void steps_by_lane(Ptr left, Ptr panel, int count) {
    const DotStep& step = *tile_.step;
    const int elements = tile_.lanes * step.depth;
    Vals rows;
    for (int row = 0; row < tile_.rows; ++row)
      rows.push_back((left + operands_.row_stride * row).as(step.sum).load(count));
    for (int i = 0; i < count; ++i) {
      for (int v = 0; v < tile_.vectors; ++v) {
        const Val right = (panel + (i * tile_.vectors + v) * elements).load(elements);
        for (int row = 0; row < tile_.rows; ++row)
          add(row, v, rows[row].part(i, 1).splat(tile_.lanes).bits_as(step.left), right);
      }
    }
  }

  void step(Ptr left, Ptr panel) {
    const DotStep& step = *tile_.step;
    if (step.by_lane && !tile_.fold) return steps_by_lane(left, panel, 1);
    const int elements = tile_.register_lanes() * step.depth;
    Vals right;
    for (int v = 0; v < row_registers_; ++v) right.push_back((panel + v * elements).load(elements));
    for (int row = 0; row < tile_.rows; ++row) {
      const Val factor = load_factor(left + operands_.row_stride * row);
      for (int v = 0; v < row_registers_; ++v) add(row, v, factor, right[v]);
    }
  }

  // The elements of one step are as wide as a sum, so they are repeated as one.
  Val load_factor(Ptr left) const {
    const DotStep& step = *tile_.step;
    if (const std::optional<Fold>& fold = tile_.fold) {
      if (fold->ways == 2)
        return left.as(DType::f64).load().splat(fold->lanes / 2).bits_as(step.left);
      return side_by_side(Vals(fold->lanes / fold->ways, left.load(fold->ways)));
    }
    if (step.depth == 1) return left.load();
    return left.as(step.sum).load().splat(tile_.lanes).bits_as(step.left);
  }

  Scope& scope_;
  Code& code_;
  const RegisterTile& tile_;
  const TileOperands& operands_;
  std::vector<Depth> depth_;
  bool compact_;
  int64_t run_;  // The depth that one step of the innermost loop takes.
  int row_registers_;
  std::vector<Var> sums_;
};

}  // namespace

Prefetcher::Prefetcher(Code& code, Ptr start, Val elements, Val steps, const Blocking& blocking)
    : start_(start.as(DType::u8)),
      lines_(blocking.prefetch_lines),
      step_bytes_(min(
          unsigned_quotient(elements * (size_bytes(start.dtype()) * blocking.tile().turn_depth()),
                            max(steps, 1)),
          line_bytes * lines_)),
      offset_(code, 0) {}

void Prefetcher::advance() const {
  const Val offset = offset_.get();
  for (int line = 0; line < lines_; ++line) (start_ + offset + line * line_bytes).prefetch();
  offset_.set(offset + step_bytes_);
}

Val dot(const DotStep& step, Val left, Val right, Val sums) {
  left = left.splat(right.lanes());
  if (step.sums == DotStep::Sums::last_operand)
    return intrinsic(step.intrinsic, {left, right, sums}, sums);
  if (step.sums == DotStep::Sums::first_operand)
    return intrinsic(step.intrinsic, {sums, left, right}, sums);
  if (step.widening.empty()) return sums + intrinsic(step.intrinsic, {left, right}, sums);
  const Val ones = sums.code().constant(DType::i16, 1, 2 * sums.lanes());
  return sums +
         intrinsic(step.widening, {intrinsic(step.intrinsic, {left, right}, ones), ones}, sums);
}

Vals multiply_tile(Scope& scope, const RegisterTile& tile, const TileOperands& operands,
                   bool compact) {
  vacate_registers(scope);
  return TileEmitter(scope, tile, operands, compact).emit();
}

Val pinned(Scope& scope, Val sum) {
  const Target& target = scope.target();
  if (sum.lanes() < 4 || sum.lanes() > target.real_registers.lanes(sum.dtype())) return sum;
  return scope.code().pin(sum, arch_of(target).vector_constraint);
}

void vacate_registers(Scope& scope) {
  const Target& target = scope.target();
  scope.code().vacate_vector_registers(arch_of(target).vector_register,
                                       target.real_registers.count);
}

void prefetch(Code& code, Ptr first, int64_t elements) {
  const int64_t line = line_elements(first.dtype());
  if (elements > most_unrolled_steps * line)
    return code.loop(0, elements, line, [&](Val i) { (first + i).prefetch(); });
  for (int64_t i = 0; i < elements; i += line) (first + i).prefetch();
}

void for_each_block(Scope& scope, const Blocking& blocking, Dim batches, Dim rows,
                    const Units& units, const std::function<void(const TileBlock&)>& body) {
  Code& code = scope.code();
  const Val tiles = scope.dim(ceil_div(rows, blocking.tile().rows));
  const Val by_panels = scope.dim(blocking.split_panels) != 0;
  const Val first_panel = select(by_panels, units.first, 0);
  const Val end_panel = select(by_panels, units.end, scope.dim(blocking.panels.count()));
  const Val end = select(by_panels, scope.dim(batches) * tiles, units.end);
  const Var next(code, select(by_panels, 0, units.first));
  code.loop_while([&] { return next.get() < end; },
                  [&] {
                    const Val unit = next.get();
                    const Val batch = batches == 1 ? code.constant(DType::i64, 0)
                                                   : unsigned_quotient(unit, tiles);
                    const Val first = unit - batch * tiles;
                    const Val left = min(tiles - first, end - unit);
                    // The last two blocks share what is left, so that neither is tiny.
                    const int64_t most = blocking.block_tiles;
                    const Val count = select(left <= most, left, min((left + 1) >> 1, most));
                    const Scope::Level level(scope);
                    body({batch, first, first + count, first_panel, end_panel});
                    next.set(unit + count);
                  });
}

void switch_on_panel(Code& code, const Panels& panels, Val panel,
                     const std::function<void(const RegisterTile&, bool)>& body) {
  if (!panels.trimmed || floor_mod(panels.columns, panels.tile.columns()) == 0)
    return body(panels.tile, false);
  if (panels.count() == 1) return body(panels.last_tile(), true);
  code.branch(
      panel < panels.count().value() - 1, [&] { body(panels.tile, false); },
      [&] { body(panels.last_tile(), true); });
}

}  // namespace tirc::lowering
