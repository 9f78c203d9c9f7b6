// The rules that a function obeys. Each check throws Error.
#pragma once

#include "ir/function.h"

namespace tirc {

inline constexpr int64_t max_rank = 32;

// All of them: values and symbols are defined once and before their uses, and types are as
// inferred.
void verify(const Function& function);

void verify_param(std::string_view name, const TensorType& type);
// What `infer` cannot see: a node's regions, its symbols and a twin's extra operands. `results`
// matters to `if` and `while` alone.
void verify_structure(const Node& node, const Types& results);
// The number of elements of a tensor that dims are read from.
int64_t readable_count(const TensorType& type);

}  // namespace tirc
