// Other ways to run a map whose step has loops. Each adds a function beside the step and keeps every result
// to the bit, so the host can choose among them for each launch.
#pragma once

#include "runtime/compile/specialise/specialise.hpp"
#include "runtime/model/cuda/shape.hpp"

namespace lambdajit::cuda {

// If the step splits its index into a row and a column, and its loops read what a whole row or column shares,
// adds `lambdajit.patch` and notes the patch in the shape.
void add_patch_function(llvm::Module& kernel, llvm::TargetMachine& machine, Shape& shape);

// If several threads can share the iterations of each of the step's loops, adds `lambdajit.step_in_team` and
// notes the team in the shape.
void add_team_function(llvm::Module& kernel, Shape& shape, const WordMap& words, std::uint64_t isolated);

}  // namespace lambdajit::cuda
