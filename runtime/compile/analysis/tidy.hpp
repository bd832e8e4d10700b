// The few passes that analysis runs between its own steps.
#pragma once

#include <llvm/IR/Function.h>

namespace lambdajit {

// Folds what lifting the slots has exposed. Leaves the blocks as they are.
void tidy(llvm::ArrayRef<llvm::Function*> functions);

// Also turns locals into values, and branches into selects.
void straighten(llvm::Function& function);

}  // namespace lambdajit
