#pragma once

#include <llvm/IR/Function.h>

namespace lambdajit::cpu {

// For a processor with no mask registers. It comes last, as the optimiser would undo it.
void widen_masks(llvm::Function& function, unsigned register_bits);

}  // namespace lambdajit::cpu
