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

void initialise_aarch64() {
  LLVMInitializeAArch64TargetInfo();
  LLVMInitializeAArch64Target();
  LLVMInitializeAArch64TargetMC();
  LLVMInitializeAArch64AsmPrinter();
}

// LLVM would otherwise split 512-bit vectors in two.
constexpr std::pair<std::string_view, std::string_view> x86_attributes[]{
    {"prefer-vector-width", "512"}, {"min-legal-vector-width", "512"}};

constexpr std::pair<std::string_view, std::string_view> aarch64_attributes[]{
    {"tune-cpu", "neoverse-n1"}};

constexpr Arch arches[]{
    {"x86", initialise_x86, x86_attributes, "v", "xmm"},
    {"aarch64", initialise_aarch64, aarch64_attributes, "w", "v"},
};

}  // namespace

const Arch& arch_of(const Target& target) {
  return *std::ranges::find(arches, target.architecture->name, &Arch::name);
}

}  // namespace tirc::lowering
