#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include "lowering/emit/code.h"

namespace tirc::lowering {

struct Code::State {
  llvm::LLVMContext context;
  llvm::Module module{"tirc", context};
  llvm::IRBuilder<> builder{context};
  llvm::Function* function = nullptr;
  llvm::Instruction* entry_end = nullptr;
  llvm::AllocaInst* shared_stack = nullptr;

  llvm::Type* type(DType dtype, int lanes = 1);
  llvm::AllocaInst* allocate(llvm::Type* type, int64_t count);
  llvm::BasicBlock* new_block() { return llvm::BasicBlock::Create(context, "", function); }
};

}  // namespace tirc::lowering
