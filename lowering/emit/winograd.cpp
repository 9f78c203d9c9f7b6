// Winograd's convolution. A block of patches is transformed; then, for each panel, it is multiplied
// at every point and transformed back, while its products are still in the cache.
#include <cmath>
#include <utility>

#include "lowering/emit/kernels.h"
#include "lowering/emit/tiles.h"

namespace tirc::lowering {
namespace {

using Roots = std::vector<double>;

// Applies the polynomial Π (x² - r²), over all roots r but `skipped`, to d[first], d[first + 2]...
Val vanishing(const Vals& d, size_t first, const Roots& roots, double skipped) {
  std::vector<double> coefficients{1};
  for (const double root : roots) {
    if (root == skipped) continue;
    coefficients.insert(coefficients.begin(), 0);
    for (size_t i = 0; i + 1 < coefficients.size(); ++i)
      coefficients[i] -= root * root * coefficients[i + 1];
  }
  Val sum = d[first + 2 * (coefficients.size() - 1)];
  for (size_t i = 0; i + 1 < coefficients.size(); ++i)
    sum = multiply_add(d[first + 2 * i], coefficients[i], sum);
  return sum;
}

// B^T d. A root and its negative share their even and odd parts.
Vals transform_input(const Vals& pixels, const WinogradAxis& axis) {
  const Roots roots = axis.roots();
  Vals d, odd_pixels;
  for (int64_t i = 0; i < axis.side(); ++i)
    (i % axis.stride == 0 ? d : odd_pixels).push_back(pixels[i]);
  Vals points{vanishing(d, 0, roots, 0)};
  for (const double root : roots) {
    const Val even = vanishing(d, 2, roots, root);
    const Val odd = vanishing(d, 1, roots, root);
    points.insert(points.end(), {multiply_add(odd, root, even), multiply_add(odd, -root, even)});
  }
  points.push_back(vanishing(d, 1, roots, 0));
  points.insert(points.end(), odd_pixels.begin(), odd_pixels.end());
  return points;
}

// A^T p.
Vals transform_output(const Vals& points, const WinogradAxis& axis) {
  if (axis.side() == 1) return points;
  const Roots roots = axis.roots();
  Vals results(axis.results);
  results.front() = points.front();
  results.back() = points[axis.interpolated() - 1];
  for (size_t r = 0; r < roots.size(); ++r) {
    const Vals parts{points[2 * r + 1] + points[2 * r + 2], points[2 * r + 1] - points[2 * r + 2]};
    for (size_t i = 0; i < results.size(); ++i) {
      const double factor = std::pow(roots[r], i);
      if (results[i].raw() == nullptr) {
        results[i] = parts[i % 2] * factor;
      } else {
        results[i] = factor == 1 ? results[i] + parts[i % 2]
                                 : multiply_add(parts[i % 2], factor, results[i]);
      }
    }
  }
  for (int64_t i = 0; i < axis.side() - axis.interpolated(); ++i)
    results[i] = results[i] + points[axis.interpolated() + i];
  return results;
}

// Vectors at the points of a patch.
struct Grid {
  Ptr first;
  std::array<Val, 2> strides;
};

class WinogradEmitter {
 public:
  WinogradEmitter(Scope& scope, const WinogradKernel& kernel)
      : scope_(scope),
        code_(scope.code()),
        kernel_(kernel),
        panels_(kernel.blocking.panels),
        tile_(panels_.tile),
        axes_(kernel.axes),
        inputs_(scope.pointer(kernel.inputs)),
        products_(scope.pointer(kernel.products)),
        half_done_(code_.stack(tile_.step->sum, kernel.points() * tile_.lanes)),
        corners_(code_.stack(DType::i64, 3 * kernel.blocking.block_rows())),
        next_patches_(code_.stack(DType::i64, kernel.blocking.block_rows())) {}

