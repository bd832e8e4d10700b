#include "runtime/compile/codegen.hpp"

#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "runtime/compile/keep_step_order.hpp"
#include "runtime/compile/pass_runner.hpp"

namespace lambdajit {
namespace {

// LLVM's vectoriser takes a minute over a loop of 7,000 instructions, and a pass cannot be abandoned.
struct KeepLongLoopsScalar : llvm::PassInfoMixin<KeepLongLoopsScalar> {
  static llvm::PreservedAnalyses run(llvm::Function& function, llvm::FunctionAnalysisManager& analyses) {
    constexpr std::size_t longest_loop = 1500;
    for (llvm::Loop* loop : analyses.getResult<llvm::LoopAnalysis>(function).getLoopsInPreorder()) {
      std::size_t length = 0;
      for (const llvm::BasicBlock* block : loop->blocks()) length += block->size();
      if (length > longest_loop) llvm::addStringMetadataToLoop(loop, "llvm.loop.vectorize.enable", 0);
    }
    return llvm::PreservedAnalyses::all();
  }
};

}  // namespace

void retarget(llvm::Module& kernel, const llvm::TargetMachine& machine) {
  kernel.setTargetTriple(machine.getTargetTriple());
  kernel.setDataLayout(machine.createDataLayout());
  for (llvm::Function& function : kernel) {
    for (const char* name :
         {"target-cpu", "target-features", "tune-cpu", "frame-pointer", "probe-stack",
          "patchable-function-entry", "instrument-function-entry-inlined", "fentry-call"}) {
      function.removeFnAttr(name);
    }
  }
}

unsigned BoundedSums::exchange_limit(unsigned limit) {
  auto& option = *static_cast<llvm::cl::opt<unsigned>*>(
      llvm::cl::getRegisteredOptions().lookup("scalar-evolution-huge-expr-threshold"));
  return std::exchange(option.getValue(), limit);
}

llvm::Error verify(const llvm::Module& kernel) {
  std::string problem;
  if (llvm::raw_string_ostream stream(problem); llvm::verifyModule(kernel, &stream)) {
    return llvm::createStringError("invalid IR, which is a bug in LambdaJIT: " + problem);
  }
  return llvm::Error::success();
}

llvm::Error optimise(llvm::Module& kernel, llvm::TargetMachine& machine) {
  if (llvm::Error error = verify(kernel)) return error;
  llvm::PipelineTuningOptions tuning;
  tuning.SLPVectorization = true;
  PassRunner runner(&machine, tuning);
  runner.builder.registerVectorizerStartEPCallback(
      [](llvm::FunctionPassManager& passes, llvm::OptimizationLevel) {
        passes.addPass(KeepLongLoopsScalar());
        passes.addPass(KeepStepOrder());
      });
  llvm::ModulePassManager passes = runner.builder.buildPerModuleDefaultPipeline(llvm::OptimizationLevel::O3);
  runner.run(passes, kernel);
  return llvm::Error::success();
}

llvm::Expected<std::string> emit(llvm::Module& kernel, llvm::TargetMachine& machine,
                                 llvm::CodeGenFileType type) {
  llvm::SmallString<0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  llvm::legacy::PassManager passes;
  if (machine.addPassesToEmitFile(passes, stream, nullptr, type)) {
    return llvm::createStringError("LLVM cannot emit code for " + machine.getTargetTriple().str());
  }
  passes.run(kernel);
  return std::string(bytes);
}

}  // namespace lambdajit
