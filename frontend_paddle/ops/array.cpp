#include "frontend_paddle/conversion.h"
#include "frontend_paddle/ops/families.h"
#include "frontend_paddle/tensor_array.h"

namespace tirc::paddle {
namespace {

Datum as_array(const Datum& datum) {
  if (datum.kind == Datum::mixed)
    throw unsupported("a tensor array whose elements differ in dtype or rank");
  if (datum.kind != Datum::array) throw invalid("expected a tensor array");
  return datum;
}

Datum array_input(Call& op) { return as_array(op.datum("array")); }

// The legacy op names its array only as its result.
void convert_array_write(Call& op) {
  const Datum array = as_array(op.conversion().read(op.operation().results.at(0).at(0)));
  op.bind(0, array_write(array, op.dim("i"), op.input()));
}

void convert_array_to_tensor(Call& op) {
  const Datum array = array_input(op);
  const int64_t axis = op.integer("axis", 0);
  op.bind(0, op.flag("use_stack") ? array_stack(array, axis) : array_concatenate(array, axis));
  if (op.is_used(1)) op.bind(1, cast(array_sizes(array, axis), DType::i32));
}

void convert_array_pop(Call& op) {
  const int64_t index = op.integer("index", -1);
  if (index != 0 && index != -1) throw unsupported("index={}", index);
  const Datum array = array_input(op);
  const Datum rest = index == 0 ? array_slice(array, 1, far_end) : array_slice(array, 0, -1);
  op.bind(0, rest);
  op.bind(1, array_read(array, op.scalar("index", DType::i64, -1)));
  op.conversion().state()[op.variables("array")[0]] = rest;
}

Expr convert_array_length(Call& op) {
  return {op.builder(), op.builder().integers({array_length(array_input(op))})};
}

}  // namespace

Converters array_converters() {
  return {
      {"array_length", "lod_array_length", "array:X -> Out", convert_array_length},
      {"array_pop", "", "Array -> Out", convert_array_pop, "", "From either end."},
      {"array_read", "read_from_array", "array:X I -> Out",
       [](Call& op) { return array_read(array_input(op), op.scalar("i", DType::i64)); }},
      {"array_to_tensor", "tensor_array_to_tensor", "array:X -> Out OutIndex",
       convert_array_to_tensor},
      {"array_write", "write_to_array", "Array X I -> Out", convert_array_write, "array",
       "An array's elements have one dtype and rank."},
      {"create_array", "create_array", "-> Out", [](Call& op) { op.bind(0, Datum(Datum::array)); },
       "dtype"},
  };
}

}  // namespace tirc::paddle
