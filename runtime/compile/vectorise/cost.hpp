// Rough cycles for a program as scalar and as vector code. They only have to tell a clear gain from a clear
// loss: timing decides the rest.
#pragma once

#include "runtime/compile/vectorise/form.hpp"

namespace lambdajit::vectorise {

// For one lane. An inner loop that LLVM can vectorise along itself counts as vectorised.
double scalar_cost(llvm::Function& program, const VectorUnit& target);

// For all the lanes together.
double vector_cost(llvm::Function& program, const Nesting& nesting, const Uniformity& uniformity,
                   const VectorUnit& target, Width width);
double vector_cost(const llvm::Instruction& instruction, const Uniformity& uniformity,
                   const VectorUnit& target, Width width);

// A register of the type that does most of the work, and as many vectors as the busiest loop has room for.
Width natural_width(llvm::Function& program, const Nesting& nesting, const Uniformity& uniformity,
                    const VectorUnit& target);

// The instructions that the code generator will have to compile.
std::uint64_t code_size(const llvm::Function& program, const Uniformity& uniformity, const VectorUnit& target,
                        Width width);

}  // namespace lambdajit::vectorise
