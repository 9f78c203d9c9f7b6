#include <algorithm>
#include <chrono>
#include <fstream>

#include "driver/cli/print.h"
#include "driver/cli/reports.h"
#include "driver/cli/trial.h"
#include "runtime/cpu_limit.h"

namespace tirc::cli {
namespace {

constexpr double default_duration_ms = 1000;
constexpr size_t least_default_calls = 5;
constexpr size_t most_default_calls = 100000;
constexpr size_t most_profiled_calls = 101;

template <class Work>
double time_ms(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

double quantile(std::vector<double> times, double fraction) {
  std::ranges::sort(times);
  return times[std::min(static_cast<size_t>(fraction * static_cast<double>(times.size())),
                        times.size() - 1)];
}

// getrusage would count the peak of the process that started this one.
double peak_rss_mb() {
  std::ifstream status("/proc/self/status");
  double kilobytes = 0;
  for (std::string word; status >> word;)
    if (word == "VmHWM:") status >> kilobytes;
  return kilobytes / 1024;
}

std::vector<double> time_calls(const std::function<void()>& call, std::optional<int> repeat) {
  std::vector<double> times;
  const auto wants_more = [&](double total_ms) {
    if (repeat) return std::ssize(times) < *repeat;
    return times.size() < least_default_calls ||
           (total_ms < default_duration_ms && times.size() < most_default_calls);
  };
  for (double total_ms = 0; wants_more(total_ms); total_ms += times.back())
    times.push_back(time_ms(call));
  return times;
}

// Each kernel call's median over the runs. A model that samples may take another path on each run,
// so only those that follow the first one's count.
std::vector<KernelTime> profile(runtime::Session& session, const std::function<void()>& call,
                                size_t repeat) {
  using Calls = std::vector<TircKernelCall>;
  const TircProfiler record = [](void* calls, const TircKernelCall* next) {
    static_cast<Calls*>(calls)->push_back(*next);
  };
  std::vector<Calls> runs(std::min(repeat, most_profiled_calls));
  for (Calls& calls : runs) {
    calls.reserve(runs[0].size());
    tirc_session_set_profiler(session.get(), record, &calls);
    call();
  }
  tirc_session_set_profiler(session.get(), nullptr, nullptr);

  std::vector<KernelTime> kernels;
  for (const TircKernelCall& kernel : runs[0]) {
    const size_t i = kernels.size();
    std::vector<double> times;
    for (const Calls& calls : runs)
      if (i < calls.size() && calls[i].name == kernel.name)
        times.push_back(static_cast<double>(calls[i].nanoseconds) / 1e6);
    kernels.push_back(
        {kernel.name, kernel.origin, quantile(times, 0.5), kernel.flops, kernel.bytes});
  }
  return kernels;
}

Timings measure(const Options& options, const Trial& trial) {
  Timings timings{.threads =
                      options.threads != 0 ? options.threads : runtime::default_thread_count()};
  std::optional<Artifact> compiled;
  if (driver::kind_of(options.model) != driver::ModelKind::artifact) compiled = trial.artifact();
  std::optional<runtime::Session> session;
  timings.load_ms = time_ms([&] {
    const runtime::Model model = compiled ? compiled->load() : runtime::Model::load(options.model);
    session.emplace(model, options.threads);
    timings.target = model.target();
  });

  std::vector<TircTensor> inputs;
  for (const Tensor& input : trial.inputs()) inputs.push_back(driver::view_of(input));
  const auto call = [&] {
    runtime::check(tirc_session_run(session->get(), inputs.data(), inputs.size()));
  };
  timings.first_ms = time_ms(call);
  const std::vector<double> times = time_calls(call, options.repeat);
  timings.repeat = times.size();
  timings.min_ms = quantile(times, 0);
  timings.median_ms = quantile(times, 0.5);
  timings.p99_ms = quantile(times, 0.99);
  timings.peak_rss_mb = peak_rss_mb();
  if (options.profile) timings.kernels = profile(*session, call, times.size());
  return timings;
}

void print_profile(const std::vector<KernelTime>& kernels) {
  double total_ms = 0;
  size_t name_width = 6;
  for (const KernelTime& kernel : kernels) {
    total_ms += kernel.ms;
    name_width = std::max(name_width, kernel.name.size());
  }
  print(stdout, "{:>9} {:>5} {:>7} {:>6}  {:{}}  ops\n", "ms", "%", "GFLOP/s", "GB/s", "kernel",
        name_width);
  for (const KernelTime& kernel : kernels)
    print(stdout, "{:9.4f} {:5.1f} {:7.1f} {:6.1f}  {:{}}  {}\n", kernel.ms,
          100 * kernel.ms / total_ms, kernel.per_ns(kernel.flops), kernel.per_ns(kernel.bytes),
          kernel.name, name_width, kernel.ops);
  print(stdout, "{:9.4f} in {} kernel calls\n\n", total_ms, kernels.size());
}

void print_text(const Timings& timings) {
  if (timings.kernels) print_profile(*timings.kernels);
  print(stdout, "target {}, threads {}, calls {}\n", timings.target, timings.threads,
        timings.repeat);
  for (const auto& [name, ms] : {std::pair{"load", timings.load_ms},
                                 {"first", timings.first_ms},
                                 {"min", timings.min_ms},
                                 {"median", timings.median_ms},
                                 {"p99", timings.p99_ms}})
    print(stdout, "{:8} {:10.4f} ms\n", name, ms);
  print(stdout, "peak RSS {:10.1f} MB\n", timings.peak_rss_mb);
}

}  // namespace

Exit bench_command(const Options& options) {
  if (options.repeat.value_or(1) < 1)
    throw invalid("--repeat is {}. Ask for 1 or more calls.", *options.repeat);
  Options with_batch = options;
  with_batch.assumes_batch = true;
  return Trial::conduct(with_batch, [&](const Trial& trial) {
    const Timings timings = measure(options, trial);
    options.json ? print_json(timings) : print_text(timings);
    return exit_success;
  });
}

}  // namespace tirc::cli
