// Makes the optimised loop of a map or a reduction with LLVM's loop vectoriser or with the lane vectoriser.
#pragma once

#include "runtime/backend.hpp"
#include "runtime/specialise/specialise.hpp"
#include "runtime/vectorise/program.hpp"

namespace lambdajit::cpu {

vectorise::Target describe_target(const llvm::TargetMachine& machine, const Variant& variant);

// Lets every function use vectors of up to this many bits.
void set_vector_width(llvm::Module& kernel, unsigned bits);

struct Optimised {
  Remarks remarks;
  std::unique_ptr<llvm::Module> copy;  // If set, the code is here and not in the kernel.
};

// `independent` is as for `build_loop`.
llvm::Expected<Optimised> optimise_steps(llvm::Module& kernel, const Analysis& analysis,
                                         const Variant& variant, llvm::MDNode* independent,
                                         llvm::TargetMachine& machine, Dump dump);

}  // namespace lambdajit::cpu
