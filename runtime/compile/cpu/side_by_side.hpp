// Whether the steps of one thread may be interleaved, as lanes are. `par` promises less than that: an element
// may take a lock, or use memory that belongs to its thread.
#pragma once

#include <llvm/IR/Function.h>

#include "runtime/model/variant.hpp"

namespace lambdajit::cpu {

// Null if they may.
const char* why_not_side_by_side(const llvm::Function& step, const Mode& mode);

}  // namespace lambdajit::cpu
