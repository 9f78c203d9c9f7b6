// The `.tir` text form. Printing a parsed text gives the same bytes.
#pragma once

#include <string>
#include <string_view>

#include "ir/function.h"

namespace tirc {

struct PrintOptions {
  bool weights = true;  // Without them, the text is for reading only.
  bool origins = true;
};

std::string print(const Function& function, const PrintOptions& options = {});
Function parse(std::string_view text);  // Throws Error, with the line and column.

}  // namespace tirc
