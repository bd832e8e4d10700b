#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Passes/OptimizationLevel.h>

#include "build_code.hpp"

namespace clang {
class CompilerInstance;
}

namespace lambdajit::plugin {

class SourceFacts;
struct Place;

struct BuildFlags {
  llvm::OptimizationLevel level;
  bool instrumented;
  const clang::CompilerInstance* compiler;  // For remarks.
  bool with_callees;
  bool approximates;  // The flags allow other maths functions than the library's.
  bool keeps_errno;
};

struct Element {
  std::string role;
  llvm::Function* function;
};

// Gives the descriptor of a kernel that no header has asked for, or why it cannot be embedded.
llvm::Expected<llvm::GlobalVariable*> embed_kernel(llvm::ArrayRef<Element> elements, const Place& arguments,
                                                   SourceFacts& facts, BuildFlags flags,
                                                   EmbeddedKernel& embedded);

// Replaces every call of `lambdajit_embed` with a descriptor. Returns whether there was one.
bool embed_kernels(llvm::Module& program, SourceFacts& facts, BuildFlags flags,
                   std::vector<EmbeddedKernel>& embedded);

}  // namespace lambdajit::plugin
