// Under `--stdpar`, lets calls wait although the source has no region: see docs/internals/fences.md.
#pragma once

#include <llvm/IR/PassManager.h>

namespace lambdajit::plugin {

// Nothing may be inlined afterwards. Gives whether any function got fences.
bool place_fences(llvm::Module& program, llvm::FunctionAnalysisManager& analyses);

}  // namespace lambdajit::plugin
