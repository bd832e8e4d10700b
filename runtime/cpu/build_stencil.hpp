#pragma once

#include "runtime/cpu/choose_vectoriser.hpp"

namespace lambdajit::cpu {

// Adds the function of type `Entry`, which walks a stencil's tiles and rows, and optimises it.
llvm::Expected<Remarks> build_stencil(llvm::Module& kernel, const Analysis& analysis, const Variant& variant,
                                      llvm::TargetMachine& machine, Dump dump);

}  // namespace lambdajit::cpu
