// A schedule for a nest: the columns get the lanes, several rows share the registers, and blocks of rows
// share the cache. skeletons/cpu/nest.cpp has the loops.
#pragma once

#include "runtime/compile/specialise/specialise.hpp"
#include "runtime/model/code.hpp"

namespace lambdajit::cpu {

// Gives null unless the steps are a nest that this should serve better than either vectoriser alone.
// Otherwise gives a module that has the code in the kernel's place.
llvm::Expected<std::unique_ptr<llvm::Module>> build_nest(const llvm::Module& kernel, const Analysis& analysis,
                                                         const Variant& variant, llvm::TargetMachine& machine,
                                                         Remarks& remarks);

}  // namespace lambdajit::cpu
