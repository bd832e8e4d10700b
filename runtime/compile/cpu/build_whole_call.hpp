#pragma once

#include "runtime/compile/cpu/choose_vectoriser.hpp"

namespace lambdajit::cpu {

// In place of `build_loop`: links the skeleton, whose entry takes a `WholeCall`. Comes right after the slots
// are substituted, while the analysis still points at the operators.
llvm::Error build_whole_call(llvm::Module& kernel, const Analysis& analysis, const Variant& variant,
                             llvm::TargetMachine& machine, Remarks& remarks);

}  // namespace lambdajit::cpu
