#pragma once

#include "runtime/compile/cpu/choose_vectoriser.hpp"

namespace lambdajit::cpu {

// Adds the function of type `Entry`, which walks a stencil's tiles and rows.
llvm::Error build_stencil(llvm::Module& kernel, const Analysis& analysis, const Variant& variant,
                          llvm::TargetMachine& machine, Remarks& remarks);

}  // namespace lambdajit::cpu
