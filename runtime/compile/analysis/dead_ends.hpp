// The blocks from which a step cannot return: it throws, or ends the program.
#pragma once

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "runtime/compile/analysis/effects.hpp"

namespace lambdajit {

class DeadEnds {
 public:
  explicit DeadEnds(llvm::Function& function) : dominators_(function) {
    for (llvm::BasicBlock& block : function) {
      if (llvm::isa<llvm::ReturnInst>(block.getTerminator()))
        returning_.insert_range(llvm::inverse_depth_first(&block));
    }
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
      if (call != nullptr && contains(call->getParent()) && !llvm::isa<llvm::IntrinsicInst>(call) &&
          is_effect(*call) && !is_contained_effect(*call))
        calls_out_.push_back(call);
    }
  }

  bool contains(const llvm::BasicBlock* block) const { return !returning_.contains(block); }
  // Whether it comes after a call with unknown effects that is in a dead end already.
  bool follows_call_out(const llvm::Instruction& instruction) const {
    return llvm::any_of(
        calls_out_, [&](const llvm::CallBase* call) { return dominators_.dominates(call, &instruction); });
  }

 private:
  llvm::DominatorTree dominators_;
  llvm::SmallPtrSet<const llvm::BasicBlock*, 32> returning_;
  llvm::SmallVector<const llvm::CallBase*> calls_out_;
};

}  // namespace lambdajit
