#include "frontend_paddle/ops/window.h"

#include <algorithm>

namespace tirc::paddle {

bool is_channels_last(Call& op) { return op.text("data_format", "NCHW").ends_with('C'); }

Expr to_channels_last(Call& op, Expr x) { return is_channels_last(op) ? x : move_axis(x, 1, -1); }

Expr from_channels_last(Call& op, Expr x) { return is_channels_last(op) ? x : move_axis(x, -1, 1); }

Ints per_axis(Call& op, std::string_view name, size_t count) {
  const Ints values = op.ints(name, Ints(count, 1));
  const auto is_usable = [](int64_t value) { return value > 0 && value <= Dim::max_size; };
  if (values.size() != count || !std::all_of(values.begin(), values.end(), is_usable))
    throw invalid("expected {} positive values for '{}', got {}", count, name, to_string(values));
  return values;
}

Window read_window(Call& op, const Dims& sizes, const Dims& extents) {
  enum Algorithm { given, same, valid };
  const size_t count = sizes.size();
  Window window{per_axis(op, "strides", count), per_axis(op, "dilations", count), Dims(count),
                Dims(count)};
  const Ints paddings = op.ints("paddings", Ints(count));
  const size_t algorithm = op.choice("padding_algorithm", {"EXPLICIT", "SAME", "VALID"});
  if (algorithm == given && paddings.size() != count && paddings.size() != 2 * count)
    throw invalid("expected {} or {} paddings, got {}", count, 2 * count, to_string(paddings));
  for (size_t i = 0; i < count; ++i) {
    if (algorithm == given) {
      const bool is_symmetric = paddings.size() == count;
      window.before[i] = paddings[is_symmetric ? i : 2 * i];
      window.after[i] = paddings[is_symmetric ? i : 2 * i + 1];
    } else if (algorithm == same) {
      const int64_t stride = window.strides[i];
      const Dim total =
          max((ceil_div(sizes[i], stride) - 1) * stride + extents.at(i) - sizes[i], 0);
      window.before[i] = floor_div(total, 2);
      window.after[i] = total - window.before[i];
      window.dilations[i] = 1;
    }
  }
  return window;
}

Convolution::Convolution(Call& op, int64_t count) : x(op.input()), filter(op.input("filter")) {
  expect_rank(x, count + 2, count == 2 ? "an image" : "a volume");
  expect_rank(filter, count + 2, "a filter");
  x = to_channels_last(op, x);
  filter = cast(filter, x.dtype());
  sizes = dims_between(x.shape(), 1, count + 1);
  extents = dims_between(filter.shape(), 2, count + 2);
  window = read_window(op, sizes, extents);
  groups = op.integer("groups", 1);
}

Dim window_count(const Window& window, size_t axis, Dim size, Dim extent) {
  const int64_t stride = window.strides[axis];
  const Dim room =
      size + window.before[axis] + window.after[axis] - window.dilations[axis] * (extent - 1) - 1;
  return floor_div(if_negative(room, room + stride - 1, room), stride) + 1;  // As C divides.
}

Expr window_starts(Expr any, const Window& window, size_t axis, Dim count) {
  return iota(any, count) * dim_value(any, window.strides[axis]) -
         dim_value(any, window.before[axis]);
}

Expr with_far_windows(Expr averages, const Dims& sizes, const Ints& extents, const Window& window,
                      bool ceil_mode, bool count_padding) {
  const auto can_be_far = [&](int64_t axis) {
    const Dim overhang = window.after[axis] + (ceil_mode ? window.strides[axis] - 1 : 0);
    // Only SAME pads by an open amount, and it stays near.
    return overhang.is_constant() && window.before[axis].is_constant() &&
           std::max(overhang.value(), window.before[axis].value()) > extents[axis];
  };
  if (std::ranges::none_of(axis_range(0, std::ssize(sizes)), can_be_far)) return averages;
  Expr is_far, is_touching;
  for (int64_t axis = 0; axis < std::ssize(sizes); ++axis) {
    const Expr starts = along_axis(window_starts(averages, window, axis, averages.dim(axis + 1)),
                                   axis + 1, averages.rank());
    const Dim limit = sizes[axis] + (count_padding ? window.before[axis] : 0);
    const Expr ends = minimum(starts + dim_value(starts, extents[axis]), dim_value(starts, limit));
    const Expr counts = ends - (count_padding ? starts : maximum(starts, 0));
    is_far = is_far ? is_far | (counts < 0) : counts < 0;
    is_touching = is_touching ? is_touching | equal(counts, 0) : equal(counts, 0);
  }
  return select(is_far & ~is_touching, 0, averages);
}

Expr transposed_size(Call& op, const Dims& sizes, const Dims& extents, const Window& window) {
  const Ints extra = op.ints("output_padding", Ints(sizes.size()));
  const Expr given = op.int_list("output_size");
  if (given.dim(0) != 0) return given;
  Dims result;
  for (size_t i = 0; i < sizes.size(); ++i)
    result.push_back((sizes[i] - 1) * window.strides[i] - window.before[i] - window.after[i] +
                     (extents.at(i) - 1) * window.dilations[i] + 1 + extra.at(i));
  return integers(given, result);
}

}  // namespace tirc::paddle
