#include "runtime/compile/nest/panel.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "runtime/compile/nest/lift_loops.hpp"
#include "runtime/compile/nest/points.hpp"
#include "runtime/compile/vectorise/private_memory.hpp"

namespace lambdajit::nest {
namespace {

using llvm::Instruction;

// Then it has the same value whenever it is computed.
bool ignores_stores(const Instruction& result) {
  llvm::SmallSetVector<const Instruction*, 16> sources;
  sources.insert(&result);
  for (std::size_t k = 0; k < sources.size(); ++k) {
    if (llvm::isa<llvm::LoadInst>(sources[k]) && !is_never_written(*sources[k])) return false;
    for (const llvm::Value* operand : sources[k]->operands()) {
      if (const auto* source = llvm::dyn_cast<Instruction>(operand)) sources.insert(source);
    }
  }
  return true;
}

}  // namespace

Panel::Panel(llvm::Function& point, const Jam& jam) : point_(point) {
  if (!llvm::all_of(point,
                    [](const llvm::BasicBlock& block) { return ignores_stores(*block.getTerminator()); }))
    return;
  const llvm::DominatorTree dominators(point);
  const llvm::LoopInfo loops(dominators);
  for (Instruction& load : llvm::instructions(point)) {
    if (llvm::isa<llvm::LoadInst>(load) && jam.variation_of(&load) == Jam::by_column &&
        !load.getType()->isVectorTy() && load.getType()->getScalarSizeInBits() <= 64 &&
        loops.getLoopFor(load.getParent()) != nullptr && ignores_stores(load))
      loads_.push_back(&load);
  }
}

llvm::Function* Panel::rewrite(Job job, unsigned lanes) const {
  llvm::ValueToValueMapTy copies;
  llvm::Function* copy = llvm::CloneFunction(&point_, copies);
  for (Instruction& store : llvm::make_early_inc_range(llvm::instructions(*copy))) {
    if (job != reads && llvm::isa<llvm::StoreInst>(store)) store.eraseFromParent();
  }
  llvm::IRBuilder<> builder(&copy->front().front());
  llvm::Type* word = builder.getInt64Ty();
  llvm::Value* panel = copy->getArg(point_scratch);
  llvm::Value* lane = builder.CreateSExt(copy->getArg(point_lane), word);
  llvm::Value* cursor = builder.CreateAlloca(word);
  builder.CreateStore(builder.getInt64(0), cursor);

  for (const Instruction* original : loads_) {
    auto* load = llvm::cast<Instruction>(copies[original]);
    llvm::Type* type = load->getType();
    builder.SetInsertPoint(load->getNextNode());
    llvm::Value* offset = builder.CreateLoad(word, cursor);
    const std::uint64_t size = copy->getDataLayout().getTypeAllocSize(type);
    builder.CreateStore(builder.CreateNSWAdd(offset, builder.getInt64(lanes * size)), cursor);
    if (job == measures) continue;
    llvm::Value* place = builder.CreateInBoundsGEP(type, builder.CreateInBoundsPtrAdd(panel, offset), lane);
    if (job == packs) {
      vectorise::mark_as_padded(*builder.CreateAlignedStore(load, place, llvm::Align(1)));
    } else {
      llvm::LoadInst* again = builder.CreateAlignedLoad(type, place, llvm::Align(1));
      vectorise::mark_as_padded(*again);
      load->replaceAllUsesWith(again);
      load->eraseFromParent();
    }
  }
  for (llvm::BasicBlock& block : *copy) {
    if (job != measures || !llvm::isa<llvm::ReturnInst>(block.getTerminator())) continue;
    builder.SetInsertPoint(block.getTerminator());
    builder.CreateStore(builder.CreateLoad(word, cursor), panel);
  }
  return copy;
}

}  // namespace lambdajit::nest
