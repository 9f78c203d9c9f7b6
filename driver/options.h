// What each of the compile options means to the layers below.
#pragma once

#include "lowering/target/permissions.h"
#include "lowering/target/target.h"
#include "tirc/compiler.h"

namespace tirc::driver {

Precision precision_named(std::string_view name);
std::map<int, Target> targets_of(const CompileOptions& options);  // By their levels.

// Also refuses options that do not fit each other, or the function.
Function optimise(const Function& function, const CompileOptions& options);
Permissions permissions_of(const CompileOptions& options);
// The flags that ask for these options, but for the targets and the defaults, with a line each.
// They are part of the cache key, and an artifact keeps them for `inspect`.
std::string flags_of(const CompileOptions& options);

// The rest of `compile`, for what `optimise` has made.
Artifact compile_optimised(const Function& optimised, const CompileOptions& options);

}  // namespace tirc::driver
