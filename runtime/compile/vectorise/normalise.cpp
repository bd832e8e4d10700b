#include "runtime/compile/vectorise/normalise.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/LCSSA.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>
#include <llvm/Transforms/Utils/LowerSwitch.h>

#include "runtime/compile/pass_runner.hpp"

namespace lambdajit::vectorise {
namespace {

// What they say of one lane need not hold for a vector with dead lanes.
void drop_hints(llvm::Function& program) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(program))) {
    const auto* intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    if (intrinsic != nullptr && (llvm::isa<llvm::AssumeInst>(intrinsic) ||
                                 intrinsic->getIntrinsicID() == llvm::Intrinsic::prefetch)) {
      instruction.eraseFromParent();
    }
  }
}

bool is_dead_end(const llvm::BasicBlock* block) {
  return llvm::isa<llvm::UnreachableInst>(block->getTerminator());
}

// A failed `assert` is a way out of every loop around it, and so would make them all divergent. Since it
// never returns, it can as well be said to go on where the other lanes do:
//
//   if (bad) goto fail; ... fail: abort();     becomes     if (bad) { abort(); } ...
void rejoin(llvm::BranchInst& branch, unsigned dead_side) {
  llvm::BasicBlock* from = branch.getParent();
  llvm::BasicBlock* onward = branch.getSuccessor(1 - dead_side);
  llvm::ValueToValueMapTy copies;
  llvm::BasicBlock* own =
      llvm::CloneBasicBlock(branch.getSuccessor(dead_side), copies, "", from->getParent());
  for (llvm::PHINode& phi : branch.getSuccessor(dead_side)->phis()) {
    llvm::cast<llvm::Instruction>(copies[&phi])->eraseFromParent();
    copies[&phi] = phi.getIncomingValueForBlock(from);
  }
  llvm::remapInstructionsInBlocks({own}, copies);
  llvm::ReplaceInstWithInst(own->getTerminator(), llvm::BranchInst::Create(onward));
  for (llvm::PHINode& phi : onward->phis()) phi.addIncoming(phi.getIncomingValueForBlock(from), own);
  branch.getSuccessor(dead_side)->removePredecessor(from);
  branch.setSuccessor(dead_side, own);
}

void rejoin_dead_ends(llvm::Function& program) {
  for (llvm::BasicBlock& block : program) {
    auto* branch = llvm::dyn_cast<llvm::BranchInst>(block.getTerminator());
    if (branch == nullptr || branch->isUnconditional()) continue;
    const bool first_is_dead = is_dead_end(branch->getSuccessor(0));
    if (first_is_dead != is_dead_end(branch->getSuccessor(1))) rejoin(*branch, first_is_dead ? 0 : 1);
  }
  llvm::EliminateUnreachableBlocks(program);
}

}  // namespace

llvm::Error normalise_control(llvm::Function& program) {
  const auto run = [&](auto... pass) {
    llvm::FunctionPassManager passes;
    (passes.addPass(std::move(pass)), ...);
    PassRunner(nullptr).run(passes, program);
  };
  drop_hints(program);
  run(llvm::LowerSwitchPass());
  for (llvm::BasicBlock& block : program) {
    if (!llvm::isa<llvm::BranchInst, llvm::ReturnInst, llvm::UnreachableInst>(block.getTerminator()))
      return llvm::createStringError("it has a computed `goto`");
    llvm::ConstantFoldTerminator(&block);  // Also a branch whose two ways are the same.
  }
  rejoin_dead_ends(program);
  run(llvm::LoopSimplifyPass(), llvm::LCSSAPass());

  const llvm::DominatorTree dominators(program);
  llvm::ReversePostOrderTraversal<const llvm::Function*> order(&program);
  if (llvm::containsIrreducibleCFG<const llvm::BasicBlock*>(order, llvm::LoopInfo(dominators)))
    return llvm::createStringError("it jumps into the middle of a loop");
  return llvm::Error::success();
}

}  // namespace lambdajit::vectorise
