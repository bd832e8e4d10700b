#include <llvm/MC/TargetRegistry.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/IPO/GlobalDCE.h>
#include <llvm/Transforms/Scalar/LowerConstantIntrinsics.h>

#include "runtime/compile/pass_runner.hpp"
#include "runtime/compile/prepare/prepare.hpp"

namespace lambdajit {

void simplify(llvm::Module& kernel, llvm::OptimizationLevel level) {
  // The processor and its features come from the functions' attributes.
  std::string ignored;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(kernel.getTargetTriple(), ignored);
  const std::unique_ptr<llvm::TargetMachine> machine(
      target->createTargetMachine(kernel.getTargetTriple(), "", "", {}, std::nullopt));

  PassRunner runner(machine.get());
  llvm::ModulePassManager passes =
      runner.builder.buildModuleSimplificationPipeline(level, llvm::ThinOrFullLTOPhase::None);
  // __builtin_constant_p must not come true for a value that is specialised later.
  passes.addPass(llvm::createModuleToFunctionPassAdaptor(llvm::LowerConstantIntrinsicsPass()));
  runner.run(passes, kernel);
  remove_unused(kernel);
}

void remove_unused(llvm::Module& kernel) {
  llvm::ModuleAnalysisManager none;
  llvm::GlobalDCEPass().run(kernel, none);
}

}  // namespace lambdajit
