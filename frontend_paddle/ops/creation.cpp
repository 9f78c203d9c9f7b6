#include "ir/ops/creation.h"

#include <cmath>

#include "frontend_paddle/ops/families.h"
#include "frontend_paddle/ops/formula.h"
#include "ir/ops/numeric.h"

namespace tirc::paddle {
namespace {

DType dtype_of(Call& op) { return op.dtype().value_or(DType::f32); }

Expr filled(Expr value, Expr shape) {
  if (const Tensor* known = value.constant()) {
    const Tensor zero = Tensor::of_ints(value.dtype(), {}, Ints{0});
    if (*known == zero) return emit_dynamic(Zeros{{}, value.dtype()}, {}, {shape});
    if (known->real_at(0) == 1) return emit_dynamic(Ones{{}, value.dtype()}, {}, {shape});
  }
  return emit_dynamic(Full{}, {value}, {shape});
}

Expr convert_full(Call& op) {
  const DType dtype = dtype_of(op);
  // Paddle 3 writes every scalar attribute this way.
  if (!op.is_tensor("shape") && !op.is_tensor("value")) {
    const Ints shape = op.ints("shape");
    if (shape.empty()) return op.scalar("value", dtype, 0);
    if (shape == Ints{1} && op.has("value")) return op.values("value", dtype);
  }
  return filled(op.scalar("value", dtype, 0), op.int_list("shape"));
}

Expr convert_full_like(Call& op) {
  const Expr x = op.input();
  return filled(op.scalar("value", op.dtype().value_or(x.dtype()), 0), shape_of(x));
}

Expr convert_full_batch_size_like(Call& op) {
  const Datum like = op.datum();
  const int64_t from = op.axis("input_dim_idx", op.input().rank(), 0);
  Dims shape = op.dims("shape");
  // A ragged batch counts its sequences.
  shape[op.axis("output_dim_idx", std::ssize(shape), 0)] =
      like.lod && from == 0 ? like.lod.dim(0) - 1 : like.value.dim(from);
  return filled(op.scalar("value", dtype_of(op), 0), integers(like.value, shape));
}

Expr convert_assign_value(Call& op) {
  return reshape(op.values("values", dtype_of(op)), op.dims("shape"));
}

bool is_multiple(Expr scalar, double unit) {
  return scalar.constant() != nullptr && std::fmod(scalar.constant()->real_at(0), unit) == 0;
}

// Paddle adds the step again and again, which for most floats rounds otherwise than a product.
Expr stepped(Expr start, Expr step, Expr count) {
  const bool is_exact =
      !is_float(step.dtype()) || (is_multiple(start, 0.5) && is_multiple(step, 1));
  if (is_exact) return emit_dynamic(Arange{}, {start, step}, {count});
  const Expr positions =
      emit_dynamic(Arange{}, {scalar_like(count, 0), scalar_like(count, 1)}, {count});
  return emit(Cumsum{}, {select(equal(positions, 0), start, step)});
}

// `range_v2` includes its end.
Expr convert_arange(Call& op) {
  const DType dtype = op.dtype().value_or(op.input("start").dtype());
  const DType working = is_float(op.input("step").dtype()) && !is_float(dtype) ? DType::f64 : dtype;
  const Expr start = op.scalar("start", working), step = op.scalar("step", working);
  const Expr end = op.scalar("end", working);
  const Expr count = op.type() == "range_v2" ? binary(Binary::floor_divide, end - start, step) + 1
                                             : -binary(Binary::floor_divide, start - end, step);
  return cast(stepped(start, step, maximum(0, cast(count, DType::i64))), dtype);
}

Expr convert_linspace(Call& op) {
  const DType dtype = dtype_of(op);
  return emit_dynamic(Linspace{}, {op.scalar("start", dtype), op.scalar("stop", dtype)},
                      {op.scalar("number", DType::i64)});
}

// The bounds and the base are cast to the result's dtype first.
Expr convert_logspace(Call& op) {
  const DType dtype = dtype_of(op);
  const auto wide = [&](Call::Name name) { return cast(op.scalar(name, dtype), DType::f64); };
  const Expr exponents =
      emit_dynamic(Linspace{}, {wide("start"), wide("stop")}, {op.scalar("num", DType::i64)});
  return cast(power(wide("base"), exponents), dtype);
}

Expr convert_eye(Call& op) {
  const Expr rows = op.scalar("num_rows", DType::i64),
             columns = op.scalar("num_columns", DType::i64, -1);
  return emit_dynamic(Eye{.dtype = dtype_of(op)}, {},
                      {rows, select(equal(columns, -1), rows, columns)});
}

Expr convert_one_hot(Call& op) {
  const Expr x = op.input(), classes = iota(x, op.dim("num_classes"));
  // Looking each class up makes one that is out of range a fault.
  const Expr checked = op.flag("allow_out_of_range")
                           ? cast(x, DType::i64)
                           : take(classes, without_wrapping(x, classes.dim(0)), 0);
  return cast(equal(unsqueeze(checked, -1), classes), dtype_of(op));
}

Expr convert_sequence_mask(Call& op) {
  const Expr lengths = cast(op.input(), DType::i64);
  const Expr given = op.scalar("max_len", DType::i64, -1);
  const auto known = given.known_ints();
  const Expr longest = reshape(reduce(Reduce::max, flatten(lengths), {0}), {});
  const Expr width = known && (*known)[0] >= 0 ? given : select(given < 0, longest, given);
  const Expr mask = iota(lengths, op.builder().read_dims(width).at(0)) < unsqueeze(lengths, -1);
  return cast(mask, op.dtype("out_dtype").value_or(DType::i64));
}

// The centres of `count` cells from -1 to 1, or with `corners`, points that include both.
Expr unit_positions(Expr like, Dim count, bool corners) {
  const Expr cells = dim_value(like, count, like.dtype());
  const Expr end = corners ? scalar_like(like, 1) : (cells - 1) / cells;
  return emit(Linspace{count}, {-end, end});
}

Expr convert_affine_grid(Call& op) {
  const Expr theta = op.input();
  const Dims shape = op.dims("output_shape"), sizes = dims_between(shape, 2, std::ssize(shape));
  const int64_t count = std::ssize(sizes);
  Exprs columns;
  for (int64_t axis = count - 1; axis >= 0; --axis)
    columns.push_back(along_axis(unit_positions(theta, sizes[axis], op.flag("align_corners", true)),
                                 axis, count));
  columns.push_back(scalar_like(theta, 1));
  const Expr points =
      reshape(stack(broadcast_together(columns), count), {product(sizes), count + 1});
  return reshape(matmul(points, move_axis(theta, -1, -2)),
                 joined(joined({theta.dim(0)}, sizes), {count}));
}

void convert_meshgrid(Call& op) {
  Exprs grids = op.inputs();
  Dims shape;
  for (const Expr& axis : grids) shape.push_back(axis.element_count());
  for (int64_t i = 0; i < std::ssize(grids); ++i)
    grids[i] = broadcast_to(along_axis(grids[i], i, std::ssize(grids)), shape);
  op.bind(0, grids);
}

}  // namespace

Converters creation_converters() {
  return {
      {"affine_grid", "affine_grid", "x:Theta output_shape:OutputShape|output_shape -> Output",
       convert_affine_grid},
      {"arange range_v2", "range", "Start End Step -> Out", convert_arange},
      {"assign_value", "assign_value",
       "Output values:values|fp32_values|fp64_values|int32_values|int64_values|bool_values -> Out",
       convert_assign_value, "output"},
      {"empty", "empty", "shape:ShapeTensor|ShapeTensorList|shape -> Out", convert_full, "",
       "It is zeros."},
      {"empty_like", "", "X -> Out", convert_full_like, "", "It is zeros."},
      {"eye", "eye", "num_rows:num_rows num_columns:num_columns -> Out", convert_eye},
      {"full", "fill_constant",
       "Output shape:ShapeTensor|ShapeTensorList|shape value:ValueTensor|str_value|value -> Out",
       convert_full, "output"},
      {"full_batch_size_like", "fill_constant_batch_size_like",
       "x:Input value:str_value|value -> Out", convert_full_batch_size_like},
      {"full_int_array", "full_int_array", "-> Out",
       [](Call& op) { return op.values("value", dtype_of(op)); }},
      {"full_like fill", "fill_any_like fill_zeros_like fill_zeros_like2 fill_any",
       "X value:value -> Out", convert_full_like},
      {"full_with_tensor", "", "Value Shape -> Out", convert_full},
      {"linspace", "linspace", "Start Stop number:Num -> Out", convert_linspace},
      {"logspace", "logspace", "Start Stop Num Base -> Out", convert_logspace},
      {"meshgrid", "meshgrid", "X -> Out", convert_meshgrid},
      {"one_hot", "one_hot_v2", "X num_classes:depth_tensor|depth -> Out", convert_one_hot},
      {"sequence_mask", "sequence_mask", "X max_len:MaxLenTensor|maxlen -> Y",
       convert_sequence_mask},
  };
}

}  // namespace tirc::paddle
