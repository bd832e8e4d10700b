// Turns loops inside a function into a parameter of it. Each iteration j of these two loops has its own
// bytes:
//
//   for j: c[j] *= beta;                            c[j] *= beta;
//   for k: for j: c[j] += a[k] * b[k][j];     =>    for k: c[j] += a[k] * b[k][j];
//
// So calls for each j, in any order, do what the function did.
#pragma once

#include <llvm/IR/Function.h>

namespace lambdajit::nest {

// Whether the proof has shown that no store of the function reaches what this access does.
bool is_never_written(const llvm::Instruction& access);

// The most loops that the place of any one store moves with.
unsigned loops_of_stores(llvm::Function& function);

struct Lifted {
  std::uint64_t count = 0;  // If the parameter goes from zero up to a constant.
  // A copy of the function that only stores where the parameter starts and ends, as two words at `out`.
  llvm::Function* extent = nullptr;
};

// Lifts the outermost loop that each store moves with. The function must have its loops rotated and
// simplified.
std::optional<Lifted> lift_loops(llvm::Argument& parameter, llvm::Argument& out);

}  // namespace lambdajit::nest
