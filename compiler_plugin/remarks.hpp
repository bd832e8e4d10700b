// -Rpass=lambdajit: says at each callable whether the JIT will have its code.
#pragma once

#include <llvm/IR/Module.h>

namespace clang {
class CompilerInstance;
class SourceLocation;
}  // namespace clang

namespace lambdajit::plugin {

struct Place;

void remark(const clang::CompilerInstance& compiler, clang::SourceLocation where, bool is_done,
            const std::string& text);
void remark_embedded(const clang::CompilerInstance& compiler, const Place& arguments,
                     const llvm::Module& kernel);
// Also under -Rpass-missed=lambdajit.
void remark_declined(const clang::CompilerInstance& compiler, const Place& arguments, llvm::StringRef why);

}  // namespace lambdajit::plugin
