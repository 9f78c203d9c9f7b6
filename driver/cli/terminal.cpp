#include "driver/cli/terminal.h"

#include <unistd.h>

namespace tirc::cli {

using namespace std::chrono_literals;

ProgressLine::ProgressLine() {
  if (isatty(STDERR_FILENO) != 0) painter_ = std::thread([this] { draw_until_finished(); });
}

ProgressLine::~ProgressLine() {
  {
    const std::lock_guard lock(mutex_);
    finished_ = true;
  }
  wake_.notify_one();
  if (painter_.joinable()) painter_.join();
}

CompileOptions ProgressLine::compile_options(const Options& options) {
  CompileOptions how = compile_options_of(options);
  how.progress = [this](std::string_view stage, double fraction) {
    const std::lock_guard lock(mutex_);
    stage_ = stage;
    if (fraction > 0) stage_ += fmt::format(" {:.0f}%", 100 * fraction);
  };
  return how;
}

void ProgressLine::draw_until_finished() {
  const auto start = std::chrono::steady_clock::now();
  const auto finished = [this] { return finished_; };
  std::unique_lock lock(mutex_);
  if (wake_.wait_for(lock, 1s, finished)) return;
  do {
    fmt::print(stderr, "\rcompiling, {} s: {}\x1b[K",
               (std::chrono::steady_clock::now() - start) / 1s, stage_);
  } while (!wake_.wait_for(lock, 100ms, finished));
  fmt::print(stderr, "\r\x1b[K");
}

void print_signature(const runtime::Signature& signature) {
  const auto show = [](std::string_view role, const runtime::TensorSpec& spec) {
    print(stdout, "{:7}{}: {}{}\n", role, spec.name, runtime::describe(spec.dtype, spec.shape),
          spec.auxiliary ? " (auxiliary)" : "");
  };
  for (const runtime::TensorSpec& input : signature.inputs) show("input", input);
  for (const runtime::TensorSpec& output : signature.outputs) show("output", output);
}

}  // namespace tirc::cli
