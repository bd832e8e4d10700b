#include "runtime/compile/keep_step_order.hpp"

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/LoopAccessAnalysis.h>
#include <llvm/Analysis/LoopIterator.h>
#include <llvm/IR/Dominators.h>

namespace lambdajit {
namespace {

bool groups_may_reorder(llvm::Loop& loop, llvm::Function& function, llvm::FunctionAnalysisManager& analyses) {
  llvm::PredicatedScalarEvolution evolution(analyses.getResult<llvm::ScalarEvolutionAnalysis>(function),
                                            loop);
  const llvm::DominatorTree& dominators = analyses.getResult<llvm::DominatorTreeAnalysis>(function);
  llvm::BatchAAResults aliases(analyses.getResult<llvm::AAManager>(function));
  llvm::LoopBlocksRPO blocks(&loop);
  blocks.perform(&analyses.getResult<llvm::LoopAnalysis>(function));

  llvm::SmallVector<std::pair<llvm::MemoryLocation, bool>> stores;
  for (llvm::BasicBlock* block : blocks) {
    for (llvm::Instruction& access : *block) {
      llvm::Value* pointer = llvm::getLoadStorePointerOperand(&access);
      if (pointer == nullptr) continue;
      const std::optional<std::int64_t> stride = llvm::getPtrStride(
          evolution, llvm::getLoadStoreType(&access), pointer, &loop, dominators,
          llvm::DenseMap<llvm::Value*, const llvm::SCEV*>(), /*Assume=*/true, /*ShouldCheckWrap=*/false);
      const bool is_strided = std::abs(stride.value_or(0)) > 1;
      const llvm::MemoryLocation place = llvm::MemoryLocation::get(&access);
      for (const auto& [stored, is_stored_strided] : stores) {
        if ((is_strided || is_stored_strided) && !aliases.isNoAlias(stored, place)) return true;
      }
      if (llvm::isa<llvm::StoreInst>(access)) stores.emplace_back(place, is_strided);
    }
  }
  return false;
}

}  // namespace

llvm::PreservedAnalyses KeepStepOrder::run(llvm::Function& function,
                                           llvm::FunctionAnalysisManager& analyses) {
  for (llvm::Loop* loop : analyses.getResult<llvm::LoopAnalysis>(function).getLoopsInPreorder()) {
    if (!loop->isInnermost() || !loop->isAnnotatedParallel() ||
        !groups_may_reorder(*loop, function, analyses))
      continue;
    loop->setLoopID(llvm::makePostTransformationMetadata(function.getContext(), loop->getLoopID(),
                                                         {"llvm.loop.parallel_accesses"}, {}));
  }
  return llvm::PreservedAnalyses::all();
}

}  // namespace lambdajit
