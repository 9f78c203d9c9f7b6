#include "runtime/loaded_model.h"

#include <algorithm>

#include "runtime/system/calls.h"
#include "runtime/system/process.h"

namespace tirc::runtime {
namespace {

using namespace artifact_format;

int best_isa_level(const std::vector<int>& levels) {
  const int host = host_isa_level();
  int best = 0;
  for (const int level : levels)
    if (host_runs(level)) best = std::max(best, level);
  if (best != 0) return best;
  throw failure(TIRC_UNSUPPORTED, "the artifact needs an ", isa_name(std::ranges::min(levels)),
                " CPU or better, and this one is ", isa_name(host), ". ",
                host < 2 ? "Use a CPU with SSE4.2, or let the virtual machine expose it."
                         : "Compile the model with --target " + isa_name(host));
}

}  // namespace

LoadedModel::LoadedModel(std::shared_ptr<const void> owner, std::string_view artifact)
    : owner_(std::move(owner)),
      reader_(artifact),
      isa_level_(best_isa_level(reader_.isa_levels())),
      target_(isa_name(isa_level_)),
      image_(reader_.section(SectionKind::image, isa_level_)),
      weights_(reader_.section(SectionKind::weights)) {
  announce_code(image_.start(), reader_.section(SectionKind::symbols, isa_level_));
}

int32_t LoadedModel::run(TircHost* host, const TircAbiTensor* inputs) const {
  // Not on loading, whose time should not depend on the weights' size.
  if (!has_run_ && !has_run_.exchange(true)) prefault(weights_);
  prepare_stack();
  return call_artifact(image_.entry(), host, inputs, weights_.data());
}

}  // namespace tirc::runtime
