#include "runtime/compile/cpu/lane_pipeline.hpp"

#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/IPO/GlobalDCE.h>
#include <llvm/Transforms/InstCombine/InstCombine.h>
#include <llvm/Transforms/Scalar/ADCE.h>
#include <llvm/Transforms/Scalar/EarlyCSE.h>
#include <llvm/Transforms/Scalar/JumpThreading.h>
#include <llvm/Transforms/Scalar/LICM.h>
#include <llvm/Transforms/Scalar/LoopUnrollPass.h>
#include <llvm/Transforms/Scalar/SROA.h>
#include <llvm/Transforms/Scalar/Scalarizer.h>
#include <llvm/Transforms/Scalar/SimplifyCFG.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "runtime/compile/pass_runner.hpp"

namespace lambdajit::cpu {
namespace {

void inline_marked_calls(llvm::Function& function) {
  llvm::SmallVector<llvm::CallInst*> calls;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    if (call != nullptr && call->hasFnAttr(llvm::Attribute::AlwaysInline)) calls.push_back(call);
  }
  for (llvm::CallInst* call : calls) {
    llvm::InlineFunctionInfo unused;
    llvm::InlineFunction(*call, unused);
  }
}

auto hoist_invariants() {
  return llvm::createFunctionToLoopPassAdaptor(llvm::LICMPass(llvm::LICMOptions()), /*UseMemorySSA=*/true);
}

template <class... Pass>
void run(llvm::Function& function, llvm::TargetMachine& machine, Pass... pass) {
  llvm::FunctionPassManager passes;
  (passes.addPass(std::move(pass)), ...);
  PassRunner(&machine).run(passes, function);
}

}  // namespace

void prepare_for_lanes(llvm::Function& program, llvm::TargetMachine& machine) {
  inline_marked_calls(program);
  // Only the loops that were marked for it, since each vector multiplies the code again.
  const llvm::LoopFullUnrollPass unroll(/*OptLevel=*/2, /*OnlyWhenForced=*/true);
  const llvm::SROAPass registers(llvm::SROAOptions::ModifyCFG);
  run(program, machine, registers, llvm::ScalarizerPass({.ScalarizeLoadStore = true}),
      llvm::EarlyCSEPass(true), llvm::InstCombinePass(), llvm::SimplifyCFGPass(), hoist_invariants(),
      llvm::createFunctionToLoopPassAdaptor(llvm::LoopFullUnrollPass(unroll)), registers,
      llvm::EarlyCSEPass(true), llvm::InstCombinePass(), llvm::SimplifyCFGPass(), hoist_invariants());
  program.addFnAttr(llvm::Attribute::AlwaysInline);
}

void tidy_function(llvm::Function& function, llvm::TargetMachine& machine) {
  run(function, machine, llvm::SROAPass(llvm::SROAOptions::ModifyCFG), llvm::ADCEPass(),
      llvm::EarlyCSEPass(true), llvm::JumpThreadingPass(), llvm::InstCombinePass(), llvm::SimplifyCFGPass(),
      hoist_invariants(), llvm::InstCombinePass(), llvm::ADCEPass(), llvm::SimplifyCFGPass());
}

void tidy_vector_code(llvm::Function& entry, llvm::TargetMachine& machine) {
  inline_marked_calls(entry);
  llvm::Module& kernel = *entry.getParent();
  for (llvm::Function& function : kernel) {
    if (!function.isDeclaration() && &function != &entry)
      function.setLinkage(llvm::GlobalValue::InternalLinkage);
  }
  llvm::ModuleAnalysisManager none;
  llvm::GlobalDCEPass().run(kernel, none);
  tidy_function(entry, machine);
}

}  // namespace lambdajit::cpu
