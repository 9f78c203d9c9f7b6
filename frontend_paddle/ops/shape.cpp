#include "frontend_paddle/ops/families.h"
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

// Paddle keeps a named axis whose size is not 1. Where only a run can tell, the exporter's rank
// decides, and the reshape's guard holds the dropped sizes to 1.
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
  const int64_t surplus = declared != nullptr ? kept - std::ssize(declared->shape) : 0;
  if (surplus > 0 && surplus < std::ssize(doubtful))
    throw unsupported("which axes have size 1 is known only at run time");
  if (surplus > 0) dropped.insert(dropped.end(), doubtful.begin(), doubtful.end());
  return squeeze(x, dropped);
}

Expr convert_unsqueeze(Call& op) {
  Dims shape = op.input().shape();
  for (const int64_t axis : op.ints("axis"))
    shape.insert(shape.begin() + normalize_axis(axis, std::ssize(shape) + 1), 1);
  return reshape(op.input(), shape);
}

Expr convert_reshape(Call& op) {
  return emit_dynamic(Reshape{.copy_zeros = true}, {op.input()}, {op.int_list("shape")});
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

// Of a complex tensor too.
Expr sized_input(Call& op) {
  return op.datum().kind == Datum::complex ? op.datum().value : op.input();
}

}  // namespace

Converters shape_converters() {
  constexpr auto axes = "X axis:AxesTensor|AxesTensorList|axes -> Out";
  return {
      {"assign assign_out_ share_data memcpy memcpy_d2h memcpy_h2d",
       "assign share_data memcpy memcpy_d2h memcpy_h2d", "X Output -> Out",
       [](Call& op) { op.bind(0, op.datum()); }, "output dst_place_type"},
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
      {"reshape", "reshape2 reshape", "X shape:ShapeTensor|Shape|shape -> Out", convert_reshape},
      {"shape", "shape", "x:Input -> Out",
       [](Call& op) { return cast(shape_of(sized_input(op)), DType::i32); }},
      {"shape64", "", "X -> Out", [](Call& op) { return shape_of(sized_input(op)); }},
      {"squeeze", "squeeze2 squeeze", axes, convert_squeeze, "",
       "The axes are constant. An axis of open size goes or stays as the exporter declared."},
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
