// LLVM's vectoriser joins strided accesses into groups, and moves each to the place of its group. In a loop
// that is marked as parallel it looks for no dependences first, not even within one step. So a loop loses the
// mark if a store and a later access of the same step may meet, and one of them is strided.
#pragma once

#include <llvm/IR/PassManager.h>

namespace lambdajit {

struct KeepStepOrder : llvm::PassInfoMixin<KeepStepOrder> {
  static llvm::PreservedAnalyses run(llvm::Function& function, llvm::FunctionAnalysisManager& analyses);
};

}  // namespace lambdajit
