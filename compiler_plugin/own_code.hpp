// The program's own code runs a piece of a call from a pointer to its arguments, far from where they were
// made. These passes make up for what the optimiser has lost by that.
#pragma once

#include <llvm/IR/Module.h>

namespace lambdajit::plugin {

// Nothing else points to a fresh copy of the arguments, so no store of an element makes a loop read them
// again.
bool isolate_arguments(llvm::Function& function);

// Where the file has only a few small functions that a call through a pointer could mean, tests for each.
bool inline_likely_callees(llvm::Module& program);

}  // namespace lambdajit::plugin
