// LLVM's passes before and after the lane vectoriser. The plugin has simplified the element functions
// already, so a few do as well as -O3 in a fraction of the time.
#pragma once

#include <llvm/IR/Function.h>

namespace llvm {
class TargetMachine;
}

namespace lambdajit::cpu {

// Inlines the element functions, makes use of their new constants, and splits short vectors.
void prepare_for_lanes(llvm::Function& program, llvm::TargetMachine& machine);

// Cleans up after the vectoriser.
void tidy_function(llvm::Function& function, llvm::TargetMachine& machine);

// Also inlines the vector code, and leaves nothing in the module that `entry` does not use.
void tidy_vector_code(llvm::Function& entry, llvm::TargetMachine& machine);

}  // namespace lambdajit::cpu
