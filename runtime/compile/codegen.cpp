#include "runtime/compile/codegen.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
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

// Slots never change, but a skeleton's own copy of them does, when it is made. Where that copy stays in
// memory, an invariant load would look past the copying and find it undefined.
struct LoadLocalsPlainly : llvm::PassInfoMixin<LoadLocalsPlainly> {
  static bool may_lead_to_local(const llvm::Value* pointer, int depth = 0) {
    llvm::SmallVector<const llvm::Value*> objects;
    llvm::getUnderlyingObjects(pointer, objects, nullptr, /*MaxLookup=*/0);
    return llvm::any_of(objects, [&](const llvm::Value* object) {
      const auto* load = llvm::dyn_cast<llvm::LoadInst>(object);
      return llvm::isa<llvm::AllocaInst>(object) ||
             (load != nullptr && depth < 3 && may_lead_to_local(load->getPointerOperand(), depth + 1));
    });
  }

  static llvm::PreservedAnalyses run(llvm::Function& function, llvm::FunctionAnalysisManager&) {
    bool has_changed = false;
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
      if (load == nullptr || !load->hasMetadata(llvm::LLVMContext::MD_invariant_load) ||
          !may_lead_to_local(load->getPointerOperand()))
        continue;
      load->setMetadata(llvm::LLVMContext::MD_invariant_load, nullptr);
      has_changed = true;
    }
    return has_changed ? llvm::PreservedAnalyses::none() : llvm::PreservedAnalyses::all();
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
  runner.builder.registerPeepholeEPCallback([](llvm::FunctionPassManager& passes, llvm::OptimizationLevel) {
    passes.addPass(LoadLocalsPlainly());
  });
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
