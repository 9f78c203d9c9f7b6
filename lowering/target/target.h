// The table of targets. The rest of lowering asks a row for what it needs to know, such as a number
// of registers or a cache's size, and never for which row it is.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "lowering/target/dot_step.h"

namespace tirc {

inline constexpr int64_t line_bytes = 64;  // Of every target's caches.
inline int64_t line_elements(DType dtype) { return line_bytes / size_bytes(dtype); }

// What the targets of one instruction set share.
struct Architecture {
  std::string_view name;  // Of its row in emit/arch.
  std::string_view triple;
  uint32_t relative_relocation;                // ELF's type for an address within the image.
  std::array<uint32_t, 3> import_relocations;  // Its types for the address of a symbol.
  std::string_view linker_flag;                // If it needs one.
};

struct VectorRegisters {
  int bytes;
  int count;

  int lanes(DType dtype) const { return bytes / static_cast<int>(size_bytes(dtype)); }
};

// The memory of one core, on the smallest of the CPUs that matter for a target.
struct Caches {
  int64_t first_level_bytes;
  int64_t second_level_bytes;
  double loads_per_cycle;               // From the first level.
  double second_level_bytes_per_cycle;  // That a core can keep up beside its arithmetic.
  double memory_bytes_per_cycle;        // From beyond the second.
};

struct Target {
  std::string_view name;
  const Architecture* architecture;
  std::string_view cpu;       // LLVM's name for the features that the code may use.
  std::string_view features;  // And for further ones.
  int level;                  // Artifacts know that CPU by this number.
  std::string_view kernels;   // The extern kernels' archive.
  VectorRegisters registers;  // The tiles are cut for these.
  VectorRegisters real_registers = registers;  // Differs only in a target for tests.
  Caches caches;
  std::span<const DotStep> dot_steps;
  // For tests: each buffer has a block, and so a guard page, of its own, each sample a turn, each
  // chain narrow strips, and each product the narrowest numbers that it may take.
  bool apart = false;

  static std::span<const Target> all();
  // Takes the CPU's integer extensions only where weights as narrow as `narrowest` can use them.
  static Target host(DType narrowest = DType::f32);
  // "host" or a row's name. Each may end in "+apart". Throws Error for all else.
  static Target parse(std::string_view name, DType narrowest = DType::f32);

  // The step that multiplies a left operand of this dtype, or null.
  const DotStep* dot_step(DType left) const;
};

// The whole row, on one line.
std::string to_string(const Target& target);

}  // namespace tirc
