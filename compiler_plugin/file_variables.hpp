// JIT code needs the addresses of a file's static variables. But once an address is in a table, the optimiser
// takes any pointer to lead there, and the program's own code gets slower. So the tables hold stand-ins until
// it is done.
#pragma once

#include <llvm/IR/Module.h>
#include <llvm/IR/PassManager.h>

namespace lambdajit::plugin {

// Makes constants of those that nothing writes, as the optimiser would have. Gives whether there were any.
bool make_unwritten_variables_constant(llvm::Module& program);

// For a table of addresses. Gives any other symbol itself.
llvm::GlobalValue& stand_in_for(llvm::GlobalValue& symbol);

// Keeps the optimiser from splitting, shrinking or dropping the variables that have stand-ins.
void pin_variables(llvm::Module& program);

// After the optimiser. Gives whether there were any.
bool replace_stand_ins(llvm::Module& program, llvm::FunctionAnalysisManager& analyses);

}  // namespace lambdajit::plugin
