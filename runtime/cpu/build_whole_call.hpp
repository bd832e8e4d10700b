#pragma once

#include "runtime/specialise/specialise.hpp"

namespace lambdajit::cpu {

// In place of `build_loop`: links the skeleton, whose entry takes a `Request`. Comes right after the slots
// are substituted, while the analysis still points at the operators.
llvm::Error build_whole_call(llvm::Module& kernel, const Analysis& analysis, const Mode& mode,
                             llvm::TargetMachine& machine);

}  // namespace lambdajit::cpu
