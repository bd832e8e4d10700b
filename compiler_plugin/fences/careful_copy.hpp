// Gives a function a second, careful copy of its blocks, for the time that calls wait. Only that has the
// meetings, so the first keeps the optimiser's code and gains nothing but a test here and there.
#pragma once

#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/IR/Function.h>

namespace lambdajit::plugin {

// Each of these blocks ends in a plain branch, to a block that nothing else leads to.
struct Crossings {
  llvm::SmallVector<llvm::BasicBlock*> tests;       // Go on in the careful copy if calls wait.
  llvm::SmallPtrSet<llvm::BasicBlock*, 8> returns;  // Always go on in the first.
  llvm::SmallVector<llvm::BasicBlock*> headers;     // Of loops: start again in the first unless calls wait.
};

// The entry block must be among the tests. The `meetings` move to the copy.
void add_careful_copy(llvm::Function& function, const Crossings& crossings,
                      llvm::ArrayRef<llvm::Instruction*> meetings);

}  // namespace lambdajit::plugin
