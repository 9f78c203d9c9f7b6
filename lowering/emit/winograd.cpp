// Winograd's convolution. A block of patches is transformed; then, for each panel, it is multiplied
// at every point and transformed back, while its products are still in the cache.
#include <cmath>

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
Vals transform_input(const Vals& d, const Roots& roots) {
  Vals points{vanishing(d, 0, roots, 0)};
  for (const double root : roots) {
    const Val even = vanishing(d, 2, roots, root);
    const Val odd = vanishing(d, 1, roots, root);
    points.insert(points.end(), {multiply_add(odd, root, even), multiply_add(odd, -root, even)});
  }
  points.push_back(vanishing(d, 1, roots, 0));
  return points;
}

// A^T p.
Vals transform_output(const Vals& points, const Roots& roots) {
  Vals results(points.size() - 2);
  results.front() = points.front();
  results.back() = points.back();
  for (size_t r = 0; r < roots.size(); ++r) {
    const Vals parts{points[2 * r + 1] + points[2 * r + 2], points[2 * r + 1] - points[2 * r + 2]};
    for (size_t i = 0; i < results.size(); ++i) {
      const Val term = i == 0 ? parts[0] : parts[i % 2] * std::pow(roots[r], i);
      results[i] = results[i].raw() == nullptr ? term : results[i] + term;
    }
  }
  return results;
}

class WinogradEmitter {
 public:
  WinogradEmitter(Scope& scope, const WinogradKernel& kernel)
      : scope_(scope),
        code_(scope.code()),
        kernel_(kernel),
        panels_(kernel.blocking.panels),
        tile_(panels_.tile),
        side_(kernel.m + 2),
        inputs_(scope.pointer({scratch_buffer, kernel.patch_floats()})),
        products_(inputs_ + kernel.points() * kernel.input_plane_floats()),
        half_done_(code_.stack(DType::f32, kernel.points() * tile_.lanes)),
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
  Vals load_line(Ptr first, Val stride) const {
    Vals line;
    for (int64_t i = 0; i < side_; ++i) line.push_back((first + stride * i).load(tile_.lanes));
    return line;
  }

  static void store_line(const Vals& line, Ptr first, int64_t stride) {
    for (int64_t i = 0; i < std::ssize(line); ++i) (first + i * stride).store(line[i]);
  }

  Val number(int64_t value) const { return code_.constant(DType::i64, value); }

  // A patch's image, row and column among the patches.
  Dims bind_patch(Val patch) {
    const Dim symbol = Dim::index("$#patch", Dim::max_size * Dim::max_size);
    scope_.bind(symbol, patch);
    return unravel(symbol, kernel_.patch_counts());
  }

  void note_next_patch(Val patch, Val row) {
    if (!kernel_.image) return;
    const Scope::Level level(scope_);
    const Dims index = bind_patch(patch);
    const Dims& before = kernel_.window.before;
    const Place corner = kernel_.image->at(
        {index[0], index[1] * kernel_.m - before[0], index[2] * kernel_.m - before[1]});
    (next_patches_ + row).store(scope_.pointer(corner).address());
  }

  // While one point is multiplied, the next block's pixels at that point arrive. A patch shares its
  // first two columns with the one before.
  void look_ahead(Val panel, Val point, Val row) {
    if (!kernel_.image) return;
    const Val y = unsigned_quotient(point, side_);
    const Val x = point - y * side_;
    const int64_t part = ceil_div(kernel_.ins, panels_.count()).value();
    code_.branch(x >= 2, [&] {
      const Val offset = y * scope_.dim(kernel_.image->strides[1]) +
                         x * scope_.dim(kernel_.image->strides[2]) + panel * part;
      for (int i = 0; i < tile_.rows; ++i)
        prefetch_floats(code_, code_.pointer((next_patches_ + row + i).load(), DType::f32) + offset,
                        part);
    });
  }

