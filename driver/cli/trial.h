#pragma once

#include "driver/cli/commands.h"
#include "driver/cli/npy.h"
#include "driver/model_file.h"

namespace tirc::cli {

// A model of any kind together with the inputs to try it on, which have been checked against it.
class Trial {
 public:
  // Runs `body` on the trial that the options describe.
  static Exit conduct(const Options& options, const std::function<Exit(const Trial&)>& body);

  Trial with(const Options& options) const;  // The same inputs, for another way to compile.

  const Tensors& inputs() const { return inputs_; }
  Function function() const;  // As imported, with the edges that the options ask for.
  Artifact artifact() const;  // Opened, found in the cache, or compiled.
  // From the interpreter or the compiled code, and only those outputs, as the options ask.
  std::vector<NamedTensor> outputs() const;

 private:
  explicit Trial(const Options& options);
  bool fix_sizes_named_in(std::string_view refusal);
  Function imported() const;
  std::string layout_hints() const;

  Options options_;
  driver::ModelKind kind_;
  std::vector<runtime::TensorSpec> declared_;
  Tensors inputs_;
  InputShapes shapes_;
};

}  // namespace tirc::cli
