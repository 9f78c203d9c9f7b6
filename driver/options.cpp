#include "driver/options.h"

#include "driver/edges.h"

namespace tirc::driver {

Function optimise(const Function& function, const CompileOptions& options) {
  return run_passes(function, options.exact ? exact_pipeline() : default_pipeline());
}

Permissions permissions_of(const CompileOptions& options) { return {.inexact = !options.exact}; }

std::string flags_of(const CompileOptions& options) {
  return (options.exact ? "--exact\n" : "") + edge_flags(options);
}

}  // namespace tirc::driver
