#include <algorithm>

#include "frontend_paddle/ops/families.h"
#include "frontend_paddle/tensor_array.h"
#include "ir/ops/movement.h"
#include "ir/ops/scatter.h"

namespace tirc::paddle {
namespace {

Ints sliced_axes(Call& op, Expr x) { return normalize_axes(op.ints("axes"), x.rank()); }

// x[..., i, ...] is written as the slice from i to i + 1 on a dropped axis, even where i is -1.
// With an i that is not constant it is a take, which keeps every size known.
Expr convert_slice_of_tensor(Call& op) {
  Expr x = op.input();
  const Ints axes = sliced_axes(op, x),
             dropped = normalize_axes(op.ints("decrease_axis"), x.rank());
  const Expr starts = op.int_list("starts"), ends = op.int_list("ends");
  if (starts.dim(0) != std::ssize(axes) || ends.dim(0) != std::ssize(axes))
    throw invalid("expected a start and an end for each of the axes {}", to_string(axes));
  Ints ranged;
  Dims places;
  for (int64_t i = 0; i < std::ssize(axes); ++i) {
    if (contains(dropped, axes[i])) {
      const Expr start = slice(starts, 0, i, i + 1);
      const auto known = start.known_ints();
      if (!known || (*known)[0] == -1) {
        x = known ? slice(x, axes[i], -1, far_end) : take(x, start, axes[i]);
        continue;
      }
    }
    ranged.push_back(axes[i]);
    places.push_back(i);
  }
  const auto picked = [&](Expr all) {
    return ranged == axes ? all : take(all, integers(x, places), 0);
  };
  if (!ranged.empty())
    x = emit_dynamic(Slice{ranged}, {x},
                     {picked(starts), picked(ends), integers(x, Dims(ranged.size(), 1))});
  return squeeze(x, dropped);
}

void convert_slice(Call& op) {
  const Datum x = op.datum();
  if (x.kind != Datum::array) return op.bind(0, convert_slice_of_tensor(op));
  if (op.ints("axes", {0}) != Ints{0}) throw invalid("a tensor array has only axis 0");
  const bool picks_one = op.has("decrease_axis") || op.type() == "slice_array_dense" ||
                         (op.is_legacy() && op.declared(0) != nullptr && !op.declared(0)->is_array);
  op.bind(0, picks_one ? Datum(array_read(x, op.scalar("starts", DType::i64)))
                       : array_slice(x, op.dim("starts"), op.dim("ends")));
}

// A size of -1 takes the rest of the axis.
Expr convert_crop(Call& op) {
  Expr x = op.input();
  const Dims sizes = op.has("like") ? op.input("like").shape() : op.dims("shape");
  const Dims offsets = op.has("offsets") ? op.dims("offsets") : Dims(x.rank(), 0);
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    Dims shape = x.shape();
    shape[axis] = if_negative(sizes.at(axis), shape[axis] - offsets.at(axis), sizes.at(axis));
    x = reshape(slice(x, axis, offsets[axis], offsets[axis] + shape[axis]), shape);
  }
  return x;
}

// In a legacy program, a backward slice that ends at -1 runs through element 0.
Dim legacy_end(Dim end, Dim step) {
  return if_negative(step, if_equal(end, -1, -far_end, end), end);
}

Expr convert_strided_slice(Call& op) {
  const Expr x = op.input();
  const Ints axes = sliced_axes(op, x),
             dropped = normalize_axes(op.ints("decrease_axis"), x.rank());
  const Expr strides = op.int_list("strides");
  const auto known = strides.known_ints();
  const bool forwards =
      known && std::all_of(known->begin(), known->end(), [](int64_t s) { return s > 0; });
  if (dropped.empty() && (forwards || !op.is_legacy()))
    return emit_dynamic(Slice{axes}, {x}, {op.int_list("starts"), op.int_list("ends"), strides});
  Dims starts = op.dims("starts"), ends = op.dims("ends");
  const Dims steps = op.builder().read_dims(strides);
  for (size_t i = 0; i < axes.size(); ++i) {
    // Going backwards, any other position before the start is raised to element 0.
    const auto raised = [&](Dim position) {
      const Dim inside = max(max(position, -far_end) + x.dim(axes[i]), 0);
      return if_negative(steps.at(i), if_negative(position, inside, position), position);
    };
    if (contains(dropped, axes[i])) {
      ends.at(i) =
          if_negative(steps.at(i), ends.at(i), if_equal(starts.at(i), -1, far_end, ends.at(i)));
    } else {
      starts.at(i) = raised(starts.at(i));
      ends.at(i) = if_equal(ends.at(i), -1, legacy_end(-1, steps.at(i)), raised(ends.at(i)));
    }
  }
  const Expr sliced =
      emit_dynamic(Slice{axes}, {x}, {integers(x, starts), integers(x, ends), strides});
  return squeeze(sliced, dropped);
}

// The value broadcasts to the slice as indexing shows it: without the dropped axes, with the new.
Expr assigned_value(Call& op, Expr x, const Dims& counts, const Ints& dropped) {
  Expr value = op.is_tensor("values") ? cast(op.input("values"), x.dtype())
                                      : reshape(op.values("values", x.dtype()), op.dims("shape"));
  Dims shown;
  for (int64_t axis = 0; axis < x.rank(); ++axis)
    if (!contains(dropped, axis)) shown.push_back(counts[axis]);
  for (const int64_t axis : op.ints("none_axes"))
    shown.insert(shown.begin() + std::clamp<int64_t>(axis, 0, std::ssize(shown)), 1);
  value = squeeze(value, axis_range(0, value.rank() - std::ssize(shown)));
  return reshape(broadcast_to(value, shown), counts);
}

Expr convert_set_value(Call& op) {
  const Expr x = op.input();
  const Ints dropped = normalize_axes(op.ints("decrease_axes"), x.rank());
  Slice where{sliced_axes(op, x), op.dims("starts"), op.dims("ends"), op.dims("steps")};
  const size_t count = where.axes.size();
  if (where.steps.empty()) where.steps.assign(count, 1);
  if (where.starts.size() != count || where.ends.size() != count || where.steps.size() != count)
    throw invalid("expected a start, an end and a step for each of the axes {}",
                  to_string(where.axes));
  for (size_t i = 0; i < count && op.is_legacy(); ++i)
    where.ends[i] = legacy_end(where.ends[i], where.steps[i]);
  std::vector<Slice::Range> ranges = where.ranges(x.shape());
  for (size_t i = 0; i < count; ++i) {
    const Dim start = where.starts[i];
    if (contains(dropped, where.axes[i]))
      ranges[where.axes[i]] = {if_negative(start, start + x.dim(where.axes[i]), start), 1, 1};
  }
  UpdateSlice update;
  Dims counts;
  for (const Slice::Range& range : ranges) {
    update.firsts.push_back(range.first);
    update.steps.push_back(range.step);
    counts.push_back(range.count);
  }
  const Expr value = assigned_value(op, x, counts, dropped);
  return count == 0 ? value : emit(update, {x, value});
}

}  // namespace

Converters slicing_converters() {
  return {
      {"crop", "crop_tensor crop",
       "X shape:ShapeTensor|Shape|shape offsets:OffsetsTensor|Offsets|offsets like:Y -> Out",
       convert_crop, "shape"},
      {"set_value", "set_value",
       "x:Input starts:StartsTensorList|starts ends:EndsTensorList|ends "
       "steps:StepsTensorList|steps "
       "values:ValueTensor|values|fp32_values|fp64_values|fp16_values|int32_values|int64_values|"
       "bool_values -> Out",
       convert_set_value, "dtype shape"},
      {"set_value_with_tensor", "", "X Values Starts Ends Steps -> Out", convert_set_value},
      {"slice slice_array slice_array_dense", "slice",
       "x:Input starts:StartsTensor|StartsTensorList|starts ends:EndsTensor|EndsTensorList|ends -> "
       "Out",
       convert_slice, "infer_flags ends"},
      {"strided_slice", "strided_slice",
       "x:Input starts:StartsTensor|StartsTensorList|starts ends:EndsTensor|EndsTensorList|ends "
       "strides:StridesTensor|StridesTensorList|strides -> Out",
       convert_strided_slice, "infer_flags"},
  };
}

}  // namespace tirc::paddle
