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

// Does in 64 bits the arithmetic on indices that the source promises not to overflow. The optimiser may drop
// that promise, and SCEV keeps it only where it can prove it, so both would lose sight of a triangle's rows.
void widen_indices(llvm::Function& function);

// The most loops that the place of any one store moves with.
unsigned loops_of_stores(llvm::Function& function);

struct Lifted {
  std::uint64_t count = 0;  // If the parameter goes from zero up to a constant.
  // A copy of the function that only stores where the parameter starts and ends, as two words at `out`.
  llvm::Function* extent = nullptr;
};

// Lifts the outermost loop that each store moves with. The function must have its loops rotated and
// simplified. With `asks_extent`, it will be called only for values within that.
std::optional<Lifted> lift_loops(llvm::Argument& parameter, llvm::Argument& out, bool asks_extent);

}  // namespace lambdajit::nest
