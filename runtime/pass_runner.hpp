// LLVM's pass builder with its analysis managers set up.
#pragma once

#include <llvm/Passes/PassBuilder.h>

namespace lambdajit {

class PassRunner {
 public:
  explicit PassRunner(llvm::TargetMachine* machine, const llvm::PipelineTuningOptions& tuning = {})
      : builder(machine, tuning) {
    builder.registerModuleAnalyses(modules_);
    builder.registerCGSCCAnalyses(components_);
    builder.registerFunctionAnalyses(functions_);
    builder.registerLoopAnalyses(loops_);
    builder.crossRegisterProxies(loops_, functions_, components_, modules_);
  }

  // The IR may change between runs, so nothing stays cached.
  void run(llvm::ModulePassManager& passes, llvm::Module& module) {
    passes.run(module, modules_);
    modules_.clear();
  }
  void run(llvm::FunctionPassManager& passes, llvm::Function& function) {
    passes.run(function, functions_);
    functions_.clear();
  }

  llvm::PassBuilder builder;

 private:
  llvm::LoopAnalysisManager loops_;
  llvm::FunctionAnalysisManager functions_;
  llvm::CGSCCAnalysisManager components_;
  llvm::ModuleAnalysisManager modules_;
};

}  // namespace lambdajit
