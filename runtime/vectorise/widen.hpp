#pragma once

#include "runtime/vectorise/program.hpp"
#include "runtime/vectorise/uniformity.hpp"

namespace lambdajit::vectorise {

// Replaces the program's body by vector code. The two analyses are void afterwards.
void widen(llvm::Function& program, const Nesting& nesting, const Uniformity& uniformity,
           const Target& target, Width width);

}  // namespace lambdajit::vectorise
