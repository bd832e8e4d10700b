#pragma once

#include <llvm/IR/Function.h>
#include <llvm/Support/Error.h>

namespace lambdajit::vectorise {

// Leaves only branches of one or two ways, and loops with a preheader, one latch, and a phi for each value
// that leaves them. Other passes would undo this, so it comes last. Fails on a cycle with two entries.
llvm::Error normalise_control(llvm::Function& program);

}  // namespace lambdajit::vectorise
