// LLVM's pass builder with its analysis managers set up.
#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>

namespace lambdajit {

class PassRunner {
  llvm::PassInstrumentationCallbacks callbacks_;  // Before the builder, which uses it.
 public:
  explicit PassRunner(llvm::TargetMachine* machine, const llvm::PipelineTuningOptions& tuning = {})
      : builder(machine, tuning, std::nullopt, &callbacks_) {
    // Where the runtime abandons a compilation that takes too long.
    callbacks_.registerBeforeNonSkippedPassCallback(
        [this](llvm::StringRef, const llvm::Any&) { context_->yield(); });
    builder.registerModuleAnalyses(modules_);
    builder.registerCGSCCAnalyses(components_);
    builder.registerFunctionAnalyses(functions_);
    builder.registerLoopAnalyses(loops_);
    builder.crossRegisterProxies(loops_, functions_, components_, modules_);
  }

  // The IR may change between runs, so nothing stays cached.
  void run(llvm::ModulePassManager& passes, llvm::Module& module) {
    context_ = &module.getContext();
    passes.run(module, modules_);
    modules_.clear();
  }
  void run(llvm::FunctionPassManager& passes, llvm::Function& function) {
    context_ = &function.getContext();
    passes.run(function, functions_);
    functions_.clear();
  }

  llvm::PassBuilder builder;

 private:
  llvm::LLVMContext* context_ = nullptr;
  llvm::LoopAnalysisManager loops_;
  llvm::FunctionAnalysisManager functions_;
  llvm::CGSCCAnalysisManager components_;
  llvm::ModuleAnalysisManager modules_;
};

// `pipeline` is as `opt -passes` takes it.
inline void run_passes(llvm::Function& function, llvm::TargetMachine& machine, llvm::StringRef pipeline) {
  PassRunner runner(&machine);
  llvm::FunctionPassManager passes;
  llvm::cantFail(runner.builder.parsePassPipeline(passes, pipeline));
  runner.run(passes, function);
}

}  // namespace lambdajit
