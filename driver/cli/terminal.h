#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "driver/cli/commands.h"
#include "driver/cli/print.h"
#include "runtime/signature.h"
#include "tirc/compiler.h"

namespace tirc::cli {

// If standard error is a terminal, shows there what a compile is doing once it has taken a second.
class ProgressLine {
 public:
  ProgressLine();
  ~ProgressLine();

  CompileOptions compile_options(const Options& options);  // Valid while this lives.

 private:
  void draw_until_finished();

  std::mutex mutex_;
  std::condition_variable wake_;
  std::string stage_ = "reading the model";
  bool finished_ = false;
  std::thread painter_;
};

void print_signature(const runtime::Signature& signature);

}  // namespace tirc::cli
