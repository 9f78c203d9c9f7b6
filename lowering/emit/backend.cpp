#include "lowering/emit/backend.h"

// The C interface to the optimiser saves a minute of compiling PassBuilder's templates.
#include <llvm-c/Target.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/raw_ostream.h>
#include <llvm/Target/TargetMachine.h>

#include <mutex>
#include <stdexcept>

namespace tirc::lowering {
namespace {

constexpr const char* triple = "x86_64-unknown-linux-gnu";
// Kernels arrive vectorised and unrolled: only their bookkeeping needs tidying.
constexpr const char* passes =
    "function(mem2reg,early-cse,instsimplify,simplifycfg,loop-mssa(licm),early-cse,adce)";

const llvm::Target& x86() {
  static std::once_flag once;
  std::call_once(once, [] {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
  });
  std::string error;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(triple, error);
  if (target == nullptr) throw std::logic_error(error);
  return *target;
}

void optimise(llvm::Module& module, llvm::TargetMachine* machine) {
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMErrorRef error = LLVMRunPasses(llvm::wrap(&module), passes,
                                     reinterpret_cast<LLVMTargetMachineRef>(machine), options);
  LLVMDisposePassBuilderOptions(options);
  if (error != nullptr) throw std::logic_error(LLVMGetErrorMessage(error));
}

}  // namespace

Backend::Backend(const Target& target)
    : machine_(x86().createTargetMachine(triple, target.isa_name(), "", {}, llvm::Reloc::PIC_)) {}

Backend::~Backend() = default;

std::string Backend::compile(Code& code, Effort effort, Form form) {
  llvm::Module& module = code.module();
  module.setTargetTriple(triple);
  module.setDataLayout(machine_->createDataLayout());
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    // LLVM would otherwise split 512-bit vectors in two.
    function.addFnAttr("prefer-vector-width", "512");
    function.addFnAttr("min-legal-vector-width", "512");
  }
  std::string problems;
  if (llvm::raw_string_ostream stream(problems); llvm::verifyModule(module, &stream))
    throw std::logic_error("emitted invalid LLVM IR: " + problems);

  if (effort == Effort::full) optimise(module, machine_.get());
  if (form == Form::llvm) return code.text();

  machine_->setOptLevel(effort == Effort::full ? llvm::CodeGenOptLevel::Default
                                               : llvm::CodeGenOptLevel::None);
  machine_->setFastISel(effort == Effort::quick);
  llvm::SmallString<0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  llvm::legacy::PassManager generator;
  machine_->addPassesToEmitFile(generator, stream, nullptr,
                                form == Form::object ? llvm::CodeGenFileType::ObjectFile
                                                     : llvm::CodeGenFileType::AssemblyFile);
  generator.run(module);
  return std::string(bytes.str());
}

}  // namespace tirc::lowering
