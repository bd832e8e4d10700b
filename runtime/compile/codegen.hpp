// The last stages of compiling, which are alike for every device.
#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Support/CodeGen.h>
#include <llvm/Support/Error.h>

#include <string>

namespace llvm {
class TargetMachine;
}

namespace lambdajit {

// Makes every function use the machine's processor instead of the one that the program was built for.
void retarget(llvm::Module& kernel, const llvm::TargetMachine& machine);

// By default LLVM simplifies a sum of any length, which over a long lambda takes quadratic time and memory.
// This bounds that while it lives.
class BoundedSums {
 public:
  BoundedSums() : before_(exchange_limit(512)) {}
  ~BoundedSums() { exchange_limit(before_); }
  BoundedSums(const BoundedSums&) = delete;
  BoundedSums& operator=(const BoundedSums&) = delete;

 private:
  static unsigned exchange_limit(unsigned limit);
  const unsigned before_;
};

llvm::Error verify(const llvm::Module& kernel);

llvm::Error optimise(llvm::Module& kernel, llvm::TargetMachine& machine);

llvm::Expected<std::string> emit(llvm::Module& kernel, llvm::TargetMachine& machine,
                                 llvm::CodeGenFileType type);

}  // namespace lambdajit
