// Kernels that are made from others. The ordinary proof and guard apply to them.
#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Support/Error.h>

#include "runtime/model/fusion.hpp"
#include "runtime/model/inlining.hpp"

namespace lambdajit {

// Does exactly what the kernel does, with some callees in view:
//
//   target(x)      becomes      if (target == &f) { f's body } else target(x)
//
// So there is no guard of its own to trust. The proof finds that no step reaches the `else`.
llvm::Expected<Inlined> inline_callees(llvm::Module& kernel, const Source& source, const Inlining& inlining);

// Gives the bitcode of a kernel whose step runs that step of each of these, in order.
llvm::Expected<std::string> fuse(llvm::ArrayRef<const Source*> kernels, const Fusion& fusion,
                                 llvm::LLVMContext& context);

}  // namespace lambdajit
