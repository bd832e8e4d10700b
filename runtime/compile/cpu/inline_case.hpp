#pragma once

#include <llvm/IR/Module.h>

namespace lambdajit::cpu {

// Only for code whose calls are proven to reach the system's own `tolower` and `toupper`, and no other
// effect.
void inline_case_functions(llvm::Module& kernel);

}  // namespace lambdajit::cpu
