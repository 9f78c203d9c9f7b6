#include "lowering/emit/arch/arch.h"

#include <llvm-c/Target.h>

#include <algorithm>

namespace tirc::lowering {
namespace {

void initialise_x86() {
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
}

// LLVM would otherwise split 512-bit vectors in two.
constexpr std::pair<std::string_view, std::string_view> x86_attributes[]{
    {"prefer-vector-width", "512"}, {"min-legal-vector-width", "512"}};

constexpr Arch arches[]{
    {"x86", initialise_x86, x86_attributes, "v", "xmm"},
};

}  // namespace

const Arch& arch_of(const Target& target) {
  return *std::ranges::find(arches, target.architecture->name, &Arch::name);
}

}  // namespace tirc::lowering
