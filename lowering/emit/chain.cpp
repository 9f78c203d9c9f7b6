// A chain of convolutions. Each link makes one row at a time, after asking the link before it for
// whichever rows of its window are still missing.
#include "lowering/emit/kernels.h"

namespace tirc::lowering {
namespace {

int64_t tile_width(const ChainKernel::Link& link) {
  const auto* product = std::get_if<ProductKernel>(&link.body);
  return product != nullptr ? product->blocking.tile().rows
                            : std::get<DepthwiseKernel>(link.body).tiling.widths[0];
}

class ChainEmitter {
 public:
  ChainEmitter(Scope& scope, const ChainKernel& kernel)
      : scope_(scope), code_(scope.code()), kernel_(kernel), tiles_(kernel.links.size()) {
    for (size_t i = 1; i < kernel.links.size(); ++i) next_rows_.emplace_back(code_, 0);
  }

  void emit(const Units& units) {
    scope_.bind(kernel_.rings, scope_.dim(kernel_.rings_offset));
    const ChainKernel::Link& last = kernel_.links.back();
    const Dim columns = last.window.result_shape[2];
    const Dim strips = max(ceil_div(columns, kernel_.strip_width), 1);
    const Val height = scope_.dim(last.window.result_shape[1]), width = scope_.dim(columns);
    const Val step =
        scope_.dim(ceil_div(ceil_div(columns, strips), tile_width(last)) * tile_width(last));
    const Var next(code_, units.first);
    code_.loop_while([&] { return next.get() < units.end; },
                     [&] {
                       const Val image = unsigned_quotient(next.get(), height);
                       const Val top = next.get() - image * height;
                       const Val bottom = min(units.end - image * height, height);
                       code_.loop(0, width, step, [&](Val x) {
                         emit_strip(image, {top, bottom}, {x, min(x + step, width)});
                       });
                       next.set(image * height + bottom);
                     });
  }

 private:
  void emit_strip(Val image, const Units& rows, Units columns) {
    for (size_t index = kernel_.links.size(); index-- > 0;) {
      const ChainKernel::Link& link = kernel_.links[index];
      const Window& window = link.window;
      const int64_t tile = tile_width(link);
      const Val width = scope_.dim(window.result_shape[2]);
      if (kernel_.strip_width == Dim::max_size) columns = {code_.constant(DType::i64, 0), width};
      const Units tiles{unsigned_quotient(columns.first, tile),
                        unsigned_quotient(columns.end + (tile - 1), tile)};
      tiles_[index] = tiles;
      // The last tile of a row moves back to end with it.
      const Val first = min(tiles.first * tile, width - tile),
                last = min(tiles.end * tile, width) - 1;
      const Val before = scope_.dim(window.before[1]),
                image_width = scope_.dim(window.image_shape[2]);
      columns = {min(max(first * window.strides[1] - before, 0), image_width),
                 max(min(last * window.strides[1] - before + window.span(1), image_width), 0)};
    }
    for (const Var& next : next_rows_) next.set(0);
    code_.loop(rows.first, rows.end, 1,
               [&](Val y) { emit_row(kernel_.links.size() - 1, image, y); });
  }

  void emit_row(size_t index, Val image, Val y) {
    const ChainKernel::Link& link = kernel_.links[index];
    const Window& window = link.window;
    if (index > 0) {
      const Var& next = next_rows_[index - 1];
      const Val top = y * window.strides[0] - scope_.dim(window.before[0]);
      const Val end = min(top + window.span(0), scope_.dim(window.image_shape[1]));
      code_.loop(max(next.get(), top), end, 1, [&](Val row) { emit_row(index - 1, image, row); });
      next.set(max(next.get(), end));
    }
    const Scope::Level level(scope_);
    const Val first = (image * scope_.dim(window.result_shape[1]) + y) * scope_.dim(link.row_units);
    const Units& tiles = tiles_[index];
    if (const auto* product = std::get_if<ProductKernel>(&link.body))
      return lowering::emit(scope_, *product, {first + tiles.first, first + tiles.end});
    const Val end = min(tiles.end * tile_width(link), scope_.dim(window.result_shape[2]));
    lowering::emit(scope_, std::get<DepthwiseKernel>(link.body), {first, first + 1},
                   {tiles.first * tile_width(link), end});
  }

  Scope& scope_;
  Code& code_;
  const ChainKernel& kernel_;
  std::vector<Units> tiles_;    // Of each link's rows, for the current strip.
  std::vector<Var> next_rows_;  // That each link but the last has still to make.
};

}  // namespace

void emit(Scope& scope, const ChainKernel& kernel, const Units& units) {
  ChainEmitter(scope, kernel).emit(units);
}

}  // namespace tirc::lowering
