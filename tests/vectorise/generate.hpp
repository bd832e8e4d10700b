// Random programs for the lane vectoriser, with branches, switches, loops, early exits, local arrays, calls,
// and accesses that would fault in a dead lane.
#pragma once

#include <llvm/IR/Module.h>

namespace lambdajit::test {

// Element `first + lane`, if below `n`, reads among 4 n words of `in` and writes its own 8 of the 8 n of
// `out`.
using Generated = void (*)(const std::uint32_t* in, std::uint32_t* out, int first, int n, int lane,
                           int lanes);

// It calls `std::uint32_t outside(std::uint32_t)`, which is entry 0 of the address table.
llvm::Function* generate_program(llvm::Module& module, unsigned seed);

}  // namespace lambdajit::test
