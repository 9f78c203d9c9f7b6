#include <cstdlib>

#include "runtime/artifact_format.h"

namespace {

constexpr int skipped = 77;  // Meson's exit status for it.

[[gnu::constructor]] void skip_on_older_processors() {
  if (!tirc::artifact_format::host_runs(TIRC_ISA_LEVEL)) std::_Exit(skipped);
}

}  // namespace
