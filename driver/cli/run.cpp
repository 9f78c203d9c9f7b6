#include <algorithm>
#include <cmath>
#include <numeric>

#include "driver/cli/inputs.h"
#include "driver/cli/print.h"
#include "driver/cli/trial.h"
#include "driver/files.h"
#include "ir/convert.h"

namespace tirc::cli {
namespace {

constexpr int64_t most_values_listed = 8;

std::string summarize(const Tensor& tensor) {
  std::string text = to_string(tensor.type());
  if (tensor.element_count() <= most_values_listed) {
    for (int64_t i = 0; i < tensor.element_count(); ++i)
      text += is_float(tensor.dtype()) ? fmt::format(" {:g}", tensor.real_at(i))
                                       : fmt::format(" {}", tensor.int_at(i));
    return text;
  }
  const Tensor reals = converted(tensor, DType::f64);
  double least = INFINITY, most = -INFINITY, sum = 0;
  int64_t numbers = 0;
  for (const double value : std::span(reals.data<double>(), reals.element_count())) {
    if (std::isnan(value)) continue;
    least = std::min(least, value);
    most = std::max(most, value);
    sum += value;
    ++numbers;
  }
  if (numbers > 0)
    text += fmt::format(" min {:g}, max {:g}, mean {:g}", least, most, sum / numbers);
  if (numbers < reals.element_count())
    text += fmt::format(" ({} NaN)", reals.element_count() - numbers);
  return text;
}

void write_outputs(const std::string& path, const std::vector<NamedTensor>& outputs) {
  if (driver::extension_of(path) != ".npy") return write_npz(path, outputs);
  if (outputs.size() != 1)
    throw invalid(
        "{} can hold one array, and there are {} outputs. Write an .npz, or choose one with "
        "--fetch NAME.",
        path, outputs.size());
  driver::write_file(path, encode_npy(outputs[0].tensor));
}

void check_output(const Options& options) {
  protect_inputs(options);
  const std::string extension = driver::extension_of(options.output);
  if (extension == ".tirc")
    throw invalid("run writes arrays, and {} is an artifact's name. Name an .npz or .npy file.",
                  options.output);
  if (!extension.empty() && extension != ".npz" && extension != ".npy")
    note(fmt::format("{} will be an .npz archive", options.output));
}

}  // namespace

Exit run_command(const Options& options) {
  if (!options.output.empty()) check_output(options);
  return Trial::conduct(options, [&](const Trial& trial) {
    const std::vector<NamedTensor> outputs = trial.outputs();
    if (!options.output.empty()) write_outputs(options.output, outputs);
    for (const auto& [name, tensor] : outputs) print(stdout, "{}: {}\n", name, summarize(tensor));
    return exit_success;
  });
}

}  // namespace tirc::cli
