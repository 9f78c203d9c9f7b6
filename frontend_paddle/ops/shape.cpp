#include <algorithm>
#include <ranges>

#include "frontend_paddle/ops/families.h"
#include "frontend_paddle/rank.h"
#include "ir/ops/checks.h"
#include "ir/ops/movement.h"

namespace tirc::paddle {
namespace {

Expr convert_flatten(Call& op) {
  const Expr x = to_rank(op.input(), 1);
  const int64_t first = op.axis("start_axis", x.rank(), 1),
                end = op.axis("stop_axis", x.rank(), 1) + 1;
  const Dims merged = joined(dims_between(x.shape(), 0, first), {size_between(x, first, end)});
  return reshape(x, joined(merged, dims_between(x.shape(), end, x.rank())));
}

Expr convert_flatten_to_matrix(Call& op) {
  const Expr x = op.input();
  const int64_t axis = op.integer("axis", 1);
  return reshape(x, {size_between(x, 0, axis), size_between(x, axis, x.rank())});
}

// Paddle drops each named axis of size 1, or with no names, every one. Where only a run can tell,
// the exporter's rank decides.
Expr convert_squeeze(Call& op) {
  const Expr x = op.input();
  const Ints named = op.ints("axis");
  if (x.rank() == 0) return x;
  Ints dropped, doubtful;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (!named.empty() && !contains(normalize_axes(named, x.rank()), axis)) continue;
    if (x.dim(axis) == 1) dropped.push_back(axis);
    if (!x.dim(axis).is_constant() && x.dim(axis).lower_bound() <= 1) doubtful.push_back(axis);
  }
  const Variable* declared = op.declared(0);
  const int64_t kept = x.rank() - std::ssize(dropped);
  int64_t surplus = declared != nullptr ? kept - std::ssize(declared->shape) : 0;
  Dim test = 0;
  for (const int64_t axis : std::views::reverse(doubtful)) {  // A batch is the last to go.
    const bool goes = surplus-- > 0;
    if (goes) dropped.push_back(axis);
    test = min(test, if_equal(x.dim(axis), 1, goes ? 0 : -1, goes ? -1 : 0));
  }
  return squeeze(assume_rank(op, x, test), dropped);
}

Expr convert_unsqueeze(Call& op) {
  Dims shape = op.input().shape();
  for (const int64_t axis : op.ints("axis"))
    shape.insert(shape.begin() + normalize_axis(axis, std::ssize(shape) + 1), 1);
  return reshape(op.input(), shape);
}

// A 0 in the shape copies the operand's size, but to Paddle 3 it is a size when the operand is
// empty. Only an operand that the data can empty is worth the plainer sizes that this costs.
Expr convert_reshape(Call& op) {
  const Expr x = op.input();
  const Dim count = x.element_count();
  if (op.is_legacy() || (count != 0 && !is_data_dependent(count)))
    return emit_dynamic(Reshape{.copy_zeros = true}, {x}, {op.int_list("shape")});
  Dims shape = op.dims("shape");
  for (int64_t axis = 0; axis < std::min<int64_t>(x.rank(), std::ssize(shape)); ++axis) {
    Dim& entry = shape[axis];
    const bool is_own_size = std::ranges::count(x.shape(), entry) > 0;
    if (is_own_size || (entry != 0 && !is_data_dependent(entry))) continue;
    const Dim others = size_between(x, 0, axis) * size_between(x, axis + 1, x.rank());
    entry = if_equal(entry, 0, if_equal(others, 0, 0, x.dim(axis)), entry);
  }
  return reshape(x, shape);
}

Expr convert_transpose(Call& op) {
  const Expr x = op.input();
  return transpose(x, normalize_axes(op.ints("perm"), x.rank()));
}

Expr convert_expand_as(Call& op) {
  const Expr shape = op.has("y") ? shape_of(op.input("y")) : op.int_list("target_shape");
  return emit_dynamic(BroadcastTo{}, {op.input()}, {shape});
}

// Paddle accepts unequal ranks.
Expr convert_tile(Call& op) {
  const Expr repeats = op.int_list("repeat_times");
  const Expr x = to_rank(op.input(), repeats.dim(0).value());
  return emit_dynamic(Tile{}, {x}, {pad(repeats, {x.rank() - repeats.dim(0)}, {0}, 1)});
}

// Sums over the axes along which the target would broadcast to x.
Expr convert_reduce_as(Call& op) {
  const Expr x = op.input(), target = op.input("target");
  const Dims kept = to_rank(target, x.rank()).shape();
  Dims split;
  Ints summed;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (x.dim(axis) != kept.at(axis)) {
      summed.push_back(std::ssize(split));
      split.push_back(if_equal(kept[axis], 1, x.dim(axis), 1));
    }
    split.push_back(kept[axis]);
  }
  const bool widens = x.dtype() == DType::boolean || x.dtype() == DType::i32;
  const Expr terms = reshape(widens ? cast(x, DType::i64) : x, split);
  return reshape(reduce(Reduce::sum, terms, summed), target.shape());
}

