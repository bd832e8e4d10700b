// LLVM merges neighbouring accesses into vectors only if the first of them states its alignment. Its own
// inference gives up on the address of a grid's element, and drops an assumption that it has not used yet.
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "runtime/compile/cuda/lower.hpp"
#include "runtime/compile/pass_runner.hpp"

namespace lambdajit::cuda {
namespace {

llvm::Align known_alignment(llvm::Value* pointer, llvm::ScalarEvolution& evolution) {
  const llvm::SCEV* address = evolution.getSCEV(pointer);
  const auto* base = llvm::dyn_cast<llvm::SCEVUnknown>(evolution.getPointerBase(address));
  if (base == nullptr) return {};
  const llvm::Align of_base =
      base->getValue()->stripPointerCasts()->getPointerAlignment(evolution.getDataLayout());
  const std::uint32_t zeros = evolution.getMinTrailingZeros(evolution.removePointerBase(address));
  return llvm::Align(std::uint64_t{1} << std::min(zeros, llvm::Log2(of_base)));
}

struct AlignAccesses : llvm::PassInfoMixin<AlignAccesses> {
  static llvm::PreservedAnalyses run(llvm::Function& function, llvm::FunctionAnalysisManager& analyses) {
    llvm::ScalarEvolution& evolution = analyses.getResult<llvm::ScalarEvolutionAnalysis>(function);
    const auto better = [&](llvm::MaybeAlign stated, llvm::Value* pointer) {
      return std::max(stated.valueOrOne(), known_alignment(pointer, evolution));
    };
    for (llvm::Instruction& access : llvm::instructions(function)) {
      if (llvm::Value* pointer = llvm::getLoadStorePointerOperand(&access))
        llvm::setLoadStoreAlignment(&access, better(llvm::getLoadStoreAlignment(&access), pointer));
      if (auto* bytes = llvm::dyn_cast<llvm::MemIntrinsic>(&access))
        bytes->setDestAlignment(better(bytes->getDestAlign(), bytes->getRawDest()));
      if (auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(&access))
        copy->setSourceAlignment(better(copy->getSourceAlign(), copy->getRawSource()));
    }
    return llvm::PreservedAnalyses::all();
  }
};

}  // namespace

void align_accesses(llvm::Module& kernel) {
  llvm::ModulePassManager passes;
  passes.addPass(llvm::createModuleToFunctionPassAdaptor(AlignAccesses()));
  PassRunner(nullptr).run(passes, kernel);
}

}  // namespace lambdajit::cuda
