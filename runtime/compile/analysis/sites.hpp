// The calls of a kernel that the runtime may be able to replace by their callees' bodies.
#pragma once

#include <llvm/IR/Instructions.h>

#include "runtime/model/summary.hpp"

namespace lambdajit {

// Of a kernel as it was embedded. A site's place in this list is its number.
llvm::SmallVector<llvm::CallBase*> call_sites(llvm::Module& kernel);

// Numbers them in a way that survives the analysis.
void number_sites(llvm::Module& kernel);
std::uint32_t number_of_site(const llvm::CallBase& call);

// Follows an indirect call's target back through loads, and notes the offsets in `site`. Gives the first of
// the loads, or null.
llvm::LoadInst* trace_target(llvm::CallBase& call, CallSite& site);

}  // namespace lambdajit