  void emit(const Units& units) {
    const Dim patches = product(kernel_.patch_counts());
    for_each_block(scope_, kernel_.blocking, 1, patches, units, [&](const TileBlock& block) {
      const Val first = block.first_tile * tile_.rows;
      const Val count = min(block.end_tile * tile_.rows, scope_.dim(patches)) - first;
      code_.loop(0, count, 1, [&](Val row) { read_patch(first + row, row); });
      code_.loop(0, count, 1, [&](Val row) { note_next_patch(first + count + row, row); });
      code_.loop(block.first_panel, block.end_panel, 1, [&](Val panel) {
        multiply(panel, block.end_tile - block.first_tile);
        code_.loop(0, count, 1, [&](Val row) { write_patch(panel, row); });
      });
    });
  }

 private:
  Vals load_line(const Grid& grid, int axis, Val line) const {
    const Ptr first = grid.first + line * grid.strides[1 - axis];
    Vals points;
    for (int64_t i = 0; i < axes_[axis].side(); ++i)
      points.push_back((first + grid.strides[axis] * i).load(tile_.lanes));
    return points;
  }

  void transform_lines(int axis, const Grid& from, const Grid& to,
                       const std::function<Vals(const Vals&)>& transform) const {
    code_.loop(0, axes_[1 - axis].side(), 1, [&](Val line) {
      const Vals results = transform(load_line(from, axis, line));
      const Ptr first = to.first + line * to.strides[1 - axis];
      for (int64_t i = 0; i < std::ssize(results); ++i)
        (first + to.strides[axis] * i).store(results[i]);
    });
  }

  // Row by row, with each point so many floats after the one before.
  Grid grid(Ptr first, int64_t pitch) const {
    return {first, {number(axes_[1].side() * pitch), number(pitch)}};
  }

  Val number(int64_t value) const { return code_.constant(DType::i64, value); }

  // A patch's image, and its first row and column in the result.
  Dims bind_patch(Val patch) {
    const Dim symbol = Dim::index("$#patch", Dim::max_size * Dim::max_size);
    scope_.bind(symbol, patch);
    const Dims index = unravel(symbol, kernel_.patch_counts());
    return {index[0], axes_[0].first_result(index[1]), axes_[1].first_result(index[2])};
  }

  void note_next_patch(Val patch, Val row) {
    if (!kernel_.image) return;
    const Scope::Level level(scope_);
    const Dims index = bind_patch(patch);
    const Dims& before = kernel_.window.before;
    const Place corner = kernel_.image->at(
        {index[0], index[1] * axes_[0].stride - before[0], index[2] * axes_[1].stride - before[1]});
    (next_patches_ + row).store(scope_.pointer(corner).address());
  }

  // While one point is multiplied, the next block's pixels at that point arrive. A patch shares its
  // first columns with the one before.
  void look_ahead(Val panel, Val point, Val row) {
    if (!kernel_.image) return;
    const auto& [down, across] = axes_;
    const Val y = unsigned_quotient(point, across.side());
    const Val x = point - y * across.side();
    const int64_t part = ceil_div(kernel_.ins, panels_.count()).value();
    const Dims& strides = kernel_.image->strides;
    const Val offset = y * scope_.dim(strides[1] * down.dilation) +
                       x * scope_.dim(strides[2] * across.dilation) + panel * part;
    code_.branch(x >= (across.dilation == 1 ? across.taps - across.stride : 0), [&] {
      for (int i = 0; i < tile_.rows; ++i)
        prefetch(code_,
                 code_.pointer((next_patches_ + row + i).load(), kernel_.image->dtype) + offset,
                 part);
    });
  }

