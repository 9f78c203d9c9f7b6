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
