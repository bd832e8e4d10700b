#pragma once

#include <llvm/IR/Function.h>

namespace lambdajit::cpu {

// Lets LLVM vectorise a step's own loops that only find the least or greatest of some floating-point numbers.
// Needs the default rounding mode, in which only zeros can tie and yet differ.
void free_floating_extremes(llvm::Function& step);

}  // namespace lambdajit::cpu