  void read_patch(Val patch, Val row) {
    const Scope::Level level(scope_);
    const Dims index = bind_patch(patch);
    const Window& window = kernel_.window;
    Val inside = code_.constant(DType::boolean, kernel_.image ? 1 : 0);
    for (int axis = 0; axis < 3; ++axis) {
      const Val result = scope_.dim(axis == 0 ? index[0] : index[axis] * kernel_.m);
      (corners_ + row * 3 + axis).store(result);
      const Val source = axis == 0 ? result : result - scope_.dim(window.before[axis - 1]);
      scope_.bind(kernel_.corner[axis], source);
      if (axis > 0 && kernel_.image)
        inside = inside & (source >= 0) & (source + side_ <= scope_.dim(window.image_shape[axis]));
    }
    code_.branch(~inside, [&] {
      for (const Nest& nest : kernel_.staging) lowering::emit(scope_, nest);
    });
    Ptr pixels = scope_.pointer({scratch_buffer, 0});
    Val row_stride = number(side_ * kernel_.ins);
    Val pixel_stride = number(kernel_.ins);
    if (const std::optional<View>& image = kernel_.image) {
      const Ptr in_place = scope_.pointer(image->at(kernel_.corner));
      pixels = code_.pointer(select(inside, in_place.address(), pixels.address()), DType::f32);
      row_stride = select(inside, scope_.dim(image->strides[1]), row_stride);
      if (image->strides[2] != kernel_.ins)
        pixel_stride = select(inside, scope_.dim(image->strides[2]), pixel_stride);
    }

    const int lanes = tile_.lanes;
    const int64_t plane = kernel_.input_plane_floats();
    const Roots roots = kernel_.roots();
    for_each_span(code_, 0, kernel_.ins, lanes, kernel_.ins % lanes == 0, [&](Val c) {
      code_.loop(0, side_, 1, [&](Val y) {
        store_line(transform_input(load_line(pixels + c + y * row_stride, pixel_stride), roots),
                   half_done_ + y * lanes, side_ * lanes);
      });
      code_.loop(0, side_, 1, [&](Val x) {
        store_line(
            transform_input(load_line(half_done_ + x * (side_ * lanes), number(lanes)), roots),
            inputs_ + row * kernel_.ins + c + x * plane, side_ * plane);
      });
    });
  }

  // Rows past the block's last patch hold anything, and their products are never read.
  void multiply(Val panel, Val tiles) {
    const int64_t depth = kernel_.depth();
    const int64_t group_panels = panels_.count().value() / kernel_.groups;
    const Ptr inputs =
        inputs_ + (kernel_.groups == 1 ? Val(0) : unsigned_quotient(panel, group_panels) * depth);
    const Ptr weights =
        scope_.pointer(kernel_.filter) + panel * (kernel_.points() * depth * tile_.columns());
    switch_on_panel(code_, panels_, panel, [&](const RegisterTile& tile, bool) {
      const int64_t point_floats = depth * tile.columns();
      code_.loop(0, kernel_.points(), 1, [&](Val point) {
        const Ptr matrix = weights + point * point_floats;
        const Prefetcher prefetcher(code_, matrix + point_floats, number(point_floats),
                                    tiles * depth, std::max(kernel_.blocking.prefetch_lines, 1));
        code_.loop(0, tiles * tile.rows, tile.rows, [&](Val row) {
          look_ahead(panel, point, row);
          const Vals sums =
              multiply_tile(scope_, tile,
                            {inputs + point * kernel_.input_plane_floats() + row * kernel_.ins,
                             number(kernel_.ins),
                             {{number(depth), number(1)}},
                             matrix,
                             kernel_.blocking.prefetch_lines > 0 ? &prefetcher : nullptr});
          const Ptr out =
              products_ + point * kernel_.product_plane_floats() + row * tile_.columns();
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
    const int64_t plane = kernel_.product_plane_floats();
    const int64_t outs = panels_.columns.value();
    const Roots roots = kernel_.roots();
    const Val first = panel * tile_.columns();
    code_.loop(0, min(outs - first, tile_.columns()), lanes, [&](Val column) {
      code_.loop(0, side_, 1, [&](Val x) {
        const Ptr points = products_ + row * tile_.columns() + column + x * plane;
        store_line(transform_output(load_line(points, number(side_ * plane)), roots),
                   half_done_ + x * lanes, side_ * lanes);
      });
      code_.loop(0, min(scope_.dim(shape[1]) - top, kernel_.m), 1, [&](Val y) {
        const Vals results =
            transform_output(load_line(half_done_ + y * (side_ * lanes), number(lanes)), roots);
        for (int64_t x = 0; x < kernel_.m; ++x) {
          code_.branch(x == 0 ? Val(1) : left + x < scope_.dim(shape[2]), [&] {
            const Scope::Level pixel(scope_);
            scope_.bind(kernel_.position[1], top + y);
            scope_.bind(kernel_.position[2], left + x);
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
  int64_t side_;
  Ptr inputs_;
  Ptr products_;
  Ptr half_done_;     // A patch between the transforms along its two axes.
  Ptr corners_;       // Each patch's image, and its first row and column in the result.
  Ptr next_patches_;  // The addresses of the next block's.
};

}  // namespace

void emit(Scope& scope, const WinogradKernel& kernel, const Units& units) {
  scope.code().allow_contraction(kernel.store.contracts);
  WinogradEmitter(scope, kernel).emit(units);
}

}  // namespace tirc::lowering
