#pragma once

#include "ir/function.h"

namespace tirc::lowering {

// Typical values for symbolic sizes, for cost models. They choose between plans that are each right
// for every size.
class Estimator {
 public:
  explicit Estimator(const Function& function);
  int64_t operator()(Dim dim) const;  // At least 1.

 private:
  mutable DimMap known_;
};

}  // namespace tirc::lowering
