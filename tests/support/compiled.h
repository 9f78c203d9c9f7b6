// Runs compiled code against the interpreter. Each call works in a process of its own, between
// guard pages, so that a crash or a hang is a finding like any other.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "tirc/compiler.h"

namespace tirc::test {

using Trials = std::vector<Tensors>;  // The inputs of several runs.

// Seeded inputs whose symbols are drawn from `sizes`. But `n`, a batch, is from 0 to 3, and a
// symbol such as `h1` is either 1 or `h`, so that the two broadcast at run time. In every
// third trial, integers may be zero, negative or huge.
Trials seeded_trials(const Function& function, const Ints& sizes, int count, uint64_t seed = 0);

// One of each kind that this machine can run, or the emulated one: see emulated.h.
std::vector<std::string> runnable_targets(Precision precision = Precision::float32);

inline constexpr std::string_view nothing_accepted = "the interpreter accepts none of the inputs";

// Empty when, on each target, one thread gives the interpreter's results and two give the same
// bits. Inputs that the interpreter refuses must be refused too.
std::string compiled_difference(const Function& function, const Trials& trials, double tolerance,
                                const std::vector<std::string>& targets = runnable_targets(),
                                Precision precision = Precision::float32);

// Gives `report` a way to run the compiled function, and returns what it makes of that.
using Run = std::function<Tensors(const Tensors& inputs)>;
std::string with_compiled(const Function& function, const std::string& target,
                          const std::function<std::string(const Run&)>& report,
                          Precision precision = Precision::float32);

// The kernels of one run on x86-64-v2, in order, with spaces between them.
std::string kernel_names(const Function& function, const Tensors& inputs);

}  // namespace tirc::test
