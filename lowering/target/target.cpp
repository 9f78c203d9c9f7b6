#include "lowering/target/target.h"

#include <elf.h>

#include <algorithm>

#include "ir/error.h"
#include "runtime/artifact_format.h"

namespace tirc {
namespace {

using enum DType;
using enum DotStep::Sums;

constexpr Architecture x86_64{"x86",
                              "x86_64-unknown-linux-gnu",
                              R_X86_64_RELATIVE,
                              {R_X86_64_64, R_X86_64_GLOB_DAT, R_X86_64_JUMP_SLOT}};

// One spare register takes the left operand's element. Without FMA, two more take the products.
// clang-format off
//                           name            left right sum depth lanes spare rate latency
constexpr DotStep sse_steps[]{{"multiply-add", f32, f32, f32, 1,    4,    3,    2,   4, "fmuladd", last_operand}};
constexpr DotStep fma_steps[]{{"fma",          f32, f32, f32, 1,    4,    1,    2,   4, "fmuladd", last_operand}};
// clang-format on

constexpr Caches small_caches{32 << 10, 512 << 10, 2, 20, 6};

constexpr Target targets[]{
    {.name = "x86-64-v2",
     .architecture = &x86_64,
     .cpu = "x86-64-v2",
     .level = 2,
     .registers = {16, 16},
     .caches = small_caches,
     .dot_steps = sse_steps},
    {.name = "x86-64-v3",
     .architecture = &x86_64,
     .cpu = "x86-64-v3",
     .level = 3,
     .registers = {32, 16},
     .caches = small_caches,
     .dot_steps = fma_steps},
    {.name = "x86-64-v4",
     .architecture = &x86_64,
     .cpu = "x86-64-v4",
     .level = 4,
     .registers = {64, 32},
     .caches = small_caches,
     .dot_steps = fma_steps},
    // For tests: AVX-512's tiles in AVX2 instructions.
    {.name = "x86-64-v4-tiles",
     .architecture = &x86_64,
     .cpu = "x86-64-v3",
     .level = 3,
     .registers = {64, 32},
     .real_registers = {32, 16},
     .caches = small_caches,
     .dot_steps = fma_steps},
};

}  // namespace

std::span<const Target> Target::all() { return targets; }

// A CPU below every level gets the first row, and the runtime then says what it lacks.
Target Target::host() {
  const auto* found = std::ranges::find(targets, artifact_format::host_isa_level(), &Target::level);
  return found != std::end(targets) ? *found : targets[0];
}

Target Target::parse(std::string_view name) {
  if (constexpr std::string_view suffix = "+apart"; name.ends_with(suffix)) {
    Target target = parse(name.substr(0, name.size() - suffix.size()));
    target.apart = true;
    return target;
  }
  if (name == "host") return host();
  std::string names = "host";
  for (const Target& target : targets) {
    if (target.name == name) return target;
    if (target.name == target.cpu) names.append(", ").append(target.name);
  }
  throw invalid("unknown target '{}'. Use {}.", name, names.replace(names.rfind(','), 1, " or"));
}

const DotStep* Target::dot_step(DType left) const {
  const auto found = std::ranges::find(dot_steps, left, &DotStep::left);
  return found != dot_steps.end() ? &*found : nullptr;
}

std::string to_string(const Target& target) {
  std::string steps;
  for (const DotStep& step : target.dot_steps) steps.append(" ").append(step.name);
  return fmt::format(
      "{}{}: code for {} {}, {} registers of {} bytes, caches of {} and {} KB, dot steps{}",
      target.name, target.apart ? "+apart" : "", target.architecture->triple, target.cpu,
      target.registers.count, target.registers.bytes, target.caches.first_level_bytes >> 10,
      target.caches.second_level_bytes >> 10, steps);
}

}  // namespace tirc