  void read_patch(Val patch, Val row) {
    const Scope::Level level(scope_);
    const Dims index = bind_patch(patch);
    Vals corner;
    for (int axis = 0; axis < 3; ++axis)
      (corners_ + row * 3 + axis).store(corner.emplace_back(scope_.dim(index[axis])));
    scope_.bind(kernel_.corner[0], corner[0]);
    const auto read = [&](Val piece) {
      const Val down = unsigned_quotient(piece, axes_[1].pieces);
      read_piece({corner[1], corner[2]}, {down, piece - down * axes_[1].pieces},
                 inputs_ + row * kernel_.row_elements() + piece * kernel_.ins);
    };
    if (kernel_.pieces() == 1) return read(number(0));
    code_.loop(0, kernel_.pieces(), 1, read);
  }

  // The piece's pixels, in place or else padded in the scratch.
  Grid piece_pixels(const std::array<Val, 2>& result, const std::array<Val, 2>& piece) {
    const Window& window = kernel_.window;
    Val inside = code_.constant(DType::boolean, kernel_.image ? 1 : 0);
    for (int i = 0; i < 2; ++i) {
      const WinogradAxis& axis = axes_[i];
      const Val source = result[i] * axis.stride + piece[i] * (axis.taps * axis.dilation) -
                         scope_.dim(window.before[i]);
      scope_.bind(kernel_.corner[i + 1], source);
      if (kernel_.image)
        inside =
            inside & (source >= 0) &
            (source + (axis.side() - 1) * axis.dilation < scope_.dim(window.image_shape[i + 1]));
    }
    code_.branch(~inside, [&] {
      for (const Nest& nest : kernel_.staging) lowering::emit(scope_, nest);
    });
    Grid pixels = grid(scope_.pointer(kernel_.patch), kernel_.ins);
    if (!kernel_.image) return pixels;
    const Ptr in_place = scope_.pointer(kernel_.image->at(kernel_.corner));
    pixels.first =
        code_.pointer(select(inside, in_place.address(), pixels.first.address()), in_place.dtype());
    for (int i = 0; i < 2; ++i) {
      const Dim stride = kernel_.image->strides[i + 1] * axes_[i].dilation;
      if (!stride.is_constant() || stride.value() != pixels.strides[i].constant())
        pixels.strides[i] = select(inside, scope_.dim(stride), pixels.strides[i]);
    }
    return pixels;
  }

  void read_piece(const std::array<Val, 2>& result, const std::array<Val, 2>& piece, Ptr target) {
    const Scope::Level level(scope_);
    const Grid pixels = piece_pixels(result, piece);
    const auto transform = [&](int axis, const Grid& from, const Grid& to) {
      transform_lines(axis, from, to,
                      [&](const Vals& line) { return transform_input(line, axes_[axis]); });
    };
    for_each_span(code_, 0, kernel_.ins, tile_.lanes, kernel_.ins % tile_.lanes == 0, [&](Val c) {
      const Grid from{pixels.first + c, pixels.strides};
      const Grid to = grid(target + c, kernel_.input_plane_elements());
      if (axes_[0].side() == 1) return transform(1, from, to);
      if (axes_[1].side() == 1) return transform(0, from, to);
      transform(1, from, grid(half_done_, tile_.lanes));
      transform(0, grid(half_done_, tile_.lanes), to);
    });
  }

  Val filter_point(Val point) const {
    if (kernel_.filter_points() == kernel_.points()) return point;
    const auto& [down, across] = axes_;
    const Val y = unsigned_quotient(point, across.side());
    return min(y, down.filter_points() - 1) * across.filter_points() +
           min(point - y * across.side(), across.filter_points() - 1);
  }

