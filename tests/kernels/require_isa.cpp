#include <cstdlib>

namespace {

constexpr int skipped = 77;  // Meson's exit status for it.

[[gnu::constructor]] void skip_on_older_processors() {
  __builtin_cpu_init();
  if (__builtin_cpu_supports(TIRC_ISA) == 0) std::_Exit(skipped);
}

}  // namespace
