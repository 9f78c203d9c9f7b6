#pragma once

#include <map>
#include <string>

#include "frontend_paddle/datum.h"
#include "frontend_paddle/program.h"
#include "frontend_paddle/weights.h"

namespace tirc::paddle {

// Thrown on reading a failed variable: the reader is not to blame, and is left out of the report.
struct DependsOnFailure {};

// Converts a program's operations in order, keeping what each variable holds. It goes on past
// whatever is unsupported, to report all of it.
class Conversion {
 public:
  Conversion(const Program& program, Weights weights);

  const Program& program() const { return program_; }
  Builder& builder() { return builder_; }
  Values& inputs() { return inputs_; }  // The function's parameters.
  Data& state() { return state_; }      // By Var. A stored tensor is unset until it is first read.
  const Ints& read_counts() const { return read_counts_; }  // By Var; an output counts as a read.

  // An i64[] that differs in each turn of a loop with a random op, and is unset outside one.
  Var turn_counter() const { return program_.variables.size(); }

  Datum read(Var var);
  void convert(const Operations& operations);
  // Throws the reason why `datum`, which is `what`, holds nothing.
  [[noreturn]] void refuse_unset(const Datum& datum, std::string_view what);

  void report(const std::string& what, const std::string& place);
  // Each unsupported thing, with the first place where it was met.
  const std::map<std::string, std::string>& unsupported() const { return unsupported_; }

 private:
  void report_unknown(const Operations& operations);
  bool try_convert(const Operation& operation);
  Origin origin_of(const Operation& operation) const;

  const Program& program_;
  Weights weights_;
  Builder builder_;
  Values inputs_;
  Data state_;
  Ints read_counts_;
  int64_t conversions_left_ = 0;
  std::map<std::string, std::string> unsupported_;
};

}  // namespace tirc::paddle
