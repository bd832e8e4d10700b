// Merges accesses that lie side by side within a lane, such as the fields of a struct, into one access of a
// short vector. The lanes' pieces are then loaded whole and transposed, where each field would be gathered.
#pragma once

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/ScalarEvolution.h>

#include "runtime/compile/vectorise/form.hpp"

namespace lambdajit::vectorise {

// The shapes are out of date afterwards.
void merge_neighbours(llvm::Function& program, const Uniformity& uniformity, llvm::AAResults& aliases);

// Asks for a loop in which each lane walks along a row of its own to be unrolled, which gives it neighbours.
// Gives whether there is one.
bool mark_row_loops(const Nesting& nesting, const Uniformity& uniformity, const VectorUnit& target,
                    llvm::ScalarEvolution& evolution, const llvm::LoopInfo& loops);

}  // namespace lambdajit::vectorise
