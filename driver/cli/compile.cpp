// The commands `compile` and `opt`.
#include <filesystem>

#include "driver/cli/inputs.h"
#include "driver/cli/terminal.h"
#include "driver/edges.h"
#include "driver/files.h"
#include "driver/model_file.h"
#include "driver/options.h"
#include "ir/text.h"
#include "lowering/lower.h"

namespace tirc::cli {
namespace {

std::vector<Pass> passes_named(const std::vector<std::string>& names) {
  std::vector<Pass> passes;
  for (const std::string& name : names)
    if (name != "none") passes.push_back(find_pass(name));
  return passes;
}

std::optional<Listing> listing_named(const std::string& name) {
  if (name == "ir") return std::nullopt;
  if (name == "plan") return Listing::plan;
  if (name == "llvm") return Listing::llvm;
  if (name == "asm") return Listing::assembly;
  if (name == "dot") return Listing::dot;
  throw invalid("cannot emit '{}'. Choose ir, plan, llvm, asm or dot.", name);
}

Function read_with_shapes(const Options& options) {
  return read_model(options.model, driver::in_model_order(parse_shape_flags(options),
                                                          compile_options_of(options)));
}

Artifact compile_with_progress(const Options& options) {
  ProgressLine progress;
  return compile(read_with_shapes(options), progress.compile_options(options));
}

// In the current folder. A file that is only called inference or model takes its folder's name.
std::string default_output(const std::string& model) {
  namespace fs = std::filesystem;
  const fs::path path = (fs::absolute(model) / "").lexically_normal().parent_path();
  fs::path name = path.filename();
  if (!fs::is_directory(path)) {
    name = name.stem();
    if (driver::extension_of(name) == ".tar") name = name.stem();
    if (name == "inference" || name == "model" || name == "__model__")
      name = path.parent_path().filename();
  }
  return (name.empty() ? "model" : name.string()) + ".tirc";
}

}  // namespace

CompileOptions compile_options_of(const Options& options) {
  return {.targets = options.targets,
          .exact = options.exact,
          .pixels = driver::pixels_of(options.pixels, options.mean, options.deviation,
                                      options.swap_channels),
          .top = options.top,
          .precision = driver::precision_named(options.precision),
          .keep_float = options.keep_float};
}

Exit compile_command(const Options& given) {
  Options options = given;
  if (given.output.empty()) options.output = default_output(given.model);
  protect_inputs(options);
  const Artifact artifact = compile_with_progress(options);
  artifact.save(options.output);
  if (given.output.empty()) note("wrote " + options.output);
  print_signature(driver::signature_of(artifact));
  return exit_success;
}

Exit opt_command(const Options& options) {
  if (options.targets.size() != 1)
    throw invalid("opt prints the code of one target. Name only one.");
  const CompileOptions how = compile_options_of(options);
  const Target target = driver::targets_of(how).begin()->second;
  const std::optional<Listing> listing = listing_named(options.emit);
  const std::vector<Pass> passes = passes_named(options.passes);

  Function function = run_passes(driver::with_edges(read_with_shapes(options), how), passes);
  // Lowering takes only what the default pipeline makes.
  if (options.passes.empty() || listing) function = driver::optimise(function, how);
  print_listing(listing ? lower_to_text(function, target, driver::permissions_of(how), *listing)
                        : tirc::print(function, {.weights = !options.no_weights}));
  return exit_success;
}

}  // namespace tirc::cli
