#include "lowering/target/target.h"

#include <elf.h>

#include <algorithm>

#include "ir/error.h"
#include "runtime/artifact_format.h"

namespace tirc {
namespace {

using namespace artifact_format;
using enum DType;
using enum DotStep::Sums;

constexpr Architecture x86_64{"x86",
                              "x86_64-unknown-linux-gnu",
                              R_X86_64_RELATIVE,
                              {R_X86_64_64, R_X86_64_GLOB_DAT, R_X86_64_JUMP_SLOT}};
// The Cortex-A53 may miscompute an address whose instructions straddle two pages.
constexpr Architecture aarch64{"aarch64",
                               "aarch64-unknown-linux-gnu",
                               R_AARCH64_RELATIVE,
                               {R_AARCH64_ABS64, R_AARCH64_GLOB_DAT, R_AARCH64_JUMP_SLOT},
                               "--fix-cortex-a53-843419"};

// On x86 one spare register takes the left operand's element. More take products on their way to
// the sums, and a vector of ones. On AArch64 two take turns with the right operand.
// clang-format off
//  name           left right sum depth lanes spare rate latency
constexpr DotStep v2_steps[]{
  {"multiply-add", f32, f32, f32, 1,    4,    3,    2,    4, "fmuladd", last_operand},
  {"pmaddwd",      i16, i16, i32, 2,    4,    3,    2,    1, "x86.sse2.pmadd.wd", added_afterwards},
  {"pmaddubsw",    u8,  i8,  i32, 4,    4,    3,    1.4,  1, "x86.ssse3.pmadd.ub.sw.128", added_afterwards, "x86.sse2.pmadd.wd"}};
constexpr DotStep fma_step
  {"fma",          f32, f32, f32, 1,    4,    1,    2,    4, "fmuladd", last_operand};
constexpr DotStep v3_steps[]{fma_step,
  {"vpmaddwd",     i16, i16, i32, 2,    8,    2,    1.5,  1, "x86.avx2.pmadd.wd", added_afterwards},
  {"vpmaddubsw",   u8,  i8,  i32, 4,    8,    3,    1,    1, "x86.avx2.pmadd.ub.sw", added_afterwards, "x86.avx2.pmadd.wd"}};
constexpr DotStep v4_steps[]{fma_step,
  {"vpmaddwd",     i16, i16, i32, 2,    16,   3,    1,    1, "x86.avx512.pmaddw.d.512", added_afterwards},
  {"vpmaddubsw",   u8,  i8,  i32, 4,    16,   4,    0.66, 1, "x86.avx512.pmaddubs.w.512", added_afterwards, "x86.avx512.pmaddw.d.512"}};
constexpr DotStep v3_vnni_steps[]{fma_step,
  {"vpdpwssd",     i16, i16, i32, 2,    8,    1,    2,    5, "x86.avx512.vpdpwssd.256", first_operand},
  {"vpdpbusd",     u8,  i8,  i32, 4,    8,    1,    2,    5, "x86.avx512.vpdpbusd.256", first_operand}};
constexpr DotStep v4_vnni_steps[]{fma_step,
  {"vpdpwssd",     i16, i16, i32, 2,    16,   1,    2,    4, "x86.avx512.vpdpwssd.512", first_operand},
  {"vpdpbusd",     u8,  i8,  i32, 4,    16,   1,    2,    4, "x86.avx512.vpdpbusd.512", first_operand}};
constexpr DotStep fmla_step
  {"fmla",         f32, f32, f32, 1,    4,    2,    2,    4, "fmuladd", last_operand, {}, true};
constexpr DotStep dotprod_steps[]{fmla_step,
  {"sdot",         i8,  i8,  i32, 4,    4,    2,    2,    2, "aarch64.neon.sdot", first_operand, {}, true}};
// clang-format on

constexpr Caches small_caches{32 << 10, 512 << 10, 2, 20, 6};
constexpr Caches arm_caches{32 << 10, 512 << 10, 2, 12, 4};

constexpr Target v3{.name = "x86-64-v3",
                    .architecture = &x86_64,
                    .cpu = "x86-64-v3",
                    .level = 3,
                    .kernels = "v3",
                    .registers = {32, 16},
                    .caches = small_caches,
                    .dot_steps = v3_steps};
constexpr Target v4{.name = "x86-64-v4",
                    .architecture = &x86_64,
                    .cpu = "x86-64-v4",
                    .level = 4,
                    .kernels = "v4",
                    .registers = {64, 32},
                    .caches = small_caches,
                    .dot_steps = v4_steps};
constexpr Target armv8{.name = "aarch64",
                       .architecture = &aarch64,
                       .cpu = "generic",
                       .features = "+neon",
                       .level = aarch64_level,
                       .kernels = "armv8",
                       .registers = {16, 32},
                       .caches = arm_caches,
                       .dot_steps = {&fmla_step, 1}};

// The same target, on CPUs that have more instructions for integers.
constexpr Target extended(Target target, std::string_view name, std::string_view features,
                          int level, std::span<const DotStep> dot_steps) {
  target.name = name;
  target.features = features;
  target.level = level;
  target.dot_steps = dot_steps;
  return target;
}

constexpr Target targets[]{
    {.name = "x86-64-v2",
     .architecture = &x86_64,
     .cpu = "x86-64-v2",
     .level = 2,
     .kernels = "v2",
     .registers = {16, 16},
     .caches = small_caches,
     .dot_steps = v2_steps},
    v3,
    v4,
    extended(v3, "x86-64-v3-vnni", "+avxvnni", v3_vnni_level, v3_vnni_steps),
    extended(v4, "x86-64-v4-vnni", "+avx512vnni", v4_vnni_level, v4_vnni_steps),
    armv8,
    extended(armv8, "aarch64-dotprod", "+neon,+dotprod", aarch64_dotprod_level, dotprod_steps),
    // For tests: AVX-512's tiles in AVX2 instructions.
    {.name = "x86-64-v4-tiles",
     .architecture = &x86_64,
     .cpu = "x86-64-v3",
     .level = 3,
     .kernels = "v3",
     .registers = {64, 32},
     .real_registers = {32, 16},
     .caches = v4.caches,
     .dot_steps = {&fma_step, 1}},
};

}  // namespace

std::span<const Target> Target::all() { return targets; }

// A CPU below every level gets the first row, and the runtime then says what it lacks.
Target Target::host(DType narrowest) {
  const Target* best = &targets[0];
  for (const Target& target : targets) {
    const bool suits =
        narrowest == f32 ? target.level == host_isa_level() : host_runs(target.level);
    if (suits && target.level > best->level) best = &target;
  }
  return *best;
}

Target Target::parse(std::string_view name, DType narrowest) {
  if (constexpr std::string_view suffix = "+apart"; name.ends_with(suffix)) {
    Target target = parse(name.substr(0, name.size() - suffix.size()), narrowest);
    target.apart = true;
    return target;
  }
  if (name == "host") return host(narrowest);
  std::string names = "host";
  for (const Target& target : targets) {
    if (target.name == name) return target;
    if (target.name == isa_name(target.level)) names.append(", ").append(target.name);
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
      "{}{}: code for {} {}{}, {} registers of {} bytes, caches of {} and {} KB, dot steps{}",
      target.name, target.apart ? "+apart" : "", target.architecture->triple, target.cpu,
      target.features, target.registers.count, target.registers.bytes,
      target.caches.first_level_bytes >> 10, target.caches.second_level_bytes >> 10, steps);
}

}  // namespace tirc
