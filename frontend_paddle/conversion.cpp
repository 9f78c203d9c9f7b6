#include "frontend_paddle/conversion.h"

#include "frontend_paddle/complex_operands.h"
#include "frontend_paddle/halves.h"
#include "frontend_paddle/registry.h"
#include "frontend_paddle/variable_use.h"

namespace tirc::paddle {

Conversion::Conversion(const Program& program, Weights weights)
    : program_(program),
      weights_(std::move(weights)),
      state_(program.variables.size() + 1),
      read_counts_(state_.size()) {
  for (const Operation& operation : program.body) count_reads(operation, read_counts_);
  for (const ProgramOutput& output : program.outputs) ++read_counts_[output.var];
  for (Var var = 0; var < program.variables.size(); ++var)
    if (program.variables[var].is_array) state_[var] = Datum::array;
  report_unknown(program.body);
  // A block is converted again whenever a size turns out to vary, which compounds as blocks nest.
  constexpr int64_t repeats_allowed = 20, least_allowed = 100'000;
  conversions_left_ = least_allowed;
  for (const auto& [type, count] : program.op_counts) conversions_left_ += count * repeats_allowed;
}

void Conversion::report_unknown(const Operations& operations) {
  for (const Operation& operation : operations) {
    if (operation.converter == nullptr) report(operation.type, to_string(origin_of(operation)));
    for (const Operations& block : operation.blocks) report_unknown(block);
  }
}

void Conversion::report(const std::string& what, const std::string& place) {
  unsupported_.emplace(what, place);
}

Datum Conversion::read(Var var) {
  Datum& datum = state_[var];
  if (datum.kind == Datum::failed) throw DependsOnFailure{};
  if (datum.kind == Datum::unset && var != turn_counter() && program_.variables[var].stored)
    datum = Expr(builder_, builder_.constant(weights_.at(program_.variables[var].name)));
  return datum;
}

void Conversion::refuse_unset(const Datum& datum, std::string_view what) {
  const Operation* maker = datum.left_unset_by;
  if (maker == nullptr) throw invalid("'{}' is read before anything writes it", what);
  report(maker->type + (datum.kind == Datum::mixed
                            ? ": a variable whose dtype or rank differs between branches or turns"
                            : ": a result that only training needs is used"),
         to_string(origin_of(*maker)));
  throw DependsOnFailure{};
}

Origin Conversion::origin_of(const Operation& operation) const {
  const bool has_result = !operation.results.empty() && !operation.results[0].empty();
  return {operation.type, operation.index,
          has_result ? program_.variables[operation.results[0][0]].name : ""};
}

void Conversion::convert(const Operations& operations) {
  for (const Operation& operation : operations)
    if (!try_convert(operation))
      for (const Var var : written_by(operation)) state_[var] = Datum::failed;
}

bool Conversion::try_convert(const Operation& operation) {
  if (operation.converter == nullptr) return false;
  const Origin origin = origin_of(operation);
  if (--conversions_left_ < 0) throw invalid("its loops and branches nest too deeply to convert");
  builder_.set_origin(origin);
  try {
    if (convert_on_complex_operands(*this, operation)) return true;
    convert_with_halves(*this, operation, [&] {
      Call call(*this, operation);
      operation.converter->convert(call);
      call.finish();
    });
    return true;
  } catch (const DependsOnFailure&) {
    return false;
  } catch (const std::out_of_range&) {
    throw invalid("an operand or an attribute has too few axes or elements").at(to_string(origin));
  } catch (const std::length_error&) {
    throw invalid("an operand or an attribute has too many axes or elements").at(to_string(origin));
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::invalid) throw error.at(to_string(origin));
    report(operation.type + ": " + error.what(), to_string(origin));
    return false;
  }
}

}  // namespace tirc::paddle
