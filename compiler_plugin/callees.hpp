// Embeds the functions of this file that a lambda may reach through a pointer or from another file.
#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Passes/OptimizationLevel.h>

namespace lambdajit::plugin {

class SourceFacts;

// Before the optimiser. Gives whether there were any.
bool embed_callees(llvm::Module& program, SourceFacts& facts, llvm::OptimizationLevel level);

// After it: lists those outside symbols that the program still uses, so that no new one has to link.
bool complete_callees(llvm::Module& program);

}  // namespace lambdajit::plugin
