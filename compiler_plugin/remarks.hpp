// -Rpass=lambdajit: says at each callable whether the JIT will have its code.
#pragma once

#include <llvm/IR/Module.h>

namespace clang {
class CompilerInstance;
}

namespace lambdajit::plugin {

struct Place;

void remark_embedded(const clang::CompilerInstance& compiler, const Place& arguments,
                     const llvm::Module& kernel);
// Also under -Rpass-missed=lambdajit.
void remark_declined(const clang::CompilerInstance& compiler, const Place& arguments, llvm::StringRef why);

}  // namespace lambdajit::plugin
