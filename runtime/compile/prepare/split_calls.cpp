// A virtual call on one of several objects that the lambda itself made:
//
//   (c ? &a : &b)->f()      becomes      if (c) a.f(); else b.f();
//
// The optimiser then finds each object's table, and the calls become direct.
#include <llvm/Analysis/DomTreeUpdater.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

#include "runtime/compile/prepare/prepare.hpp"

namespace lambdajit {
namespace {

constexpr unsigned most_choices = 8;
constexpr long most_copied_instructions = 100;

// The select or phi that the target is loaded through, if it chooses among locals and constants.
llvm::Instruction* choice_behind(llvm::CallInst& call) {
  llvm::Value* value = call.getCalledOperand();
  while (auto* load = llvm::dyn_cast<llvm::LoadInst>(value))
    value = load->getPointerOperand()->stripInBoundsConstantOffsets();
  if (!llvm::isa<llvm::SelectInst, llvm::PHINode>(value)) return nullptr;
  llvm::SmallVector<const llvm::Value*> objects;
  llvm::getUnderlyingObjects(value, objects);
  const bool are_known = objects.size() > 1 && objects.size() <= most_choices &&
                         llvm::all_of(objects, llvm::IsaPred<llvm::AllocaInst, llvm::GlobalValue>);
  auto* choice = llvm::cast<llvm::Instruction>(value);
  return are_known && choice->getParent() == call.getParent() &&
                 std::distance(choice->getIterator(), call.getIterator()) <= most_copied_instructions
             ? choice
             : nullptr;
}

void make_phi(llvm::SelectInst& choice) {
  llvm::Instruction* if_true = nullptr;
  llvm::Instruction* if_false = nullptr;
  llvm::SplitBlockAndInsertIfThenElse(choice.getCondition(), choice.getIterator(), &if_true, &if_false);
  auto* phi = llvm::PHINode::Create(choice.getType(), 2, "", choice.getIterator());
  phi->addIncoming(choice.getTrueValue(), if_true->getParent());
  phi->addIncoming(choice.getFalseValue(), if_false->getParent());
  choice.replaceAllUsesWith(phi);
  choice.eraseFromParent();
}

// Copies the call, and all before it in its block, onto each edge into the block.
bool copy_into_predecessors(llvm::CallInst& call) {
  llvm::BasicBlock* block = call.getParent();
  const llvm::SmallVector<llvm::BasicBlock*> predecessors(llvm::predecessors(block));
  const auto copied = llvm::to_vector(
      llvm::make_pointer_range(llvm::make_range(block->getFirstNonPHIIt(), std::next(call.getIterator()))));
  if (block->isEHPad() || llvm::any_of(copied, llvm::IsaPred<llvm::AllocaInst>) ||
      llvm::any_of(predecessors, [&](llvm::BasicBlock* from) {
        return from == block || llvm::count(predecessors, from) > 1;
      })) {
    return false;
  }
  llvm::DomTreeUpdater none(llvm::DomTreeUpdater::UpdateStrategy::Eager);
  std::vector<llvm::SmallVector<std::pair<llvm::Value*, llvm::BasicBlock*>>> copies(copied.size());
  for (llvm::BasicBlock* from : predecessors) {
    llvm::ValueToValueMapTy map;
    llvm::BasicBlock* edge =
        llvm::DuplicateInstructionsInSplitBetween(block, from, call.getNextNode(), map, none);
    for (auto [original, own] : llvm::zip(copied, copies)) own.emplace_back(map[original], edge);
  }
  for (auto [original, own] : llvm::reverse(llvm::zip(copied, copies))) {
    if (!original->use_empty()) {
      auto* phi = llvm::PHINode::Create(original->getType(), own.size(), "", block->begin());
      for (const auto& [copy, edge] : own) phi->addIncoming(copy, edge);
      original->replaceAllUsesWith(phi);
    }
    original->eraseFromParent();
  }
  return true;
}

}  // namespace

bool split_calls(llvm::Module& kernel) {
  llvm::SmallVector<llvm::WeakVH> calls;
  for (llvm::Function& function : kernel) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
      if (call != nullptr && call->isIndirectCall() && function.hasExternalLinkage())
        calls.emplace_back(call);
    }
  }
  bool has_split = false;
  for (llvm::Value* remaining : calls) {
    auto* call = llvm::dyn_cast_or_null<llvm::CallInst>(remaining);
    llvm::Instruction* choice = call != nullptr ? choice_behind(*call) : nullptr;
    if (auto* select = llvm::dyn_cast_or_null<llvm::SelectInst>(choice)) make_phi(*select);
    has_split = (choice != nullptr && copy_into_predecessors(*call)) || has_split;
  }
  return has_split;
}

}  // namespace lambdajit
