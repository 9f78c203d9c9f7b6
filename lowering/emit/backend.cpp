#include "lowering/emit/backend.h"

// The C interface to the optimiser saves a minute of compiling PassBuilder's templates.
#include <llvm-c/Transforms/PassBuilder.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/raw_ostream.h>
#include <llvm/Target/TargetMachine.h>

#include <mutex>
#include <set>
#include <stdexcept>

namespace tirc::lowering {
namespace {

// Kernels arrive vectorised and unrolled: only their bookkeeping needs tidying.
constexpr const char* passes =
    "function(mem2reg,early-cse,instsimplify,simplifycfg,loop-mssa(licm),early-cse,adce)";

llvm::TargetMachine* new_machine(const Target& target) {
  static std::mutex registry_is_global;
  const std::scoped_lock lock(registry_is_global);
  const std::string_view triple = target.architecture->triple;
  std::string error;
  static auto& initialised = *new std::set<const Architecture*>;
  if (initialised.insert(target.architecture).second) arch_of(target).initialise_llvm();
  const llvm::Target* back_end = llvm::TargetRegistry::lookupTarget(triple, error);
  if (back_end == nullptr) throw std::logic_error(error);
  return back_end->createTargetMachine(triple, target.cpu, target.features, {}, llvm::Reloc::PIC_);
}

void optimise(llvm::Module& module, llvm::TargetMachine* machine) {
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMErrorRef error = LLVMRunPasses(llvm::wrap(&module), passes,
                                     reinterpret_cast<LLVMTargetMachineRef>(machine), options);
  LLVMDisposePassBuilderOptions(options);
  if (error != nullptr) throw std::logic_error(LLVMGetErrorMessage(error));
}

}  // namespace

Backend::Backend(const Target& target) : arch_(arch_of(target)), machine_(new_machine(target)) {}

Backend::~Backend() = default;

std::string Backend::compile(Code& code, Effort effort, Form form) {
  llvm::Module& module = code.module();
  module.setTargetTriple(machine_->getTargetTriple().str());
  module.setDataLayout(machine_->createDataLayout());
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    for (const auto& [name, value] : arch_.function_attributes) function.addFnAttr(name, value);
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
