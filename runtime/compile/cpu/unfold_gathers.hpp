// Where the data only chooses between a few neighbours, as in an upwind scheme, a gather is a few plain
// loads:
//
//   a[flow > 0 ? i - 1 : i]      becomes      a[i - 1] in the lanes where flow > 0, and a[i] in the others
//
// Each load has the mask of its own lanes, so no address is read that the gather would not have read.
#pragma once

#include <llvm/IR/Function.h>

namespace lambdajit::cpu {

// After optimising, which would fold the loads together again. Gives whether it found any.
bool unfold_gathers(llvm::Function& function);

}  // namespace lambdajit::cpu
