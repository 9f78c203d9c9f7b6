#include "tests/support/compiled.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <random>

#include "ir/interpreter.h"
#include "ir/walk.h"
#include "lowering/target/target.h"
#include "runtime/artifact_format.h"
#include "runtime/memory.h"
#include "tests/support/emulated.h"
#include "tests/support/programs.h"

namespace tirc::test {
namespace {

constexpr size_t note_bytes = 8192;
constexpr rlim_t most_processor_seconds = 30;

// What a child process is doing, and at last what it found.
char* shared_note() {
  static void* const page =
      mmap(nullptr, note_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  return static_cast<char*>(page);
}

void note(const std::string& text) { std::snprintf(shared_note(), note_bytes, "%s", text.c_str()); }

std::string isolated(const std::function<std::string()>& work) {
  note("");
  const pid_t child = fork();
  if (child < 0) return "cannot start a process";
  if (child == 0) {
    for (const int number : {SIGSEGV, SIGABRT, SIGFPE, SIGILL}) std::signal(number, SIG_DFL);
    const rlimit limit{most_processor_seconds, most_processor_seconds};
    setrlimit(RLIMIT_CPU, &limit);
    setenv("TIRC_GUARD_PAGES", "1", 1);
    try {
      note(work());
    } catch (const std::exception& error) {
      note(fmt::format("{}: {}", shared_note(), error.what()));
    }
    _exit(0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  if (status == 0) return shared_note();
  return fmt::format("{}: {}", shared_note(),
                     WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "the process gave up");
}

// A copy that touches an unreadable page with its first byte, or else with its last.
Tensor fenced(const Tensor& x, bool at_start) {
  constexpr size_t page = artifact_format::page_bytes;
  const auto memory =
      std::make_shared<runtime::Mapping>(runtime::Mapping::anonymous(x.size_bytes() + 2 * page));
  const size_t end = memory->size() - page;
  memory->forbid(0, page);
  memory->forbid(end, page);
  char* data = memory->data() + (at_start ? page : end - x.size_bytes());
  std::memcpy(data, x.bytes(), x.size_bytes());
  return {x.dtype(), x.shape(), {memory, reinterpret_cast<std::byte*>(data)}};
}

Tensors run_fenced(runtime::Session& session, Tensors inputs, bool at_start) {
  for (Tensor& input : inputs) input = fenced(input, at_start);
  // The runtime's own guard pages leave up to a cache line of slack.
  Tensors outputs;
  const auto allocate = [](void* user, size_t, size_t bytes) -> void* {
    const Tensor poison(DType::u8, {static_cast<int64_t>(bytes)});
    std::memset(poison.bytes(), 0xff, bytes);
    return static_cast<Tensors*>(user)->emplace_back(fenced(poison, false)).bytes();
  };
  tirc_session_set_output_allocator(session.get(), allocate, &outputs);
  return run(session, inputs);
}

// Runs one function's code, on one thread or on two.
class Runner {
 public:
  Runner(const Function& function, const std::string& target, Precision precision) {
    note("compiling for " + target);
    artifact_ = compile(function, {.targets = {target}, .precision = precision});
    if (!emulated_target().empty()) return;
    const runtime::Model model = artifact_.load();
    for (const int threads : {1, 2}) sessions_.emplace_back(model, threads);
  }

  Tensors run(const Tensors& inputs, int threads, bool fence_at_start = false) {
    return sessions_.empty() ? run_emulated(artifact_, inputs, threads)
                             : run_fenced(sessions_[threads - 1], inputs, fence_at_start);
  }

 private:
  Artifact artifact_{""};
  std::vector<runtime::Session> sessions_;
};

std::string shapes_of(const Tensors& inputs) {
  std::string text;
  for (const Tensor& input : inputs) text += " " + to_string(input.type());
  return text;
}

bool sizes_follow_data(const Function& function) {
  bool found = false;
  for_each_node(function.body, [&](const Node& node) {
    found = found || !node.binds.empty() || !node.regions.empty();
  });
  return found;
}

// Zeros and negative numbers and, unless they may become sizes, some of any magnitude.
void widen_integers(Tensors& inputs, bool stay_small, std::mt19937_64& random) {
  for (Tensor& input : inputs) {
    if (!is_integer(input.dtype())) continue;
    const bool small = stay_small || random() % 2 == 0;
    Ints values(input.element_count());
    for (int64_t& value : values) {
      const auto bits = static_cast<int64_t>(random());
      value = small ? bits % 4 : bits >> (random() % 64);
    }
    input = Tensor::of_ints(input.dtype(), input.shape(), values);
  }
}

struct Answer {
  std::optional<Tensors> results;
  std::string refusal;  // When set, the compiled code must refuse too.
};

// A pass takes an op's guards along when it removes the op, and a kernel meets a bad index or a
// zero divisor only in the elements that are used. Any other refusal must stay.
std::string lasting_refusal(const Function& function, const Tensors& inputs) {
  try {
    interpret(run_passes(function, default_pipeline()), inputs);
  } catch (const Error& error) {
    const std::string_view why = error.what();
    if (why.find("out of range") == why.npos && why.find("by zero") == why.npos)
      return error.what();
  }
  return "";
}

std::string difference_on(const std::string& target, const Function& function, const Trials& trials,
                          const std::vector<Answer>& answers, double tolerance,
                          Precision precision) {
  Runner runner(function, target, precision);
  for (size_t i = 0; i < trials.size(); ++i) {
    const std::string place = fmt::format("on {}, trial {},{}", target, i, shapes_of(trials[i]));
    note(place);
    try {
      const Tensors got = runner.run(trials[i], 1);
      if (!answers[i].refusal.empty()) return place + ": no refusal, though " + answers[i].refusal;
      if (!answers[i].results) continue;
      if (const std::string found = difference(got, *answers[i].results, tolerance); !found.empty())
        return fmt::format("{}: {}", place, found);
      if (runner.run(trials[i], 2, true) != got) return place + ": two threads give other bits";
    } catch (const runtime::Error&) {
      if (answers[i].results) throw;
    }
  }
  return "";
}

}  // namespace

Trials seeded_trials(const Function& function, const Ints& sizes, int count, uint64_t seed) {
  constexpr int64_t batches[]{1, 2, 1, 3, 1, 2, 1, 0};
  std::mt19937_64 random(seed);
  Trials trials;
  for (int trial = 0; trial < count; ++trial) {
    DimMap chosen;
    const auto size_of = [&](const std::string& name) {
      // The first symbol meets every size in turn.
      const bool first = chosen.size() == chosen.count(Dim::symbol("n"));
      const int64_t size = name == "n" ? batches[random() % std::size(batches)]
                                       : sizes[(first ? trial + seed : random()) % sizes.size()];
      return chosen.emplace(Dim::symbol(name), size).first->second;
    };
    for (const Value param : function.body.params) {
      for (const Dim dim : param.shape()) {
        if (dim.is_constant()) continue;
        const std::string& name = dim.name();
        const bool may_be_one = name.ends_with('1');
        const Dim size = size_of(name.substr(0, name.size() - (may_be_one ? 1 : 0)));
        if (may_be_one) chosen.emplace(dim, random() % 2 == 0 ? 1 : size);
      }
    }
    trials.push_back(seeded_inputs(function, random(), chosen));
    if (trial % 3 == 2) widen_integers(trials.back(), sizes_follow_data(function), random);
  }
  return trials;
}

std::vector<std::string> runnable_targets(Precision precision) {
  if (!emulated_target().empty()) return {emulated_target()};
  std::vector<std::string> targets;
  for (const Target& target : Target::all()) {
    // A target that only adds integer steps has the float32 code of a plainer one.
    const bool is_new = precision == Precision::float32
                            ? target.level <= artifact_format::host_isa_level()
                            : target.dot_steps.back().is_integer();
    if (is_new && artifact_format::host_runs(target.level)) targets.emplace_back(target.name);
  }
  return targets;
}

std::string compiled_difference(const Function& function, const Trials& trials, double tolerance,
                                const std::vector<std::string>& targets, Precision precision) {
  return isolated([&]() -> std::string {
    note("interpreting");
    std::vector<Answer> answers(trials.size());
    bool accepted = false;
    for (size_t i = 0; i < trials.size(); ++i) {
      try {
        answers[i].results = interpret(function, trials[i]);
        accepted = true;
      } catch (const Error& error) {
        answers[i].refusal = lasting_refusal(function, trials[i]);
        note(fmt::format("{}: {}", nothing_accepted, error.what()));
      }
    }
    if (!accepted) return shared_note();
    for (int turn = 0; std::string target : targets) {
      // A target gets the packed plan of half the functions, and a guard page for each buffer of
      // the rest. Small products take integers only then.
      if ((function.value_count + turn++) % 2 == 0 || precision != Precision::float32)
        target += "+apart";
      std::string found = difference_on(target, function, trials, answers, tolerance, precision);
      if (!found.empty()) return found;
    }
    return "";
  });
}

std::string with_compiled(const Function& function, const std::string& target,
                          const std::function<std::string(const Run&)>& report,
                          Precision precision) {
  return isolated([&] {
    Runner runner(function, target, precision);
    note("running on " + target);
    return report([&](const Tensors& inputs) { return runner.run(inputs, 2); });
  });
}

std::string kernel_names(const Function& function, const Tensors& inputs) {
  return isolated([&] {
    runtime::Session session(compile(function, {.targets = {"x86-64-v2"}}).load(), 1);
    std::string names;
    const auto append = [](void* user, const TircKernelCall* call) {
      auto& text = *static_cast<std::string*>(user);
      text.append(text.empty() ? "" : " ").append(call->name);
    };
    tirc_session_set_profiler(session.get(), append, &names);
    run(session, inputs);
    return names;
  });
}

}  // namespace tirc::test
