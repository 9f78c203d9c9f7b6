#include "lowering/lower.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <map>
#include <mutex>
#include <optional>

#include "ir/compiler_step.h"
#include "ir/walk.h"
#include "lowering/emit/backend.h"
#include "lowering/emit/entry.h"
#include "lowering/emit/kernels.h"
#include "lowering/plan/planner.h"
#include "lowering/program/drawing.h"
#include "lowering/program/printer.h"
#include "runtime/cpu_limit.h"

namespace tirc {
namespace lowering {
namespace {

constexpr int most_threads = 16;
constexpr int task_parameters = 4;
constexpr int entry_parameters = 3;

// Compiles a program's kernels on several threads. Kernels with equal code are compiled once.
class Compilation {
 public:
  Compilation(const Program& program, const Target& target, Backend::Form form)
      : program_(program), target_(target), form_(form) {
    for_each_step(program.steps, [&](const Step& step) {
      if (const auto* launch = std::get_if<Launch>(&step.action)) launches_.push_back(launch);
    });
  }

  std::vector<std::string> run(const Progress& progress) {
    std::vector<std::future<void>> helpers;
    const size_t threads =
        std::min<size_t>(std::min(runtime::default_thread_count(), most_threads), launches_.size());
    // When the system refuses a thread, its call is deferred, and finds no work left.
    for (size_t i = 1; i < threads; ++i)
      helpers.push_back(
          std::async(std::launch::async | std::launch::deferred, [&] { compile_kernels({}); }));
    compile_kernels(progress);
    for (std::future<void>& helper : helpers) helper.get();

    if (progress) progress("generating code", 1);
    const CompilerStep step;
    Code code(entry_parameters);
    emit_entry(code, program_, kernels_);
    code.set_name("tirc_main", true);
    std::vector<std::string> results{Backend(target_).compile(code, Backend::Effort::quick, form_)};
    for (const Launch* launch : launches_) {
      if (auto entry = compiled_.extract(kernels_.at(launch).symbol))
        results.push_back(std::move(entry.mapped()));
    }
    return results;
  }

 private:
  // A failure on any thread, such as `progress` throwing to cancel, ends the work of all.
  void compile_kernels(const Progress& progress) try {
    std::optional<Backend> backend;
    for (size_t i = next_++; i < launches_.size(); i = next_++) {
      if (progress)
        progress("generating code", static_cast<double>(i) / static_cast<double>(launches_.size()));
      const CompilerStep step;
      if (!backend) backend.emplace(target_);
      compile_kernel(*launches_[i], *backend);
    }
  } catch (...) {
    next_ = launches_.size();
    throw;
  }

  void compile_kernel(const Launch& launch, Backend& backend) {
    Code code(task_parameters);
    Scope scope(code, target_);
    std::visit([&](const auto& body) { emit(scope, body, {code.parameter(1), code.parameter(2)}); },
               launch.kernel.body);
    code.finish(0);
    const std::string symbol =
        fmt::format("{}.{:016x}", launch.label.name, std::hash<std::string>{}(code.text()));
    std::string* result = nullptr;
    {
      const std::scoped_lock lock(mutex_);
      kernels_[&launch] = {symbol, scope.arguments()};
      const auto [entry, is_new] = compiled_.try_emplace(symbol);
      if (!is_new) return;
      result = &entry->second;
    }
    code.set_name(symbol, false);
    *result = backend.compile(code, Backend::Effort::full, form_);
  }

  const Program& program_;
  Target target_;
  Backend::Form form_;
  std::vector<const Launch*> launches_;
  std::atomic<size_t> next_ = 0;
  std::mutex mutex_;
  KernelCodes kernels_;
  std::map<std::string, std::string> compiled_;  // By symbol.
};

}  // namespace
}  // namespace lowering

std::vector<std::string> lower(const Function& function, const Target& target,
                               const Permissions& permissions, WeightPool& weights,
                               const Progress& progress) {
  using namespace lowering;
  if (progress) progress("packing weights", 0);
  const Program program = [&] {
    const CompilerStep step;
    return plan(function, target, permissions, weights);
  }();
  return Compilation(program, target, Backend::Form::object).run(progress);
}

std::vector<const Node*> integer_products(const Function& function, const Target& target,
                                          const Permissions& permissions) {
  WeightPool weights;
  const lowering::Planner planner(function, target, permissions, weights);
  std::vector<const Node*> products;
  for_each_node(function.body, [&](const Node& node) {
    if (node.op.info().fusion != Fusion::product) return;
    const DotStep* step = planner.choices().of(node).step;
    if (step != nullptr && step->is_integer()) products.push_back(&node);
  });
  return products;
}

std::string lower_to_text(const Function& function, const Target& target,
                          const Permissions& permissions, Listing listing) {
  using namespace lowering;
  WeightPool weights;
  const Program program = plan(function, target, permissions, weights);
  if (listing == Listing::plan) return print(program, target);
  if (listing == Listing::dot) return draw(function, program);
  const auto form = listing == Listing::llvm ? Backend::Form::llvm : Backend::Form::assembly;
  std::string text;
  for (const std::string& part : Compilation(program, target, form).run({})) text += part + "\n";
  return text;
}

}  // namespace tirc
