#include <algorithm>

#include "driver/cli/inputs.h"
#include "driver/cli/print.h"
#include "driver/cli/terminal.h"
#include "driver/cli/trial.h"
#include "driver/compare.h"
#include "driver/precision_loss.h"
#include "ir/interpreter.h"

namespace tirc::cli {
namespace {

bool report_comparison(const std::vector<NamedTensor>& got, const Tensors& wanted,
                       driver::Tolerance tolerance) {
  if (got.size() != wanted.size()) {
    print(stdout, "DIFFERENT: got {} outputs, want {}\n", got.size(), wanted.size());
    return false;
  }
  bool same = true;
  for (size_t i = 0; i < got.size(); ++i) {
    const std::optional<std::string> found =
        driver::difference(got[i].tensor, wanted[i], tolerance);
    print(stdout, "{}: {}\n", got[i].name,
          found ? "DIFFERENT: " + *found : "ok, " + to_string(wanted[i].type()));
    same = same && !found;
  }
  return same;
}

void report_departure(const Options& options, const Function& function, const Tensors& inputs) {
  std::fflush(stdout);
  note("looking for the first op that differs");
  const auto compile_and_run = [&](const Function& part) {
    ProgressLine progress;
    CompileOptions how = progress.compile_options(options);
    how.pixels.reset();  // The part has its edges already.
    how.top.reset();
    runtime::Session session(compile(part, how).load(), options.threads);
    return run(session, inputs);
  };
  const auto departure =
      driver::find_departure(function, inputs, {options.rtol, options.atol}, compile_and_run);
  if (!departure) return print(stdout, "no op is at fault: the outputs differ from run to run\n");
  const Node& node = *departure->node;
  const std::string origin = to_string(node.origin);
  print(stdout, "first difference: `{}`, making {}{}: {}\n", node.op.name(),
        node.results.empty() ? "sizes" : to_string(node.result().type()),
        origin.empty() ? "" : ", in " + origin, departure->difference);
}

// By the outputs' names where those account for every array, and otherwise in the file's order.
Tensors read_in_order(const std::vector<StoredArray>& arrays, const std::vector<NamedTensor>& got) {
  std::vector<std::string> names;
  for (const NamedTensor& output : got) names.push_back(output.name);
  const std::vector<const StoredArray*> matches = match_arrays(arrays, names);
  const bool by_name = std::ranges::all_of(arrays, [&](const StoredArray& array) {
    return arrays.size() == names.size() && std::ranges::count(matches, &array) == 1;
  });
  Tensors wanted;
  for (size_t i = 0; i < arrays.size(); ++i)
    wanted.push_back(by_name ? matches[i]->read() : arrays[i].read());
  return wanted;
}

Exit check_against_file(const Options& options, const Trial& trial) {
  std::vector<StoredArray> arrays;
  for (const StoredArray& array : open_arrays(options.expect)) {
    if (array.holds_numbers())
      arrays.push_back(array);
    else
      note(fmt::format("{} holds '{}', which is no array of numbers", options.expect, array.name));
  }
  const std::vector<NamedTensor> got = trial.outputs();
  const bool same =
      report_comparison(got, read_in_order(arrays, got), {options.rtol, options.atol});
  return same ? exit_success : exit_different;
}

Exit check_against_interpreter(const Options& options, const Trial& trial) {
  const Function function = trial.function();
  const std::vector<NamedTensor> got = trial.outputs();
  Tensors wanted;
  for (size_t i = 0; const Tensor& output : interpret(function, trial.inputs()))
    if (!function.outputs[i++].auxiliary) wanted.push_back(output);
  if (report_comparison(got, wanted, {options.rtol, options.atol})) return exit_success;
  report_departure(options, function, trial.inputs());
  return exit_different;
}

void report_layers(const Options& options, const Trial& trial) {
  constexpr size_t most_listed = 8;
  std::fflush(stdout);
  const std::vector<driver::LayerLoss> losses = [&] {
    ProgressLine progress;
    return driver::layer_losses(trial.function(), trial.inputs(), progress.compile_options(options),
                                options.threads);
  }();
  if (losses.empty()) return print(stdout, "no product runs on integers for this target\n");
  print(stdout, "products on integers: {}. The error from each alone, and its --keep-float name:\n",
        losses.size());
  for (const auto& [origin, error] : std::span(losses).first(std::min(losses.size(), most_listed)))
    print(stdout, "  {:.2e}  {}\n", error,
          origin.output.empty() ? "(no name)" : fmt::format("{} ({})", origin.output, origin.op));
}

// What is a fair price only the user knows, so this fails only against a tolerance that they give.
Exit check_against_float32(const Options& options, const Trial& trial) {
  const std::vector<NamedTensor> got = trial.outputs();
  Options in_floats = options;
  in_floats.precision = Options().precision;
  Tensors wanted;
  for (const NamedTensor& output : trial.with(in_floats).outputs()) wanted.push_back(output.tensor);
  for (size_t i = 0; i < got.size(); ++i) {
    const double error = driver::relative_error(got[i].tensor, wanted[i]);
    if (got[i].tensor.shape() != wanted[i].shape()) {
      print(stdout, "{}: {}, where float32 gives {}\n", got[i].name,
            to_string(got[i].tensor.type()), to_string(wanted[i].type()));
    } else if (is_float(wanted[i].dtype())) {
      print(stdout, "{}: relative error {:.2e} against float32\n", got[i].name, error);
    } else {
      print(stdout, "{}: {:.3g}% of the elements differ from float32's\n", got[i].name,
            100 * error);
    }
  }
  report_layers(options, trial);
  const bool passes =
      !options.has_tolerance || report_comparison(got, wanted, {options.rtol, options.atol});
  return passes ? exit_success : exit_different;
}

}  // namespace

Exit check_command(const Options& options) {
  if (!(options.rtol >= 0 && options.atol >= 0))
    throw invalid("--rtol and --atol cannot be negative.");
  if (options.expect.empty() && driver::kind_of(options.model) == driver::ModelKind::artifact)
    throw invalid(
        "{} is a compiled artifact, which holds no IR to interpret. Give --expect WANT.npz, or "
        "check the "
        "model that it was compiled from.",
        options.model);
  return Trial::conduct(options, [&](const Trial& trial) {
    if (!options.expect.empty()) return check_against_file(options, trial);
    return compile_options_of(options).precision == Precision::float32
               ? check_against_interpreter(options, trial)
               : check_against_float32(options, trial);
  });
}

}  // namespace tirc::cli
