// Finds a model's files.
#pragma once

#include "frontend_paddle/program.h"

namespace tirc::paddle {

// The program file that `path`, a file or a folder, stands for.
std::string locate_program(const std::string& path);

// The one file that holds all of the program's weights, if there is one.
std::optional<std::string> locate_combined_weights(const std::string& program_path);

// A file for each of `names`, beside the program. Throws Error when one is missing.
std::vector<std::string> locate_separate_weights(const std::string& program_path,
                                                 const std::vector<std::string>& names);

}  // namespace tirc::paddle
