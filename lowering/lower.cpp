#include "lowering/lower.h"

#include "ir/error.h"

namespace tirc {

std::vector<std::string> lower(const Function&, const Target&, WeightPool&, const Progress&) {
  throw unsupported("this build cannot compile yet. Run with --interpret.");
}

std::string lower_to_text(const Function&, const Target&, Listing) {
  throw unsupported("this build cannot compile yet. Use --emit ir.");
}

}  // namespace tirc
