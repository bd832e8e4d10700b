// Finds loads that give a lane the same value each time round a loop, but that a condition keeps inside it:
//
//   for (j = 0; j < n; ++j) if (j != i) sum += pull(bodies[i], bodies[j]);
//
// The vector code repeats such a load only until it has been made for all the loop's lanes at once.
#pragma once

#include <llvm/Analysis/AliasAnalysis.h>

#include "runtime/compile/vectorise/form.hpp"

namespace lambdajit::vectorise {

void mark_repeated_loads(const Nesting& nesting, const Uniformity& uniformity, llvm::AAResults& aliases);

// The outermost loop throughout which a marked load stays the same. Null for any other instruction.
const llvm::Loop* loop_that_repeats(const llvm::Instruction& load, const llvm::LoopInfo& loops);

}  // namespace lambdajit::vectorise
