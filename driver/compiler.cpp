#include "tirc/compiler.h"

#include "driver/edges.h"
#include "driver/files.h"
#include "driver/model_file.h"
#include "driver/options.h"
#include "kernels/archives.h"
#include "lowering/artifact/link.h"
#include "lowering/artifact/writer.h"
#include "lowering/lower.h"
#include "runtime/artifact_reader.h"
#include "runtime/handles.h"

namespace tirc {
namespace {

artifact::Code compile_for(const Function& function, const Target& target,
                           const Permissions& permissions, WeightPool& weights,
                           const Progress& progress) {
  const std::vector<std::string_view> archives = kernel_archives(target.kernels);
  if (archives.empty())
    throw unsupported(
        "this build of tirc has no kernels for {}. Build it again with that CPU's cross compiler "
        "installed.",
        target.name);
  const std::vector<std::string> objects = lower(function, target, permissions, weights, progress);
  progress("linking", 0);
  std::vector<std::string_view> inputs(objects.begin(), objects.end());
  inputs.insert(inputs.end(), archives.begin(), archives.end());
  return artifact::flatten(artifact::link(inputs, *target.architecture), *target.architecture);
}

Progress progress_of(const CompileOptions& options) {
  return options.progress ? options.progress : [](std::string_view, double) {};
}

}  // namespace

Artifact::Artifact(std::string bytes) {
  const auto owner = std::make_shared<const std::string>(std::move(bytes));
  owner_ = owner;
  bytes_ = *owner;
}

Artifact Artifact::open(const std::string& path) {
  const auto file = std::make_shared<const runtime::Mapping>(driver::map_file(path));
  try {
    const runtime::ArtifactReader checked(file->bytes());
  } catch (const runtime::Error& error) {
    throw invalid("{}: {}", path, error.what());
  }
  Artifact artifact;
  artifact.owner_ = file;
  artifact.bytes_ = file->bytes();
  return artifact;
}

void Artifact::save(const std::string& path) const {
  driver::protect_inputs(path);
  driver::write_file(path, bytes_);
}

// A mapped file's weights are aligned as they lie. A string's must be copied.
runtime::Model Artifact::load() const {
  if (reinterpret_cast<uintptr_t>(bytes_.data()) % artifact_format::page_bytes != 0)
    return runtime::Model::load_memory(bytes_);
  return runtime::Model(new TircModel(owner_, bytes_));
}

Artifact compile(const Function& function, const CompileOptions& options) {
  driver::targets_of(options);  // A wrong name should not wait for the passes.
  progress_of(options)("optimising", 0);
  return driver::compile_optimised(driver::optimise(driver::with_edges(function, options), options),
                                   options);
}

Artifact driver::compile_optimised(const Function& optimised, const CompileOptions& options) {
  const std::map<int, Target> targets = targets_of(options);
  const Progress progress = progress_of(options);
  WeightPool weights;
  std::map<int, artifact::Code> code;
  for (const auto& [level, target] : targets) {
    const std::string prefix = targets.size() > 1 ? fmt::format("{}: ", target.name) : "";
    code[level] = compile_for(
        optimised, target, driver::permissions_of(options), weights,
        [&](std::string_view stage, double done) { progress(prefix + std::string(stage), done); });
  }
  progress("writing", 0);
  return Artifact(artifact::serialize(optimised, code, weights, driver::flags_of(options)));
}

Tensors run(runtime::Session& session, const Tensors& inputs) {
  std::vector<TircTensor> views;
  for (const Tensor& input : inputs) views.push_back(driver::view_of(input));
  Tensors outputs;
  for (const TircTensor& output : session.run(views)) outputs.push_back(driver::copy_of(output));
  return outputs;
}

}  // namespace tirc
