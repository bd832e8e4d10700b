#pragma once

#include "runtime/specialise/specialise.hpp"

namespace lambdajit::cpu {

inline constexpr const char* entry_name = "lambdajit_kernel";

// Adds the function of type `Entry`, which calls the element functions for each step.
// `independent` is their access group, or null.
void build_loop(llvm::Module& kernel, const Analysis& analysis, const Mode& mode, llvm::MDNode* independent);

}  // namespace lambdajit::cpu
