#include <algorithm>

#include "ir/ops/axes.h"
#include "ir/ops/checks.h"
#include "ir/ops/loops.h"
#include "ir/ops/movement.h"

namespace tirc {
namespace {

bool provably_negative(Dim dim) { return provably_less_equal(dim, -1); }

bool provably_non_negative(Dim dim) { return provably_less_equal(0, dim); }

// Python's `position`, plus `shift`, clamped to [0, size]. The special cases matter because the
// simplifier cannot know that a size such as h-2 is never negative.
Dim clamped(Dim position, int64_t shift, Dim size) {
  if (position.is_constant() && position.value() >= Dim::max_size) return size;
  if (position.is_constant() && position.value() <= -Dim::max_size) return 0;
  if (position == size || (shift == 1 && (position == -1 || position == size - 1))) return size;
  if (position == 0 && shift == 0) return 0;
  // Each side sees only positions that it cannot overflow on.
  const Dim from_end = max(min(position, -1) + shift + size, 0);
  const Dim from_start = min(position, size - shift) + shift;
  return if_negative(position, from_end, from_start);
}

// The number of elements from `low` up to `high`.
Dim distance(Dim low, Dim high, int64_t shift, Dim size) {
  const Dim begin = clamped(low, shift, size);
  const Dim end = clamped(high, shift, size);
  if (begin == 0) return end;
  if (end == size) return provably_negative(low) ? min(-low - shift, size) : size - begin;
  const bool same_side = provably_non_negative(low) || provably_negative(high);
  return same_side && provably_less_equal(low, high) ? end - begin : max(end - begin, 0);
}

Slice::Range range_of(Dim start, Dim end, Dim step, Dim size) {
  step = max(min(step, Dim::max_size), -Dim::max_size);
  const auto forward = [&] {
    return Slice::Range{clamped(start, 0, size),
                        ceil_div(distance(start, end, 0, size), max(step, 1)), step};
  };
  // Going down from start to end takes the elements from end + 1 up to start + 1.
  const auto backward = [&] {
    return Slice::Range{clamped(start, 1, size) - 1,
                        ceil_div(distance(end, start, 1, size), max(-step, 1)), step};
  };
  if (provably_non_negative(step)) return forward();
  if (provably_negative(step)) return backward();
  const Slice::Range up = forward();
  const Slice::Range down = backward();
  return {if_negative(step, down.first, up.first), if_negative(step, down.count, up.count), step};
}

Dim within_limits(Dim position) {
  if (!position.is_constant()) return position;
  return std::clamp(position.value(), -Dim::max_size, Dim::max_size);
}

}  // namespace

std::vector<Slice::Range> Slice::ranges(const Dims& operand_shape) const {
  std::vector<Range> result;
  for (const Dim size : operand_shape) result.push_back({0, size, 1});
  for (size_t i = 0; i < axes.size(); ++i) {
    result.at(axes[i]) = range_of(within_limits(starts.at(i)), within_limits(ends.at(i)),
                                  steps.at(i), operand_shape.at(axes[i]));
  }
  return result;
}

Types Slice::infer(Inference& in) const {
  in.expect_operands(1);
  expect_distinct_axes(axes, in[0]);
  expect_count(starts.size(), axes.size(), "starts");
  expect_count(ends.size(), axes.size(), "ends");
  expect_count(steps.size(), axes.size(), "steps");
  for (const Dim step : steps) {
    in.require(if_negative(step, 0, min(max(step, 0), 1) - 1), "a slice's step must not be 0");
  }
  Dims shape;
  for (const Range& range : ranges(in[0].shape)) shape.push_back(range.count);
  return {{in[0].dtype, shape}};
}

void Slice::evaluate(const Tensors& in, Tensors& out) const {
  Ints firsts;
  Ints strides;
  for (const Range& range : ranges(to_dims(in[0].shape()))) {
    firsts.push_back(range.first.value());
    strides.push_back(range.step.value());
  }
  copy_elements(out[0].shape(), View::strided(in[0], firsts, strides), out[0]);
}

AxisUse axes_of(const Slice& op, const Node&) {
  return {op.axes, [](const Op& any, const Reordering& to) -> std::optional<Op> {
            Slice slice = *any.as<Slice>();
            slice.axes = to.worked;
            return slice;
          }};
}

}  // namespace tirc
