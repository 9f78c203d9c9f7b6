#pragma once

#include <unordered_map>

#include "frontend_paddle/program.h"

namespace tirc::paddle {

class ModelFiles;

using Weights = std::unordered_map<std::string, Tensor>;  // By variable name.

// The files that hold the program's stored tensors.
std::vector<std::string> weight_files(const Program& program, const ModelFiles& model);

// Every stored tensor, checked against its declaration. Aligned ones are mapped, not copied.
Weights read_weights(const Program& program, const ModelFiles& model);

}  // namespace tirc::paddle
