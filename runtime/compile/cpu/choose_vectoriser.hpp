// Makes the optimised loop of a map or a reduction with LLVM's loop vectoriser or with the lane vectoriser.
#pragma once

#include "runtime/compile/specialise/specialise.hpp"
#include "runtime/compile/vectorise/program.hpp"
#include "runtime/model/code.hpp"

namespace lambdajit::cpu {

vectorise::VectorUnit describe_target(const llvm::TargetMachine& machine, const Variant& variant);

// Lets every function use vectors of up to this many bits.
void set_vector_width(llvm::Module& kernel, unsigned bits);

// Sets the variant's width, and writes out the maths that has no vector form.
vectorise::VectorUnit prepare_for_vectors(llvm::Module& kernel, const Variant& variant,
                                          const llvm::TargetMachine& machine);

// `independent` is as for `build_loop`. Gives null, or a module that has the code in the kernel's place.
llvm::Expected<std::unique_ptr<llvm::Module>> optimise_steps(llvm::Module& kernel, const Analysis& analysis,
                                                             const Variant& variant,
                                                             llvm::MDNode* independent,
                                                             llvm::TargetMachine& machine, Remarks& remarks);

}  // namespace lambdajit::cpu
