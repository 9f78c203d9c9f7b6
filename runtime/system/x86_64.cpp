#include <cpuid.h>
#include <immintrin.h>

#include <atomic>

#include "runtime/artifact_format.h"
#include "runtime/system/cpu.h"

namespace tirc::runtime {
namespace {

struct Leaf {
  explicit Leaf(unsigned number, unsigned part = 0) {
    __get_cpuid_count(number, part, &eax, &ebx, &ecx, &edx);
  }
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
};

constexpr bool has_all(uint64_t bits, uint64_t wanted) { return (bits & wanted) == wanted; }

// The registers that the operating system saves when it switches threads.
[[gnu::target("xsave")]] uint64_t saved_registers() { return _xgetbv(0); }

// Not __builtin_cpu_supports, which finds no feature in a CPU that is neither Intel's nor AMD's.
int read_isa_level() {
  constexpr uint64_t ymm_registers = 0x06;
  constexpr uint64_t zmm_registers = 0xe6;
  const Leaf basic(1), structured(7), extended(0x80000001);
  if (!has_all(basic.ecx,
               bit_SSE3 | bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT | bit_CMPXCHG16B) ||
      !has_all(extended.ecx, bit_LAHF_LM))
    return 1;
  if (!has_all(basic.ecx, bit_AVX | bit_FMA | bit_F16C | bit_MOVBE | bit_OSXSAVE) ||
      !has_all(structured.ebx, bit_AVX2 | bit_BMI | bit_BMI2) || !has_all(extended.ecx, bit_ABM) ||
      !has_all(saved_registers(), ymm_registers))
    return 2;
  if (!has_all(structured.ebx,
               bit_AVX512F | bit_AVX512BW | bit_AVX512CD | bit_AVX512DQ | bit_AVX512VL) ||
      !has_all(saved_registers(), zmm_registers))
    return 3;
  return 4;
}

// A bit for each level that runs here.
unsigned read_levels() {
  const int plain = read_isa_level();
  unsigned levels = ((2U << plain) - 1) & ~(1U << artifact_format::notice_level);
  if (plain >= 3 && Leaf(7).eax >= 1 && has_all(Leaf(7, 1).eax, bit_AVXVNNI))
    levels |= 1U << artifact_format::v3_vnni_level;
  if (plain == 4 && has_all(Leaf(7).ecx, bit_AVX512VNNI))
    levels |= 1U << artifact_format::v4_vnni_level;
  return levels;
}

}  // namespace

FloatMode::FloatMode() : previous_(_mm_getcsr()) {
  _mm_setcsr(_MM_MASK_MASK | _MM_ROUND_NEAREST | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
}

FloatMode::~FloatMode() { _mm_setcsr(static_cast<unsigned>(previous_)); }

void relax() { _mm_pause(); }

}  // namespace tirc::runtime

bool tirc::artifact_format::host_runs(int level) {
  static std::atomic<unsigned> levels = 0;  // CPUID is slow in a virtual machine.
  if (levels == 0) levels = runtime::read_levels();
  return level > 0 && level <= v4_vnni_level && ((levels >> level) & 1) != 0;
}
