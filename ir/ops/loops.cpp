#include "ir/ops/loops.h"

#include <algorithm>
#include <cstring>

#include "ir/error.h"

namespace tirc {
namespace {

// Drops axes of size 1 and merges neighbours that every layout allows. A loop is a Row at offset 0.
std::vector<Row> merged_loops(const Ints& shape, const std::vector<Ints>& strides) {
  std::vector<Row> loops;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    Row loop{shape[axis]};
    bool merges = !loops.empty();
    for (size_t i = 0; i < strides.size(); ++i) {
      loop.steps[i] = strides[i][axis];
      merges = merges && loops.back().steps[i] == loop.steps[i] * loop.count;
    }
    if (merges) {
      loop.count *= loops.back().count;
      loops.pop_back();
    }
    loops.push_back(loop);
  }
  return loops;
}

Row take_last(std::vector<Row>& loops) {
  if (loops.empty()) return {};
  const Row last = loops.back();
  loops.pop_back();
  return last;
}

void walk(std::span<const Row> loops, Row row, const std::function<void(const Row&)>& visit) {
  if (loops.empty()) return visit(row);
  for (int64_t i = 0; i < loops[0].count; ++i) {
    walk(loops.subspan(1), row, visit);
    for (size_t k = 0; k < row.offsets.size(); ++k) row.offsets[k] += loops[0].steps[k];
  }
}

bool is_empty(const Ints& shape) { return std::ranges::find(shape, 0) != shape.end(); }

// In tiles, so that a transposition uses each cache line whole.
template <int64_t bytes>
void copy_plane(const std::byte* from, std::byte* to, Row rows, Row columns) {
  constexpr int64_t tile = 32;
  for (int64_t top = 0; top < rows.count; top += tile) {
    for (int64_t left = 0; left < columns.count; left += tile) {
      const int64_t right = std::min(left + tile, columns.count);
      for (int64_t i = top; i < std::min(top + tile, rows.count); ++i) {
        for (int64_t j = left; j < right; ++j) {
          std::memcpy(to + (i * rows.steps[1] + j * columns.steps[1]) * bytes,
                      from + (i * rows.steps[0] + j * columns.steps[0]) * bytes, bytes);
        }
      }
    }
  }
}

}  // namespace

void fill_zeros(const Tensor& x) { std::fill_n(x.bytes(), x.size_bytes(), std::byte{0}); }

AroundAxis::AroundAxis(const Ints& shape, int64_t axis) : size(shape[axis]) {
  for (int64_t i = 0; i < axis; ++i) outer *= shape[i];
  for (size_t i = axis + 1; i < shape.size(); ++i) inner *= shape[i];
}

Ints dense_strides(const Ints& shape) {
  Ints strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

Ints broadcast_strides(const Ints& shape, size_t rank) {
  Ints strides = dense_strides(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) strides[axis] = 0;
  }
  strides.insert(strides.begin(), rank - shape.size(), 0);
  return strides;
}

void for_each_row(const Ints& shape, const std::vector<Ints>& strides,
                  const std::function<void(const Row&)>& visit) {
  if (is_empty(shape)) return;
  std::vector<Row> loops = merged_loops(shape, strides);
  const Row row = take_last(loops);
  walk(loops, row, visit);
}

View View::strided(const Tensor& x, const Ints& firsts, const Ints& steps) {
  View view(x);
  for (size_t axis = 0; axis < firsts.size(); ++axis) {
    view.offset += firsts[axis] * view.strides[axis];
    view.strides[axis] *= steps[axis];
  }
  return view;
}

void copy_elements(const Ints& shape, const View& from, const View& to) {
  if (is_empty(shape)) return;
  std::vector<Row> loops = merged_loops(shape, {from.strides, to.strides});
  Row columns = take_last(loops);
  columns.offsets = {from.offset, to.offset};
  const int64_t bytes = size_bytes(to.tensor.dtype());
  const auto source = [&](const Row& row) { return from.tensor.bytes() + row.offsets[0] * bytes; };
  const auto target = [&](const Row& row) { return to.tensor.bytes() + row.offsets[1] * bytes; };
  if (columns.steps[0] == 1 && columns.steps[1] == 1) {
    return walk(loops, columns,
                [&](const Row& row) { std::memcpy(target(row), source(row), row.count * bytes); });
  }
  // The plane's other axis is the one along which the source is densest.
  std::ranges::stable_sort(loops, std::greater{},
                           [](const Row& l) { return std::abs(l.steps[0]); });
  const Row rows = take_last(loops);
  const auto copy = bytes == 1   ? copy_plane<1>
                    : bytes == 2 ? copy_plane<2>
                    : bytes == 4 ? copy_plane<4>
                                 : copy_plane<8>;
  walk(loops, columns, [&](const Row& row) { copy(source(row), target(row), rows, row); });
}

Tensor transposed(const Tensor& x, const Ints& axes) {
  const Ints dense = dense_strides(x.shape());
  Ints shape;
  Ints strides;
  for (const int64_t axis : axes) {
    shape.push_back(x.shape()[axis]);
    strides.push_back(dense[axis]);
  }
  if (merged_loops(shape, {strides}).size() <= 1) return x.reshaped(shape);
  Tensor result(x.dtype(), shape);
  copy_elements(shape, {x, strides}, result);
  return result;
}

Tensor taken(const Tensor& x, int64_t axis, const Ints& positions) {
  Ints shape = x.shape();
  shape[axis] = std::ssize(positions);
  Tensor result(x.dtype(), shape);
  if (is_empty(shape)) return result;
  const AroundAxis around(x.shape(), axis);
  const int64_t bytes = around.inner * size_bytes(x.dtype());
  std::byte* to = result.bytes();
  for (int64_t outer = 0; outer < around.outer; ++outer) {
    for (const int64_t position : positions) {
      to = std::copy_n(x.bytes() + (outer * around.size + position) * bytes, bytes, to);
    }
  }
  return result;
}

int64_t checked_index(int64_t index, int64_t size) {
  if (index < -size || index >= size) {
    throw invalid("an index is out of range: {} for a size of {}", index, size);
  }
  return index < 0 ? index + size : index;
}

Ints indexed_slices(const Ints& shape, const Tensor& indices) {
  const Tensor wide = widened(indices);
  const AroundAxis rows(indices.shape(), indices.rank() - 1);
  const int64_t* index = wide.data<int64_t>();
  Ints slices(rows.outer, 0);
  for (int64_t& slice : slices) {
    for (int64_t axis = 0; axis < rows.size; ++axis) {
      slice = slice * shape[axis] + checked_index(*index++, shape[axis]);
    }
  }
  return slices;
}

Ints constants(const Dims& dims) { return to_ints(dims).value(); }

}  // namespace tirc
