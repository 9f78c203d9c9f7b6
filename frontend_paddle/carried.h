// The variables that a branch or a loop hands on. The IR wants the same dtypes and ranks from every
// path, and Paddle does not: a variable may be unset, or hold a stand-in, where nothing reads it.
// One that has two real types is handed on as `mixed`.
#pragma once

#include "frontend_paddle/call.h"
#include "frontend_paddle/conversion.h"

namespace tirc::paddle {

class Carried {
 public:
  // Thrown by `gather` when a variable has outgrown its form. Build the branch or loop again.
  struct FormChanged {};

  // Those that `op`'s blocks write, and that something may read afterwards or in a later turn.
  explicit Carried(Call& op);

  // The variables' tensors, each made to fit the form that all paths share so far.
  Values gather();
  void scatter(const Values& values);  // The converse.
  // Forgets all that a block did to the variables.
  void restore() { conversion_.state() = before_; }
  // Before each attempt: nothing has been gathered that a change of form would spoil.
  void start_over() { has_gathered_ = false; }

 private:
  // What all paths share of one variable. Its sizes are only for stand-ins.
  struct Form {
    Datum::Kind kind = Datum::unset;
    std::optional<TensorType> type;  // None for an array that is still without one.
    bool has_lod = false;
    bool is_constant = true;  // On every path so far, so that it may be a stand-in.
    bool is_settled = false;  // It has displaced a stand-in, and no other displaces it.
    Ints ragged_axes;
  };

  bool widen(Form& form, const Datum& datum) const;
  Datum fitted(const Form& form, Datum datum) const;
  Dims visible(Dims shape) const;

  Conversion& conversion_;
  const Operation& operation_;
  Data before_;
  Vars vars_;
  std::vector<Form> forms_;
  bool has_gathered_ = false;
};

// Whether any op in the blocks draws random numbers.
bool draws_random(const Operation& operation);

}  // namespace tirc::paddle
