#include "ir/passes/pipeline.h"

#include <fmt/format.h>

#include <cstdlib>
#include <set>

#include "ir/compiler_step.h"
#include "ir/error.h"
#include "ir/passes/passes.h"
#include "ir/verify.h"

namespace tirc {
namespace {

using Run = decltype(Pass::run);

struct Entry {
  Pass pass;
  Run run_exactly = pass.run;  // What the exact pipeline runs in its place, if anything.
};

constexpr Entry simplifying{{"simplify", simplify}};
constexpr Entry folding_constants{{"fold-constants", fold_constants}};
constexpr Entry merging_duplicates{{"merge-duplicates", merge_duplicates}};

constexpr Entry order[]{
    {{"dynamic-to-static", dynamic_to_static}},  // First: the others match static ops.
    simplifying,  // Drops broadcasts of constants before they are folded.
    folding_constants,
    merging_duplicates,
    {{"choose-layout", choose_layout}},
    folding_constants,  // The constants that the layout moved.
    simplifying,        // Pads and pools are now next to their convolutions.
    {{"fold-affine", fold_affine}, nullptr},
    {{"lower-transposed-conv", lower_transposed_conv}, lower_transposed_conv_exactly},
    {{"shrink-tensors", shrink_tensors}, nullptr},
    {{"fold-shuffles", fold_shuffles}},
    {{"hoist-invariants", hoist_invariants}},
    // Last: the others would not see through its forms.
    {{"shape-kernels", shape_kernels}, shape_kernels_exactly},
    merging_duplicates,
};

// Every other pass ends with this one.
constexpr Pass removing_dead_code{"remove-dead-code", remove_dead_code};

struct Pipeline {
  Pass passes[std::size(order)]{};
  size_t count = 0;
};

constexpr Pipeline make_pipeline(bool exact) {
  Pipeline pipeline;
  for (const Entry& entry : order) {
    if (const Run run = exact ? entry.run_exactly : entry.pass.run)
      pipeline.passes[pipeline.count++] = {entry.pass.name, run};
  }
  return pipeline;
}

}  // namespace

std::span<const Pass> default_pipeline() {
  static constexpr Pipeline pipeline = make_pipeline(false);
  return {pipeline.passes, pipeline.count};
}

std::span<const Pass> exact_pipeline() {
  static constexpr Pipeline pipeline = make_pipeline(true);
  return {pipeline.passes, pipeline.count};
}

const Pass& find_pass(std::string_view name) {
  if (name == removing_dead_code.name) return removing_dead_code;
  std::set<std::string_view> names{removing_dead_code.name};
  for (const Pass& pass : default_pipeline()) {
    if (pass.name == name) return pass;
    names.insert(pass.name);
  }
  throw invalid("there is no pass '{}'. The passes are {}", name, fmt::join(names, ", "));
}

Function run_passes(Function function, std::span<const Pass> passes) {
  const bool verifies = std::getenv("TIRC_VERIFY_PASSES") != nullptr;
  for (const Pass& pass : passes) {
    const CompilerStep step;
    function = pass.run(function);
    if (verifies) verify(function);
  }
  return function;
}

}  // namespace tirc
