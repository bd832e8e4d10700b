// What one pointer operand reaches.
#pragma once

#include <llvm/IR/Use.h>

#include "runtime/model/summary.hpp"

namespace lambdajit {

// The bytes that a load, a store or a call reaches through it at most. Null if nothing bounds them.
llvm::Value* bytes_through(const llvm::Use& pointer);

Field field_of(const llvm::Use& pointer, const llvm::Value* origin);

}  // namespace lambdajit
