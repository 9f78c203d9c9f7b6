#include "frontend_paddle/legacy_branches.h"

#include <algorithm>

#include "frontend_paddle/variable_use.h"

namespace tirc::paddle {
namespace {

Vars operand(const Operation& operation, std::string_view name) {
  for (const Argument& argument : operation.arguments)
    if (argument.name == name) return argument.vars;
  return {};
}

bool is_branch(const Operation& operation) {
  return operation.type == "conditional_block" && operation.blocks.size() == 1 &&
         operand(operation, "cond").size() == 1;
}

bool writes(const Operation& operation, Var var) {
  const Vars written = written_by(operation);
  return std::binary_search(written.begin(), written.end(), var);
}

bool is_if_else(const Operation& then, const Operation& negation, const Operation& otherwise) {
  if (!is_branch(then) || negation.type != "logical_not" || !is_branch(otherwise)) return false;
  const Vars condition = operand(then, "cond");
  return operand(negation, "x") == condition &&
         operand(otherwise, "cond") == negation.results.at(0) && !writes(then, condition[0]) &&
         !writes(otherwise, condition[0]);
}

// The exporter makes these between the selects, for a choice that one branch lacks.
bool is_constant(const Operation& operation) {
  return (operation.type == "assign_value" || operation.type == "fill_constant") &&
         std::ranges::all_of(operation.arguments,
                             [](const Argument& argument) { return argument.vars.empty(); });
}

}  // namespace

Operations pair_branches(Operations operations) {
  Operations paired;
  for (size_t next = 0; next < operations.size();) {
    if (next + 2 >= operations.size() ||
        !is_if_else(operations[next], operations[next + 1], operations[next + 2])) {
      paired.push_back(std::move(operations[next++]));
      continue;
    }
    Operation branch = std::move(operations[next]);
    paired.push_back(std::move(operations[next + 1]));
    branch.blocks.push_back(std::move(operations[next + 2].blocks[0]));
    next += 3;
    Vars mask;
    if (next < operations.size() && operations[next].type == "cast" &&
        operand(operations[next], "x") == operand(branch, "cond")) {
      mask = operations[next].results.at(0);
      paired.push_back(std::move(operations[next++]));
    }
    while (next < operations.size()) {
      size_t place = next;
      while (place < operations.size() && is_constant(operations[place])) ++place;
      if (place == operations.size() || operations[place].type != "select_input") break;
      const Operation& select = operations[place];
      const Vars choices = operand(select, "x");
      if (mask.empty() || operand(select, "mask") != mask || choices.size() != 2) break;
      for (; next < place; ++next)
        for (Operations& block : branch.blocks) block.push_back(operations[next]);
      ++next;
      branch.blocks[0].push_back(copy_operation({choices[1]}, select.results.at(0)));
      branch.blocks[1].push_back(copy_operation({choices[0]}, select.results.at(0)));
    }
    paired.push_back(std::move(branch));
  }
  return paired;
}

}  // namespace tirc::paddle
