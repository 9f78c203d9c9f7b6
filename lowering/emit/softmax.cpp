// A matmul, a softmax and the weights' user, one block of rows after another.
#include "lowering/emit/kernels.h"
#include "lowering/emit/tiles.h"

namespace tirc::lowering {
namespace {

// Takes the place of a weight that has been selected, and of those past the row's end.
constexpr double absent = -1;

// The first of the largest weights. A row that has a NaN has nothing else, and then any counts.
Val find_largest(Code& code, Ptr weights, Val count, int lanes) {
  const Var largest(code, code.constant(weights.dtype(), 0, lanes));
  code.loop(0, count, lanes,
            [&](Val i) { largest.set(max((weights + i).load(lanes), largest.get())); });
  const Val top = across_lanes(largest.get(), [](Val a, Val b) { return max(a, b); });
  const Var position(code, 0);
  for (const int width : {lanes, 1}) {
    code.loop_while([&] { return ~any(~((weights + position.get()).load(width) < top)); },
                    [&] { position.set(position.get() + width); });
  }
  return position.get();
}

void emit_selection(Scope& scope, const SoftmaxKernel::Selection& selection, Dim columns) {
  Code& code = scope.code();
  const int lanes = static_cast<int>(line_elements(selection.weights.dtype));
  const Val count = scope.dim(columns);
  code.loop(0, scope.dim(selection.row.end), 1, [&](Val row) {
    const Scope::Level level(scope);
    scope.bind(selection.row.symbol, row);
    const Ptr weights = scope.pointer(selection.weights);
    (weights + count).store(code.constant(weights.dtype(), absent, lanes));
    code.loop(0, scope.dim(selection.rank.end), 1, [&](Val rank) {
      const Scope::Level inner(scope);
      scope.bind(selection.rank.symbol, rank);
      const Val position = find_largest(code, weights, count, lanes);
      scope.pointer(selection.values).store((weights + position).load());
      scope.pointer(selection.positions).store(position);
      (weights + position).store(absent);
    });
  });
}

void emit_all_rows(Scope& scope, const ProductKernel& product) {
  const Scope::Level level(scope);
  const Val none = scope.code().constant(DType::i64, 0);
  emit(scope, product, {none, scope.dim(product.blocking.units(1, product.row.end))});
}

}  // namespace

void emit(Scope& scope, const SoftmaxKernel& kernel, const Units& units) {
  const Blocking blocks{kernel.scores.blocking.panels, kernel.block_tiles};
  const int tile_rows = blocks.tile().rows;
  for_each_block(scope, blocks, kernel.batches, kernel.rows, units, [&](const TileBlock& block) {
    const Val first = block.first_tile * tile_rows;
    scope.bind(kernel.block.batch, block.batch);
    scope.bind(kernel.block.first, first);
    scope.bind(kernel.block.count, min(block.end_tile * tile_rows, scope.dim(kernel.rows)) - first);
    emit_all_rows(scope, kernel.scores);
    emit(scope, kernel.softmax);
    if (const auto* product = std::get_if<ProductKernel>(&kernel.user)) {
      emit_all_rows(scope, *product);
    } else {
      emit_selection(scope, std::get<SoftmaxKernel::Selection>(kernel.user),
                     kernel.scores.column.end);
    }
  });
}

}  // namespace tirc::lowering
