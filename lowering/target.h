#pragma once

#include <string>
#include <string_view>

namespace tirc {

enum class Isa { x86_64_v2 = 2, x86_64_v3 = 3, x86_64_v4 = 4 };

// What the code may use, and the vector registers that its tiles are cut for.
struct Target {
  Isa isa = Isa::x86_64_v2;
  int vector_bytes = 16;
  int vector_registers = 16;
  // For tests: each buffer has a block, and so a guard page, of its own, and each sample a turn.
  bool apart = false;

  static Target of(Isa isa);
  static Target host();
  // "host" or an ISA's name. Also "x86-64-v4-tiles": AVX-512's tiles in AVX2 instructions, which
  // lets a machine without AVX-512 test them. Each may end in "+apart". Throws Error for all else.
  static Target parse(std::string_view name);

  std::string isa_name() const;  // As "x86-64-v3", which is also LLVM's name for the CPU.
};

}  // namespace tirc