  // Rows past the block's last patch hold anything, and their products are never read.
  void multiply(Val panel, Val tiles) {
    const int64_t depth = kernel_.depth();
    const int64_t group_panels = panels_.count().value() / kernel_.groups;
    const Ptr inputs =
        inputs_ + (kernel_.groups == 1 ? Val(0) : unsigned_quotient(panel, group_panels) * depth);
    const Ptr weights = scope_.pointer(kernel_.filter) +
                        panels_.start(panel, number(kernel_.filter_points() * depth));
    switch_on_panel(code_, panels_, panel, [&](const RegisterTile& tile, bool) {
      const int64_t point_elements = tile.panel_offset(depth);
      code_.loop(0, kernel_.points(), 1, [&](Val point) {
        const Ptr matrix = weights + filter_point(point) * point_elements;
        const Prefetcher prefetcher(code_, matrix + point_elements, number(point_elements),
                                    tiles * depth, kernel_.blocking);
        code_.loop(0, tiles * tile.rows, tile.rows, [&](Val row) {
          look_ahead(panel, point, row);
          const Vals sums = multiply_tile(
              scope_, tile,
              {inputs + point * kernel_.input_plane_elements() + row * kernel_.row_elements(),
               number(kernel_.row_elements()),
               {{number(depth), number(1)}},
               matrix,
               kernel_.blocking.prefetch_lines > 0 ? &prefetcher : nullptr});
          const Ptr out =
              products_ + point * kernel_.product_plane_elements() + row * tile_.columns();
          for (int i = 0; i < tile.rows; ++i) {
            for (int v = 0; v < tile.vectors; ++v)
              (out + (i * tile_.columns() + int64_t{v} * tile.lanes))
                  .store(sums[i * tile.vectors + v]);
          }
        });
      });
    });
  }

  void write_patch(Val panel, Val row) {
    const Scope::Level level(scope_);
    const Dims& shape = kernel_.window.result_shape;
    scope_.bind(kernel_.position[0], (corners_ + row * 3).load());
    const Val top = (corners_ + row * 3 + 1).load();
    const Val left = (corners_ + row * 3 + 2).load();
    const int lanes = tile_.lanes;
    const WinogradAxis& down = axes_[0];
    const int64_t outs = panels_.columns.value();
    const Val rows =
        min(unsigned_quotient(scope_.dim(shape[1] + down.dilation - 1) - top, down.dilation),
            down.results);
    const Val first = panel * tile_.columns();
    code_.loop(0, min(outs - first, tile_.columns()), lanes, [&](Val column) {
      Grid points =
          grid(products_ + row * tile_.columns() + column, kernel_.product_plane_elements());
      if (down.side() > 1) {
        const Grid products = std::exchange(points, grid(half_done_, lanes));
        transform_lines(0, products, points,
                        [&](const Vals& line) { return transform_output(line, axes_[0]); });
      }
      code_.loop(0, rows, 1, [&](Val y) {
        const Vals results = transform_output(load_line(points, 1, y), axes_[1]);
        for (int64_t x = 0; x < std::ssize(results); ++x) {
          const Val at = left + x * axes_[1].dilation;
          code_.branch(x == 0 && axes_[1].dilation == 1 ? Val(1) : at < scope_.dim(shape[2]), [&] {
            const Scope::Level pixel(scope_);
            scope_.bind(kernel_.position[1], top + y * axes_[0].dilation);
            scope_.bind(kernel_.position[2], at);
            scope_.bind_lanes(kernel_.position[3], min(first + column, outs - lanes), lanes);
            scope_.accumulator = [&](int) { return results[x]; };
            scope_.store(kernel_.store);
          });
        }
      });
    });
  }

  Scope& scope_;
  Code& code_;
  const WinogradKernel& kernel_;
  const Panels& panels_;
  const RegisterTile& tile_;
  const std::array<WinogradAxis, 2>& axes_;
  Ptr inputs_;
  Ptr products_;
  Ptr half_done_;     // A patch between the transforms along its two axes.
  Ptr corners_;       // Each patch's image, and its first row and column in the result.
  Ptr next_patches_;  // The addresses of the next block's.
};

}  // namespace

void emit(Scope& scope, const WinogradKernel& kernel, const Units& units) {
  WinogradEmitter(scope, kernel).emit(units);
}

}  // namespace tirc::lowering
