// Chooses how a kernel's steps are laid over the threads.
#pragma once

#include "runtime/compile/specialise/specialise.hpp"
#include "runtime/model/cuda/shape.hpp"

namespace lambdajit::cuda {

// Fills in the rest of a shape that has its skeleton, value size and key. The element functions must be
// specialised already.
void lay_out(Shape& shape, llvm::Module& kernel, llvm::TargetMachine& machine, const Summary& summary,
             const Variant& variant);

}  // namespace lambdajit::cuda
