#pragma once

#include <memory>
#include <string>

#include "lowering/emit/arch/arch.h"
#include "lowering/emit/code.h"

namespace llvm {
class TargetMachine;
}

namespace tirc::lowering {

// LLVM's optimiser and code generator. Each thread needs its own.
class Backend {
 public:
  enum class Form { object, assembly, llvm };
  // `quick` is for long code that runs once: the entry function.
  enum class Effort { quick, full };

  explicit Backend(const Target& target);
  ~Backend();
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;

  std::string compile(Code& code, Effort effort, Form form);

 private:
  const Arch& arch_;
  std::unique_ptr<llvm::TargetMachine> machine_;
};

}  // namespace tirc::lowering