// Of a complex tensor too.
Expr sized_input(Call& op) {
  return op.datum().kind == Datum::complex ? op.datum().value : op.input();
}

}  // namespace

Converters shape_converters() {
  constexpr auto axes = "X axis:AxesTensor|AxesTensorList|axes -> Out";
  return {
      {"assign assign_out_ assign_array share_data memcpy memcpy_d2h memcpy_h2d depend "
       "npu_identity",
       "assign share_data memcpy memcpy_d2h memcpy_h2d depend npu_identity", "X Output -> Out",
       [](Call& op) { op.bind(0, op.datum()); }, "output dst_place_type Dep format"},
      {"broadcast_tensors", "broadcast_tensors", "X -> Out",
       [](Call& op) { op.bind(0, broadcast_together(op.inputs())); }},
      {"expand", "expand_v2", "X shape:Shape|expand_shapes_tensor|shape -> Out",
       [](Call& op) { return emit_dynamic(BroadcastTo{}, {op.input()}, {op.int_list("shape")}); }},
      {"expand_as", "expand_as_v2", "X y:Y|target_tensor -> Out", convert_expand_as,
       "target_shape"},
      {"flatten", "flatten_contiguous_range", "X -> Out", convert_flatten},
      {"", "flatten2 flatten", "X -> Out", convert_flatten_to_matrix},
      {"is_empty", "is_empty", "X -> Out",
       [](Call& op) { return equal(dim_value(op.input(), op.input().element_count()), 0); }},
      {"numel", "size", "x:Input -> Out",
       [](Call& op) { return dim_value(sized_input(op), sized_input(op).element_count()); }},
      {"print", "print", "x:In -> Out", [](Call& op) { op.bind(0, op.datum()); },
       "first_n message summarize print_tensor_name print_tensor_type print_tensor_shape "
       "print_tensor_layout print_tensor_lod print_phase is_forward",
       "It prints nothing."},
      {"reduce_as", "", "X Target -> Out", convert_reduce_as},
      {"reshape legacy_reshape", "reshape2 reshape", "X shape:ShapeTensor|Shape|shape -> Out",
       convert_reshape},
      {"shape", "shape", "x:Input -> Out",
       [](Call& op) { return cast(shape_of(sized_input(op)), DType::i32); }},
      {"shape64", "", "X -> Out", [](Call& op) { return shape_of(sized_input(op)); }},
      {"squeeze", "squeeze2 squeeze", axes, convert_squeeze, "", "The axes are constant."},
      {"tile", "tile expand",
       "X "
       "repeat_times:RepeatTimes|repeat_times_tensor|repeat_times|ExpandTimes|expand_times_tensor|"
       "expand_times -> Out",
       convert_tile},
      {"transpose", "transpose2 transpose", "X perm:axis -> Out", convert_transpose, "data_format"},
      {"unsqueeze", "unsqueeze2 unsqueeze", axes, convert_unsqueeze, "", "The axes are constant."},
  };
}

}  // namespace tirc::paddle
