#pragma once

#include "runtime/compile/vectorise/program.hpp"
#include "runtime/compile/vectorise/uniformity.hpp"

namespace lambdajit::vectorise {

// Replaces the program's body by vector code. The two analyses are void afterwards.
void widen(llvm::Function& program, const Nesting& nesting, const Uniformity& uniformity,
           const VectorUnit& target, Width width);

}  // namespace lambdajit::vectorise
