#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <csignal>
#include <sstream>

#include "driver/cli/commands.h"
#include "driver/cli/print.h"
#include "ir/error.h"
#include "tirc/runtime.hpp"

namespace tirc::cli {
namespace {

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", fmt::format("tirc {}", tirc_version()));
    app_.require_subcommand(0, 1);
    app_.footer(
        "Exit status: 0 success, 1 a failed comparison, 2 bad usage or input, 3 something "
        "unsupported.");
    define_compile();
    define_run();
    define_check();
    define_bench();
    define_inspect();
    define_opt();
  }

  Exit run(int argc, const char* const* argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      std::ostringstream complaint;
      if (app_.exit(error, std::cout, complaint) == 0) return exit_success;
      print_complaint(complaint.str());
      return exit_invalid;
    }
    if (chosen_ != nullptr) return chosen_(options_);
    fmt::print(stderr, "{}", app_.help());
    return exit_invalid;
  }

 private:
  using Command = Exit (*)(const Options&);

  CLI::App& command(const char* name, const char* about, Command body, bool takes_artifact = true) {
    CLI::App& app = *app_.add_subcommand(name, about);
    app.callback([this, body] { chosen_ = body; });
    app.add_option("MODEL", options_.model,
                   takes_artifact
                       ? "A Paddle folder, .tar or program file, a .tir text or a .tirc artifact"
                       : "A Paddle folder, .tar or program file, or a .tir text")
        ->required()
        ->type_name("");
    return app;
  }

  static CLI::Option* list(CLI::App& app, const char* flag, std::vector<std::string>& values,
                           const char* type, const char* about) {
    return app.add_option(flag, values, about)->type_name(type)->allow_extra_args(false);
  }

  void add_edge_flags(CLI::App& app) {
    const auto per_channel = [&](const char* flag, std::vector<double>& values, const char* about) {
      app.add_option(flag, values, about)
          ->option_text("A,B,C")
          ->delimiter(',')
          ->allow_extra_args(false);
    };
    app.add_option("--pixels", options_.pixels,
                   "Take this float [N,C,H,W] input as uint8 [N,H,W,C]")
        ->option_text("NAME");
    per_channel("--mean", options_.mean, "The model sees (pixel - mean) / std; from 0 to 255");
    per_channel("--std", options_.deviation, "See --mean; both are in the model's channel order");
    app.add_flag("--swap-channels", options_.swap_channels, "Reverse the pixels' channels first");
    app.add_option("--top", options_.top,
                   "Give the first output's K largest values, and their indices")
        ->option_text("K");
  }

  void add_compile_flags(CLI::App& app, const char* shape_about =
                                            "Fix an input's sizes; ? opens one, as in x=1x3x?x?") {
    list(app, "--shape", options_.shapes, "NAME=DIMS", shape_about);
    list(app, "--target", options_.targets, "T[,T...]",
         "host (default), x86-64-v2, x86-64-v3, x86-64-v4 or aarch64; for integers also "
         "x86-64-v3-vnni, x86-64-v4-vnni or aarch64-dotprod")
        ->delimiter(',');
    app.add_flag("--exact", options_.exact, "No rewrite changes more than the order of a sum");
    app.add_option("--precision", options_.precision,
                   "The narrowest numbers for products: float32 (default), int16 or int8")
        ->option_text("P");
    list(app, "--keep-float", options_.keep_float, "NAME", "The op with this output stays float32");
    add_edge_flags(app);
  }

  void add_run_flags(CLI::App& app) {
    app.add_option("--inputs", options_.inputs_file, "The inputs, by name")->type_name("IN.npz");
    list(app, "--input", options_.input_files, "NAME=FILE.npy", "One input");
    add_compile_flags(app, "Seeded random data for an input, as in x=1x3x48x320");
    app.add_option("--threads", options_.threads, "Threads to use (default: the CPUs allowed)")
        ->option_text("N");
    app.add_flag("--no-cache", options_.no_cache, "Neither read nor write the compile cache");
  }

  void define_compile() {
    CLI::App& app = command("compile", "Compile a model, for every input size, into one file",
                            compile_command, false);
    app.add_option("-o,--output", options_.output,
                   "The artifact to write (default: the model's name, with .tirc)")
        ->type_name("OUT.tirc");
    add_compile_flags(app);
    app.add_flag("--no-cache", options_.no_cache, "Changes nothing: this command always compiles");
  }

  void define_run() {
    CLI::App& app = command("run", "Run a model and summarise its outputs", run_command);
    add_run_flags(app);
    app.add_option("-o,--output", options_.output,
                   "Write the outputs, in the model's order; to an .npy, the only one")
        ->type_name("OUT.npz");
    list(app, "--fetch", options_.fetches, "NAME",
         "Give only these outputs, which may be auxiliary ones");
    app.add_flag("--interpret", options_.interpret, "Use the slow reference interpreter");
  }

  void define_check() {
    CLI::App& app = command("check", "Compare a model's outputs with a file's or the interpreter's",
                            check_command);
    add_run_flags(app);
    CLI::Option* expect = app.add_option("--expect", options_.expect, "The right outputs, in order")
                              ->type_name("WANT.npz");
    const auto note_tolerance = [this](const std::string&) { options_.has_tolerance = true; };
    app.add_option("--rtol", options_.rtol,
                   "A float may be off by A + R * abs(wanted) (default: 1e-3)")
        ->option_text("R")
        ->each(note_tolerance);
    app.add_option("--atol", options_.atol, "See --rtol (default: 1e-4)")
        ->option_text("A")
        ->each(note_tolerance);
    app.add_flag("--interpret", options_.interpret, "Check the interpreter against the file")
        ->needs(expect);
  }

  void define_bench() {
    CLI::App& app = command("bench", "Time loading, the first call and later calls", bench_command);
    add_run_flags(app);
    app.add_option("--repeat", options_.repeat, "Calls to time (default: a second's worth)")
        ->option_text("N");
    app.add_flag("--profile", options_.profile, "Also time each kernel");
    app.add_flag("--json", options_.json, "Print JSON");
  }

  void define_inspect() {
    CLI::App& app = command("inspect", "Show the signature, the ops, and all that is unsupported",
                            inspect_command);
    app.add_flag("--json", options_.json, "Print JSON");
  }

  void define_opt() {
    CLI::App& app = command("opt", "Print the program at a stage of compiling", opt_command, false);
    list(app, "--passes", options_.passes, "A,B",
         "The passes to run, or none (default: the whole pipeline)")
        ->delimiter(',');
    add_compile_flags(app);
    app.add_flag("--no-weights", options_.no_weights, "Leave out large constants, for reading");
    app.add_option("--emit", options_.emit, "What to print (default: ir)")
        ->option_text("ir|plan|llvm|asm|dot");
  }

  CLI::App app_{"Compiles PaddlePaddle models to native CPU code, and runs them.", "tirc"};
  Options options_;
  Command chosen_ = nullptr;
};

Exit report(Exit status, std::string_view message) {
  print_complaint(message);
  return status;
}

}  // namespace

int main(int argc, const char* const* argv) {
  // Past a limit on file size, a write should fail and be cleaned up after.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    const Exit status = CommandLine().run(argc, argv);
    if (std::fflush(stdout) != 0)
      throw std::system_error(errno, std::generic_category(), "cannot write the results");
    return status;
  } catch (const Error& error) {
    return report(error.kind() == Error::Kind::unsupported ? exit_unsupported : exit_invalid,
                  error.what());
  } catch (const runtime::Error& error) {
    return report(error.status() == TIRC_UNSUPPORTED ? exit_unsupported : exit_invalid,
                  error.what());
  } catch (const std::bad_alloc&) {
    return report(exit_invalid,
                  "out of memory. Use a smaller input, or allow the process more memory.");
  } catch (const std::system_error& error) {
    return report(exit_invalid, error.what());
  } catch (const std::exception& error) {
    return report(exit_bug, fmt::format("internal error, a bug in tirc: {}", error.what()));
  }
}

}  // namespace tirc::cli
