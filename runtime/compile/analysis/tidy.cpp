#include "runtime/compile/analysis/tidy.hpp"

#include <llvm/Transforms/InstCombine/InstCombine.h>
#include <llvm/Transforms/Scalar/EarlyCSE.h>
#include <llvm/Transforms/Scalar/SROA.h>
#include <llvm/Transforms/Scalar/SimplifyCFG.h>

#include "runtime/compile/pass_runner.hpp"

namespace lambdajit {

void tidy(llvm::ArrayRef<llvm::Function*> functions) {
  PassRunner runner(nullptr);
  llvm::FunctionPassManager passes;
  for (int round = 0; round < 2; ++round) {
    passes.addPass(llvm::EarlyCSEPass());
    passes.addPass(llvm::InstCombinePass());
  }
  for (llvm::Function* function : functions) runner.run(passes, *function);
}

void straighten(llvm::Function& function) {
  llvm::FunctionPassManager passes;
  passes.addPass(llvm::SimplifyCFGPass());
  passes.addPass(llvm::SROAPass(llvm::SROAOptions::ModifyCFG));
  for (int round = 0; round < 2; ++round) {
    passes.addPass(llvm::EarlyCSEPass(/*UseMemorySSA=*/true));
    passes.addPass(llvm::SimplifyCFGPass());
    passes.addPass(llvm::InstCombinePass());
  }
  PassRunner(nullptr).run(passes, function);
}

}  // namespace lambdajit
