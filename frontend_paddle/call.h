#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "frontend_paddle/datum.h"
#include "frontend_paddle/program.h"

namespace tirc::paddle {

class Conversion;

// One operation, as its converter sees it. An argument is asked for by name, and may come from an
// attribute, a tensor or a list of tensors. A missing one without a default is an `invalid` Error.
class Call {
 public:
  using Name = std::string_view;

  Call(Conversion& conversion, const Operation& operation);

  Conversion& conversion() const { return conversion_; }
  const Operation& operation() const { return operation_; }
  const std::string& type() const { return operation_.type; }
  bool is_legacy() const;
  Builder& builder() const;
  Expr constant(Tensor tensor) const;

  bool has(Name name);        // It is there and not empty.
  bool is_tensor(Name name);  // It is an operand.
  Vars variables(Name name);

  Expr input(Name name = "x");
  Expr optional_input(Name name);  // Null when it is absent.
  Exprs inputs(Name name = "x");
  Datum datum(Name name = "x");  // With its LoD; or a complex tensor, or an array.
  Data data(Name name);

  // Values needed while compiling. A tensor that is not constant is `unsupported`.
  bool flag(Name name, bool fallback = false);
  int64_t integer(Name name, std::optional<int64_t> fallback = {});
  double real(Name name, std::optional<double> fallback = {});
  Ints ints(Name name, Ints fallback = {});
  std::vector<double> reals(Name name);
  std::string text(Name name, Name fallback = "");
  // The position of the text among `options`; the first when it is absent.
  size_t choice(Name name, std::initializer_list<Name> options);
  std::optional<DType> dtype(Name name = "dtype");  // None when it is absent or undefined.
  int64_t axis(Name name, int64_t rank, std::optional<int64_t> fallback = {});  // From 0.

  // Values that may be known only at run time.
  Expr int_list(Name name);  // i32[n] or i64[n], for a constant n; empty when it is absent.
  Dims dims(Name name);
  Dim dim(Name name);
  Expr values(Name name, DType dtype);                                       // Of rank 1.
  Expr scalar(Name name, DType dtype, std::optional<double> fallback = {});  // Of rank 0.

  size_t result_count(size_t result) const;  // Of the variables in that slot.
  bool is_used(size_t result) const;
  const Variable* declared(size_t result) const;  // Null when the slot is empty.
  // A tensor without a LoD takes that of the first operand with as many rows.
  void bind(size_t result, const Datum& datum);
  void bind(size_t result, const Data& data);
  void bind(size_t result, const Exprs& tensors);

  // Refuses the arguments that were not asked for, and writes the results.
  void finish();

 private:
  const Argument* find(Name name);  // Null when it is absent or empty.
  const Argument& get(Name name);
  Expr tensor_in(const Datum& datum, Name name) const;
  Tensor known(Name name, DType dtype);
  Expr inherited_lod(Expr result) const;

  Conversion& conversion_;
  const Operation& operation_;
  std::vector<bool> asked_;
  std::vector<std::pair<Var, Datum>> bound_;
};

}  // namespace tirc::paddle
