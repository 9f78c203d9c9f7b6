#pragma once

#include <optional>
#include <string>
#include <vector>

namespace tirc {
struct CompileOptions;
}

namespace tirc::cli {

// The command line. Each command reads its own part.
struct Options {
  std::string model;
  std::string output;
  std::vector<std::string> shapes;  // Each NAME=DIMS.
  std::vector<std::string> targets{"host"};
  bool exact = false;
  std::string precision = "float32";
  std::vector<std::string> keep_float;
  std::optional<std::string> pixels;
  std::vector<double> mean;
  std::vector<double> deviation;
  bool swap_channels = false;
  std::optional<int> top;
  std::string inputs_file;
  std::vector<std::string> input_files;  // Each NAME=FILE.
  bool assumes_batch = false;            // Inputs without data get random data, and a batch size.
  std::vector<std::string> fetches;
  int threads = 0;
  bool no_cache = false;
  bool interpret = false;
  std::string expect;
  double rtol = 1e-3;
  double atol = 1e-4;
  bool has_tolerance = false;  // One of those two was given.
  std::optional<int> repeat;
  bool profile = false;
  bool json = false;
  std::vector<std::string> passes;
  bool no_weights = false;
  std::string emit = "ir";
};

CompileOptions compile_options_of(const Options& options);

enum Exit {
  exit_success = 0,
  exit_different = 1,
  exit_invalid = 2,
  exit_unsupported = 3,
  exit_bug = 70,
};

Exit compile_command(const Options& options);
Exit run_command(const Options& options);
Exit check_command(const Options& options);
Exit bench_command(const Options& options);
Exit inspect_command(const Options& options);
Exit opt_command(const Options& options);

// The whole program.
int main(int argc, const char* const* argv);

}  // namespace tirc::cli
