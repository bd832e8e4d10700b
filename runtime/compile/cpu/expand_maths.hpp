// Writes out the common cases of maths functions that have no vector form, or a slow one. The call stays,
// behind an unlikely branch, for the arguments that the formula does not cover.
#pragma once

#include <llvm/IR/Function.h>

namespace lambdajit::cpu {

struct MathsLeave {
  bool has_fused_multiply_add = false;
  bool may_approximate = false;  // Within 4 ULP. Otherwise only what keeps every bit is done.
};

// Needs the default rounding mode.
void expand_maths(llvm::Function& function, MathsLeave leave);

}  // namespace lambdajit::cpu
