#include "frontend_paddle/halves.h"

namespace tirc::paddle {
namespace {

bool is_half(const Datum& datum) {
  return datum.kind == Datum::tensor &&
         (datum.value.dtype() == DType::f16 || datum.value.dtype() == DType::bf16);
}

std::map<Var, Datum> half_operands(Conversion& conversion, const Operation& operation) {
  std::map<Var, Datum> halves;
  for (const Argument& argument : operation.arguments)
    for (const Var var : argument.vars)
      if (const Datum datum = conversion.read(var); is_half(datum)) halves[var] = datum;
  return halves;
}

void convert_widened(Conversion& conversion, const Operation& operation,
                     const std::map<Var, Datum>& halves, const std::function<void()>& convert) {
  Data& state = conversion.state();
  for (const auto& [var, datum] : halves) state[var].value = cast(datum.value, DType::f32);
  convert();
  std::map<Var, Datum> unwritten = halves;
  for (const Vars& result : operation.results) {
    for (const Var var : result) {
      unwritten.erase(var);
      const bool stays_wide = conversion.program().variables[var].dtype == DType::f32;
      if (state[var].kind == Datum::tensor && state[var].value.dtype() == DType::f32 && !stays_wide)
        state[var].value = cast(state[var].value, halves.begin()->second.value.dtype());
    }
  }
  for (const auto& [var, datum] : unwritten) state[var] = datum;
}

}  // namespace

void convert_with_halves(Conversion& conversion, const Operation& operation,
                         const std::function<void()>& convert) {
  try {
    convert();
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::invalid || !operation.blocks.empty()) throw;
    const std::map<Var, Datum> halves = half_operands(conversion, operation);
    if (halves.empty()) throw;
    convert_widened(conversion, operation, halves, convert);
  }
}

}  // namespace tirc::paddle
