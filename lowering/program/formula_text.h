// Dims, places and formulas, as the printed plan spells them.
#pragma once

#include <unordered_map>
#include <utility>

#include "lowering/program/kernel.h"

namespace tirc::lowering {

// Gives short names to whatever is long or used twice, since a formula is a graph that could be
// exponentially long as a tree.
class FormulaText {
 public:
  std::string of(Dim dim);
  std::string of(const TensorType& type);
  std::string of(const Place& place);
  std::string of(const Loop& loop);
  std::string of(const Store& store);
  static std::string of(BufferId buffer);

  // Lines such as "#0 = ..." for the names that were made since the last call.
  std::vector<std::string> take_definitions() { return std::exchange(definitions_, {}); }

 private:
  std::string of(const Expr& expr);
  std::string spell(const ExprNode& node);

  std::unordered_map<Dim, std::string> dims_;
  std::unordered_map<const ExprNode*, std::string> names_;  // Within one store.
  std::unordered_map<const ExprNode*, int> uses_;
  std::vector<std::string> definitions_;
  int dim_names_ = 0;
};

}  // namespace tirc::lowering
