// `*std::max_element(...)` and its kin: the loop keeps the best value and where it lies, and then the value
// is read again from there. Without that read the place is dead, and the loop is a plain maximum.
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "runtime/compile/prepare/prepare.hpp"

namespace lambdajit {
namespace {

using llvm::BasicBlock;
using llvm::dyn_cast;
using llvm::Instruction;
using llvm::Value;

bool writes(BasicBlock::iterator from, BasicBlock::iterator to) {
  return std::any_of(from, to, [](const Instruction& instruction) { return instruction.mayWriteToMemory(); });
}

// Whether `value` is what lies at `place` when `block` ends.
bool was_read(Value* value, const Value* place, BasicBlock* block) {
  auto* load = dyn_cast<llvm::LoadInst>(value);
  return load != nullptr && load->isSimple() && load->getPointerOperand() == place &&
         load->getParent() == block && !writes(load->getIterator(), block->end());
}

// The value that a loop of one block keeps beside `place`, or null.
Value* kept_beside(Value* place, BasicBlock* loop, const llvm::Type* type) {
  auto* choice = dyn_cast<llvm::SelectInst>(place);
  if (choice == nullptr || choice->getParent() != loop || writes(loop->begin(), loop->end())) return nullptr;
  for (Instruction& twin : *loop) {
    if (!llvm::isa<llvm::SelectInst>(twin) || twin.getType() != type ||
        twin.getOperand(0) != choice->getCondition())
      continue;
    for (const unsigned kept : {1U, 2U}) {
      auto* old_place = dyn_cast<llvm::PHINode>(choice->getOperand(kept));
      auto* old_value = dyn_cast<llvm::PHINode>(twin.getOperand(kept));
      if (old_place == nullptr || old_value == nullptr || old_place->getParent() != loop ||
          old_value->getParent() != loop)
        continue;
      const auto goes_together = [&](BasicBlock* from) {
        Value *value = old_value->getIncomingValueForBlock(from),
              *there = old_place->getIncomingValueForBlock(from);
        return from == loop ? value == &twin && there == choice : was_read(value, there, from);
      };
      if (was_read(twin.getOperand(3 - kept), choice->getOperand(3 - kept), loop) &&
          llvm::all_of(llvm::predecessors(loop), goes_together))
        return &twin;
    }
  }
  return nullptr;
}

void forward(llvm::LoadInst& load) {
  auto* place = dyn_cast<llvm::PHINode>(load.getPointerOperand());
  BasicBlock* block = load.getParent();
  if (place == nullptr || place->getParent() != block || place->getNumIncomingValues() != 2 ||
      !load.isSimple() || !std::all_of(block->begin(), load.getIterator(), [](const Instruction& before) {
        return !before.mayHaveSideEffects();
      }))
    return;
  for (const unsigned k : {0U, 1U}) {
    BasicBlock *loop = place->getIncomingBlock(k), *other = place->getIncomingBlock(1 - k);
    Value* best = kept_beside(place->getIncomingValue(k), loop, load.getType());
    if (best == nullptr || loop == other || !llvm::isa<llvm::BranchInst>(other->getTerminator())) continue;
    // A range that is too short for the loop still reads.
    BasicBlock* edge = llvm::SplitBlockPredecessors(block, other, "");
    Instruction* read = llvm::IRBuilder<>(edge->getTerminator()).Insert(load.clone());
    read->setOperand(0, place->getIncomingValueForBlock(edge));
    llvm::PHINode* value = llvm::PHINode::Create(load.getType(), 2, "", block->begin());
    value->addIncoming(best, loop);
    value->addIncoming(read, edge);
    load.replaceAllUsesWith(value);
    load.eraseFromParent();
    return;
  }
}

}  // namespace

void forward_best_values(llvm::Module& kernel) {
  for (llvm::Function& function : kernel) {
    llvm::SmallVector<llvm::LoadInst*> loads;
    for (Instruction& instruction : llvm::instructions(function)) {
      auto* load = dyn_cast<llvm::LoadInst>(&instruction);
      if (load != nullptr && llvm::isa<llvm::PHINode>(load->getPointerOperand())) loads.push_back(load);
    }
    for (llvm::LoadInst* load : loads) forward(*load);
  }
}

}  // namespace lambdajit
