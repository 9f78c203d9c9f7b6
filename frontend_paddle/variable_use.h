// Which variables an operation touches, its blocks included.
#pragma once

#include "frontend_paddle/program.h"

namespace tirc::paddle {

Vars written_by(const Operation& operation);  // Sorted, each once.

// Adds one to `counts`, which has an entry for each variable, for each read.
void count_reads(const Operation& operation, Ints& counts);

}  // namespace tirc::paddle
