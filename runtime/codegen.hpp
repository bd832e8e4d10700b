// The last stages of compiling, which are alike for every device.
#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Support/CodeGen.h>
#include <llvm/Support/Error.h>

#include <string>

#include "runtime/backend.hpp"

namespace llvm {
class TargetMachine;
}

namespace lambdajit {

// Makes every function use the machine's processor instead of the one that the program was built for.
void retarget(llvm::Module& kernel, const llvm::TargetMachine& machine);

llvm::Error verify(const llvm::Module& kernel);

llvm::Error optimise(llvm::Module& kernel, llvm::TargetMachine& machine, Dump dump);

llvm::Expected<std::string> emit(llvm::Module& kernel, llvm::TargetMachine& machine,
                                 llvm::CodeGenFileType type);

}  // namespace lambdajit
