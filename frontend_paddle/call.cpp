#include "frontend_paddle/call.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "frontend_paddle/conversion.h"
#include "frontend_paddle/rank.h"
#include "frontend_paddle/registry.h"

namespace tirc::paddle {
namespace {

// Legacy programs write some numbers as text, such as "1e-3" and "-inf".
double parse_real(const Argument& argument) {
  char* end = nullptr;
  const double value = std::strtod(argument.text.c_str(), &end);
  if (*end != '\0') throw unsupported("'{}' is {}", argument.spelling, argument.text);
  return value;
}

Tensor attribute_tensor(const Argument& argument, DType dtype) {
  if (!argument.text.empty())
    return Tensor::of_reals(dtype, {1}, std::vector{parse_real(argument)});
  if (argument.reals.empty())
    return Tensor::of_ints(dtype, {std::ssize(argument.ints)}, argument.ints);
  if (!argument.ints.empty())
    throw unsupported("'{}' mixes integers and floats", argument.spelling);
  return Tensor::of_reals(dtype, {std::ssize(argument.reals)}, argument.reals);
}

std::string describe(const Argument& argument) {
  if (!argument.vars.empty()) return fmt::format("the input '{}'", argument.spelling);
  return fmt::format("{}={}{}{}", argument.spelling, argument.text, fmt::join(argument.ints, ","),
                     fmt::join(argument.reals, ","));
}

}  // namespace

Call::Call(Conversion& conversion, const Operation& operation)
    : conversion_(conversion), operation_(operation), asked_(operation.arguments.size()) {}

bool Call::is_legacy() const { return conversion_.program().legacy; }

Builder& Call::builder() const { return conversion_.builder(); }

Expr Call::constant(Tensor tensor) const {
  return {builder(), builder().constant(std::move(tensor))};
}

const Argument* Call::find(Name name) {
  const Argument* found = nullptr;
  for (size_t i = 0; i < operation_.arguments.size(); ++i) {
    const Argument& argument = operation_.arguments[i];
    if (argument.name != name) continue;
    asked_[i] = true;
    if (found == nullptr && !argument.empty()) found = &argument;
  }
  return found;
}

const Argument& Call::get(Name name) {
  if (const Argument* argument = find(name)) return *argument;
  throw invalid("'{}' is missing", name);
}

bool Call::has(Name name) { return find(name) != nullptr; }

bool Call::is_tensor(Name name) { return !variables(name).empty(); }

Vars Call::variables(Name name) { return has(name) ? get(name).vars : Vars{}; }

Data Call::data(Name name) {
  Data found;
  for (const Var var : variables(name)) found.push_back(conversion_.read(var));
  return found;
}

Datum Call::datum(Name name) {
  const Vars vars = variables(name);
  if (vars.size() != 1) throw invalid("expected one tensor for '{}', got {}", name, vars.size());
  return conversion_.read(vars[0]);
}

Expr Call::tensor_in(const Datum& datum, Name name) const {
  if (datum.kind == Datum::complex) throw unsupported("'{}' is complex", name);
  if (datum.kind == Datum::array) throw unsupported("'{}' is a tensor array", name);
  if (datum.kind != Datum::tensor) conversion_.refuse_unset(datum, name);
  return datum.value;
}

Expr Call::input(Name name) { return tensor_in(datum(name), name); }

Expr Call::optional_input(Name name) { return has(name) ? input(name) : Expr{}; }

Exprs Call::inputs(Name name) {
  Exprs tensors;
  for (const Datum& each : data(name)) tensors.push_back(tensor_in(each, name));
  if (tensors.empty()) throw invalid("'{}' is missing", name);
  return tensors;
}

Tensor Call::known(Name name, DType dtype) {
  if (!is_tensor(name)) return attribute_tensor(get(name), dtype);
  Argument all;
  for (const Expr& tensor : inputs(name)) {
    if (const auto ints = tensor.known_ints(); ints && !is_float(tensor.dtype())) {
      all.ints.insert(all.ints.end(), ints->begin(), ints->end());
    } else if (const Tensor* constant = tensor.constant()) {
      for (int64_t i = 0; i < constant->element_count(); ++i)
        all.reals.push_back(constant->real_at(i));
    } else {
      throw unsupported("'{}' is known only at run time", get(name).spelling);
    }
  }
  return attribute_tensor(all, dtype);
}

Ints Call::ints(Name name, Ints fallback) {
  if (!has(name)) return fallback;
  const Tensor tensor = known(name, DType::i64);
  return {tensor.data<int64_t>(), tensor.data<int64_t>() + tensor.element_count()};
}

std::vector<double> Call::reals(Name name) {
  if (!has(name)) return {};
  const Tensor tensor = known(name, DType::f64);
  return {tensor.data<double>(), tensor.data<double>() + tensor.element_count()};
}

bool Call::flag(Name name, bool fallback) { return integer(name, fallback ? 1 : 0) != 0; }

int64_t Call::integer(Name name, std::optional<int64_t> fallback) {
  const Ints all = ints(name, fallback ? Ints{*fallback} : Ints{});
  if (all.size() != 1) throw invalid("expected one integer for '{}', got {}", name, all.size());
  return all[0];
}

double Call::real(Name name, std::optional<double> fallback) {
  if (fallback && !has(name)) return *fallback;
  const std::vector<double> all = reals(name);
  if (all.size() != 1) throw invalid("expected one number for '{}', got {}", name, all.size());
  return all[0];
}

std::string Call::text(Name name, Name fallback) {
  return has(name) ? get(name).text : std::string(fallback);
}

size_t Call::choice(Name name, std::initializer_list<Name> options) {
  const auto* const found = std::find(options.begin(), options.end(), text(name, *options.begin()));
  if (found == options.end()) throw unsupported("{}", describe(get(name)));
  return found - options.begin();
}

std::optional<DType> Call::dtype(Name name) {
  static const std::map<std::string, DType> by_name{
      {"bool", DType::boolean}, {"int8", DType::i8},       {"uint8", DType::u8},
      {"int16", DType::i16},    {"int32", DType::i32},     {"int64", DType::i64},
      {"float16", DType::f16},  {"bfloat16", DType::bf16}, {"float32", DType::f32},
      {"float64", DType::f64}};
  if (!has(name) || text(name).starts_with("Undefined") || get(name).ints == Ints{-1}) return {};
  if (const auto found = by_name.find(text(name)); found != by_name.end()) return found->second;
  if (const auto found = text(name).empty() ? dtype_from_number(integer(name)) : std::nullopt)
    return found;
  throw unsupported("{}", describe(get(name)));
}

int64_t Call::axis(Name name, int64_t rank, std::optional<int64_t> fallback) {
  return normalize_axis(integer(name, fallback), rank);
}

Expr Call::values(Name name, DType dtype) {
  if (!has(name)) return constant(Tensor(dtype, {0}));
  if (!is_tensor(name)) return constant(attribute_tensor(get(name), dtype));
  Exprs pieces;
  for (const Expr& piece : inputs(name)) pieces.push_back(flatten(cast(piece, dtype)));
  return concatenate(pieces, 0);
}

Expr Call::int_list(Name name) {
  const bool is_narrow = variables(name).size() == 1 && input(name).dtype() == DType::i32;
  Exprs pieces;
  // Each tensor of a list holds one element, whatever size it was declared with.
  if (variables(name).size() > 1)
    for (const Expr& piece : inputs(name)) pieces.push_back(reshape(cast(piece, DType::i64), {1}));
  const Expr list =
      pieces.empty() ? values(name, is_narrow ? DType::i32 : DType::i64) : concatenate(pieces, 0);
  if (list.dim(0).is_constant()) return list;
  // A list that is cut from a longer one is likely whole, and a shape has the exporter's rank.
  const int64_t longest = list.dim(0).upper_bound();
  if (std::cmp_less_equal(longest, max_declared_rank)) return assume_size(*this, list, 0, longest);
  if (name == "shape" && declared(0) != nullptr)
    return assume_size(*this, list, 0, std::ssize(declared(0)->shape));
  throw unsupported("the length of '{}' is known only at run time", get(name).spelling);
}

Dims Call::dims(Name name) {
  return is_tensor(name) ? builder().read_dims(int_list(name)) : to_dims(ints(name));
}

Dim Call::dim(Name name) {
  return is_tensor(name) ? builder().read_dims(scalar(name, DType::i64)).at(0) : integer(name);
}

Expr Call::scalar(Name name, DType dtype, std::optional<double> fallback) {
  if (fallback && !has(name)) return {builder(), builder().scalar(dtype, *fallback)};
  if (is_tensor(name)) return cast(reshape(input(name), {}), dtype);
  const Tensor tensor = attribute_tensor(get(name), dtype);
  if (tensor.element_count() != 1) throw invalid("expected one number for '{}'", name);
  return constant(tensor.reshaped({}));
}

size_t Call::result_count(size_t result) const {
  return result < operation_.results.size() ? operation_.results[result].size() : 0;
}

bool Call::is_used(size_t result) const {
  for (size_t i = 0; i < result_count(result); ++i)
    if (conversion_.read_counts()[operation_.results[result][i]] > 0) return true;
  return false;
}

const Variable* Call::declared(size_t result) const {
  if (result_count(result) == 0) return nullptr;
  return &conversion_.program().variables[operation_.results[result][0]];
}

void Call::bind(size_t result, const Datum& datum) { bind(result, Data{datum}); }

void Call::bind(size_t result, const Exprs& tensors) {
  bind(result, Data(tensors.begin(), tensors.end()));
}

void Call::bind(size_t result, const Data& data) {
  if (result_count(result) == 0) return;
  if (result_count(result) != data.size())
    throw invalid("it makes {} tensors, but names {}", data.size(), result_count(result));
  for (size_t i = 0; i < data.size(); ++i) {
    Datum datum = data[i];
    if (datum.kind == Datum::tensor && !datum.lod) datum.lod = inherited_lod(datum.value);
    bound_.emplace_back(operation_.results[result][i], std::move(datum));
  }
}

Expr Call::inherited_lod(Expr result) const {
  if (result.rank() == 0 || operation_.converter == &copy_converter()) return {};
  for (const Argument& argument : operation_.arguments) {
    for (const Var var : argument.vars) {
      const Datum& source = conversion_.state()[var];
      if (source.lod && source.value.rank() > 0 && source.value.dim(0) == result.dim(0))
        return source.lod;
    }
  }
  return {};
}

void Call::finish() {
  std::vector<std::string> refused;
  for (size_t i = 0; i < asked_.size(); ++i)
    if (!asked_[i] && !is_harmless(*operation_.converter, operation_.arguments[i]))
      refused.push_back(describe(operation_.arguments[i]));
  if (!refused.empty()) throw unsupported("{}", fmt::to_string(fmt::join(refused, ", ")));
  for (const Vars& result : operation_.results)
    for (const Var var : result) conversion_.state()[var].left_unset_by = &operation_;
  for (auto& [var, datum] : bound_) conversion_.state()[var] = std::move(datum);
}

}  // namespace tirc::paddle
