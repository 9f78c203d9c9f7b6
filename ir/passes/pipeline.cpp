#include "ir/passes/pipeline.h"

#include "ir/error.h"
#include "ir/passes/passes.h"
#include "ir/verify.h"

namespace tirc {
namespace {

constexpr Pass all_passes[]{
    {"choose-layout", choose_layout},
    {"dynamic-to-static", dynamic_to_static},
    {"fold-affine", fold_affine},
    {"fold-constants", fold_constants},
    {"fold-shuffles", fold_shuffles},
    {"hoist-invariants", hoist_invariants},
    {"lower-transposed-conv", lower_transposed_conv},
    {"merge-duplicates", merge_duplicates},
    {"remove-dead-code", remove_dead_code},
    {"shape-kernels", shape_kernels},
    {"shrink-tensors", shrink_tensors},
    {"simplify", simplify},
};

}  // namespace

std::span<const Pass> default_pipeline() {
  static const Pass pipeline[]{
      find_pass("dynamic-to-static"),  // First: the others match static ops.
      find_pass("simplify"),           // Drops broadcasts of constants before they are folded.
      find_pass("fold-constants"),    find_pass("merge-duplicates"),
      find_pass("choose-layout"),
      find_pass("fold-constants"),  // The constants that the layout moved.
      find_pass("simplify"),        // Pads and pools are now next to their convolutions.
      find_pass("fold-affine"),       find_pass("lower-transposed-conv"),
      find_pass("shrink-tensors"),    find_pass("fold-shuffles"),
      find_pass("hoist-invariants"),
      find_pass("shape-kernels"),  // Last: the others would not see through its forms.
      find_pass("merge-duplicates"),
  };
  return pipeline;
}

const Pass& find_pass(std::string_view name) {
  std::string names;
  for (const Pass& pass : all_passes) {
    if (pass.name == name) return pass;
    names += fmt::format("{}{}", names.empty() ? "" : ", ", pass.name);
  }
  throw invalid("there is no pass '{}'. The passes are {}", name, names);
}

Function run_passes(Function function, std::span<const Pass> passes) {
  for (const Pass& pass : passes) {
    function = pass.run(function);
#ifndef __OPTIMIZE__
    verify(function);
#endif
  }
  return function;
}

}  // namespace tirc
