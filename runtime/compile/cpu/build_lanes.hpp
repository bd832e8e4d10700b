#pragma once

#include "runtime/compile/specialise/specialise.hpp"
#include "runtime/compile/vectorise/vectorise.hpp"

namespace lambdajit::cpu {

// In place of `build_loop` and of the usual optimiser: adds the function of type `Entry`, with one step in
// each lane. After an error, which says why not, the module is of no use.
llvm::Expected<vectorise::Width> build_lanes(llvm::Module& kernel, const Analysis& analysis, const Mode& mode,
                                             const vectorise::Options& options, llvm::TargetMachine& machine);

}  // namespace lambdajit::cpu
