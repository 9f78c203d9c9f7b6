#include "driver/cli/trial.h"

#include <sstream>

#include "driver/cli/inputs.h"
#include "driver/cli/terminal.h"
#include "driver/edges.h"
#include "driver/options.h"
#include "ir/interpreter.h"
#include "runtime/artifact_reader.h"

namespace tirc::cli {

using driver::ModelKind;

namespace {

std::vector<runtime::TensorSpec> expected_inputs(const std::string& path,
                                                 const CompileOptions& how) {
  if (driver::kind_of(path) != ModelKind::artifact)
    return driver::with_edges(driver::declared_inputs(path), how);
  const Artifact artifact = Artifact::open(path);
  const runtime::ArtifactReader reader(artifact.bytes());
  std::istringstream flags(driver::flags_of(how));
  for (std::string flag; std::getline(flags, flag);)
    if (reader.section(artifact_format::SectionKind::options).find(flag + '\n') == flag.npos)
      throw invalid("{} was compiled without {}. Compile its model again with that.", path, flag);
  return reader.signature().inputs;
}

// Other sizes may be opened, but the channels are those of --mean.
void check_channels(const runtime::TensorSpec& spec, const Tensor& picture) {
  if (picture.rank() == 4 && picture.shape()[3] != spec.shape[3])
    throw invalid("input '{}' is {}, but with --pixels it must be [N,H,W,{}], the channels last.",
                  spec.name, to_string(picture.type()), spec.shape[3]);
}

}  // namespace

Trial::Trial(const Options& options)
    : options_(options),
      kind_(driver::kind_of(options.model)),
      declared_(expected_inputs(options.model, compile_options_of(options))),
      inputs_(gather_inputs(options, declared_)) {
  std::vector<Ints> given;
  for (const Tensor& input : inputs_) given.push_back(input.shape());
  if (kind_ == ModelKind::paddle) shapes_ = driver::open_contradicted(declared_, given);
  for (size_t i = 0; i < inputs_.size(); ++i) {
    runtime::TensorSpec spec = declared_[i];
    if (spec.name == options.pixels) check_channels(spec, inputs_[i]);
    if (shapes_.contains(spec.name)) spec.shape = driver::to_sizes(shapes_.at(spec.name));
    runtime::check_input(spec, driver::view_of(inputs_[i]));
  }
}

// A size that was opened may be a mistake, which shows only when some op refuses it.
Exit Trial::conduct(const Options& options, const std::function<Exit(const Trial&)>& body) {
  Trial trial(options);
  for (;;) {
    try {
      return body(trial);
    } catch (const std::runtime_error& error) {
      if (trial.fix_sizes_named_in(error.what())) continue;
      const std::string hints = trial.layout_hints();
      if (hints.empty()) throw;
      throw invalid("{}{}", error.what(), hints);
    }
  }
}

Trial Trial::with(const Options& options) const {
  Trial other = *this;
  other.options_ = options;
  return other;
}

// Where a size decides a rank, the refusal names the flags that compile the other one. Returns
// whether following them changes anything.
bool Trial::fix_sizes_named_in(std::string_view refusal) {
  if (kind_ != ModelKind::paddle) return false;
  const InputShapes before = shapes_;
  for (const runtime::TensorSpec& input : declared_) {
    const std::string flag = fmt::format("--shape {}=", input.name);
    if (const size_t at = refusal.rfind(flag); at != std::string_view::npos) {
      const std::string_view rest = refusal.substr(at + flag.size());
      shapes_[input.name] =
          driver::parse_shape(rest.substr(0, rest.find_first_not_of("0123456789?x")));
    }
  }
  return shapes_ != before;
}

std::string Trial::layout_hints() const {
  std::string hints;
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const runtime::TensorSpec& spec = declared_[i];
    if (const std::string hint = runtime::layout_hint(spec, inputs_[i].shape()); !hint.empty())
      hints += fmt::format("\nInput '{}' is {}, and the model declares {}. {}", spec.name,
                           to_string(inputs_[i].type()), runtime::describe(spec.dtype, spec.shape),
                           hint);
  }
  return hints;
}

Function Trial::imported() const {
  return read_model(options_.model, driver::in_model_order(shapes_, compile_options_of(options_)));
}

Function Trial::function() const {
  return driver::with_edges(imported(), compile_options_of(options_));
}

Artifact Trial::artifact() const {
  if (kind_ == ModelKind::artifact) return Artifact::open(options_.model);
  ProgressLine progress;
  const CompileOptions how = progress.compile_options(options_);
  return options_.no_cache ? compile(imported(), how)
                           : compile_cached(options_.model, shapes_, how);
}

std::vector<NamedTensor> Trial::outputs() const {
  std::vector<runtime::TensorSpec> specs;
  Tensors all;
  if (options_.interpret) {
    if (compile_options_of(options_).precision != Precision::float32)
      throw invalid("the interpreter has no --precision {}. Give only one of them.",
                    options_.precision);
    const Function program = function();
    specs = driver::signature_of(program).outputs;
    all = interpret(program, inputs_);
  } else {
    const Artifact compiled = artifact();
    specs = driver::signature_of(compiled).outputs;
    runtime::Session session(compiled.load(), options_.threads);
    all = run(session, inputs_);
  }
  std::vector<NamedTensor> chosen;
  for (const std::string& name : options_.fetches)
    chosen.push_back({name, all[driver::index_of(specs, name, "output")]});
  for (size_t i = 0; options_.fetches.empty() && i < specs.size(); ++i)
    if (!specs[i].auxiliary) chosen.push_back({specs[i].name, all[i]});
  return chosen;
}

}  // namespace tirc::cli
