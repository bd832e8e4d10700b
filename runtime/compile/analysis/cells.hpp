// Exact reductions. A cell is a fixed location that steps change only as `cell = cell op x`, with one
// associative and commutative `op` and an `x` that does not depend on the cell. Each thread may then start
// a copy of its own from the identity, and fold it in at the end.
#pragma once

#include <llvm/IR/Instructions.h>

#include <optional>

namespace lambdajit {

// `fmin` and `fmax` are `x < cell ? x : cell` and its mirror, for an `x` that is never -0. Then values that
// tie have the same bits, and a NaN is passed over, so no order shows.
enum class CellOp { add, mul, bit_and, bit_or, bit_xor, smin, smax, umin, umax, fmin, fmax };

// `accesses` are all the loads and stores of one location. Drops the no-overflow flags on what is computed
// from it, since a partial sum may wrap where the running sum would not.
std::optional<CellOp> recognise_cell(llvm::ArrayRef<llvm::Instruction*> accesses);

}  // namespace lambdajit
