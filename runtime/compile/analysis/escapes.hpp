// Where a pointer goes, besides into the accesses that are made through it.
#pragma once

#include <llvm/IR/Function.h>

#include "runtime/model/summary.hpp"

namespace lambdajit {

// Finds whether the arguments are written, and whether their address can reach an access that is not seen
// to be based on them.
void survey_arguments(llvm::Function& function, Summary& summary);

// The code never stores, compares or converts it, or a pointer made from it.
bool is_only_followed(const llvm::Value& pointer);

}  // namespace lambdajit
