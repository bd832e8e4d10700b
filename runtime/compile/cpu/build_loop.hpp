#pragma once

#include "runtime/compile/specialise/specialise.hpp"

namespace lambdajit::cpu {

inline constexpr const char* entry_name = "lambdajit_kernel";

// A function with the attributes of the step. Its parameters start like those of `Entry`, and by default
// are those.
llvm::Function* declare_entry(llvm::Module& kernel, const char* name, std::size_t slot_count,
                              llvm::ArrayRef<llvm::Type*> parameters = {});

// Adds the function of type `Entry`, which calls the element functions for each step.
// `independent` is their access group, or null.
void build_loop(llvm::Module& kernel, const Analysis& analysis, const Variant& variant,
                llvm::MDNode* independent);

}  // namespace lambdajit::cpu
