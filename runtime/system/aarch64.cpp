#include <sys/auxv.h>

#include "runtime/artifact_format.h"
#include "runtime/system/cpu.h"

namespace tirc::runtime {
namespace {

// FPCR's other bits, when clear, round to nearest and trap nothing.
constexpr uint64_t flush_to_zero = uint64_t{1} << 24;

}  // namespace

FloatMode::FloatMode() {
  asm volatile("mrs %0, fpcr" : "=r"(previous_));
  asm volatile("msr fpcr, %0" : : "r"(flush_to_zero));
}

FloatMode::~FloatMode() { asm volatile("msr fpcr, %0" : : "r"(previous_)); }

void relax() { asm volatile("yield"); }

}  // namespace tirc::runtime

bool tirc::artifact_format::host_runs(int level) {
  if (level == aarch64_dotprod_level) return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
  return level == aarch64_level;
}
