// The optimiser turns `c ? a[i] : b[i]` into one load of a pointer from one of two places, and to the
// analysis that is a pointer from the data. This gives each place its own load again:
//
//   p = load (c ? &a : &b)      becomes      if (c) p = load &a; else p = load &b
//
// No load runs that did not run before, so the other place need not be valid.
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <deque>

#include "runtime/compile/prepare/prepare.hpp"

namespace lambdajit {
namespace {

constexpr unsigned most_splits = 64;
constexpr unsigned deepest_fixed_value = 10;

// Made from the arguments and globals alone, and so the same in every step unless a step changes those.
bool is_fixed(const llvm::Value* value, unsigned depth = 0) {
  if (const auto* parameter = llvm::dyn_cast<llvm::Argument>(value)) return parameter->getArgNo() == 0;
  const auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
  if (instruction == nullptr) return true;
  return depth < deepest_fixed_value && !llvm::isa<llvm::PHINode, llvm::CallBase, llvm::AllocaInst>(value) &&
         llvm::all_of(
             instruction->operands(),
             [&](const llvm::Value* operand) { return is_fixed(operand, depth + 1); });
}

bool is_among_fixed_places(const llvm::Value* address, unsigned depth = 0) {
  if (depth == deepest_fixed_value) return false;
  const auto arm_is_fixed = [&](const llvm::Value* arm) { return is_among_fixed_places(arm, depth + 1); };
  if (const auto* choice = llvm::dyn_cast<llvm::SelectInst>(address)) {
    return arm_is_fixed(choice->getTrueValue()) && arm_is_fixed(choice->getFalseValue());
  }
  const auto* join = llvm::dyn_cast<llvm::PHINode>(address);
  return join != nullptr ? llvm::all_of(join->incoming_values(), arm_is_fixed) : is_fixed(address);
}

// What may be chosen, each with the block at whose end to load from it.
using Arms = llvm::SmallVector<std::pair<llvm::Value*, llvm::BasicBlock*>, 2>;

Arms arms_of(llvm::SelectInst& choice, llvm::LoadInst& load) {
  if (is_fixed(&choice) || !is_among_fixed_places(&choice)) return {};
  llvm::Instruction* if_true = nullptr;
  llvm::Instruction* if_false = nullptr;
  llvm::SplitBlockAndInsertIfThenElse(choice.getCondition(), load.getIterator(), &if_true, &if_false);
  return {{choice.getTrueValue(), if_true->getParent()}, {choice.getFalseValue(), if_false->getParent()}};
}

Arms arms_of(llvm::PHINode& choice, llvm::LoadInst& load) {
  llvm::BasicBlock* block = load.getParent();
  if (choice.getParent() != block || !is_among_fixed_places(&choice) ||
      llvm::any_of(llvm::make_range(block->begin(), load.getIterator()),
                   [](const llvm::Instruction& earlier) { return earlier.mayHaveSideEffects(); })) {
    return {};
  }
  for (llvm::BasicBlock* from : llvm::to_vector(choice.blocks())) {
    if (from->getTerminator()->getNumSuccessors() > 1 && choice.getBasicBlockIndex(from) >= 0) {
      llvm::SplitBlockPredecessors(block, {from}, "");
    }
  }
  Arms arms;
  for (llvm::BasicBlock* from : choice.blocks())
    arms.emplace_back(choice.getIncomingValueForBlock(from), from);
  return arms;
}

// An address as `base + choice + offset`. Without a base, the choice is one of pointers.
struct ChosenPlace {
  explicit ChosenPlace(llvm::LoadInst& load) {
    choice = load.getPointerOperand()->stripAndAccumulateConstantOffsets(load.getDataLayout(), offset,
                                                                         /*AllowNonInbounds=*/true);
    auto* sum = llvm::dyn_cast<llvm::GetElementPtrInst>(choice);
    if (sum == nullptr || !sum->getSourceElementType()->isIntegerTy(8) || !is_fixed(sum->getOperand(0)))
      return;
    base = sum->getOperand(0);
    choice = sum->getOperand(1);
  }

  llvm::Value* address(llvm::IRBuilder<>& builder, llvm::Value* chosen) const {
    if (base != nullptr) chosen = builder.CreatePtrAdd(base, chosen);
    return offset.isZero() ? chosen : builder.CreatePtrAdd(chosen, builder.getInt(offset));
  }

  llvm::Value* base = nullptr;
  llvm::Value* choice;
  llvm::APInt offset{64, 0};
};

Arms arms_of(const ChosenPlace& place, llvm::LoadInst& load) {
  if (auto* choice = llvm::dyn_cast<llvm::SelectInst>(place.choice)) return arms_of(*choice, load);
  auto* choice = llvm::dyn_cast<llvm::PHINode>(place.choice);
  const auto* base = llvm::dyn_cast_or_null<llvm::Instruction>(place.base);
  const bool base_comes_later = base != nullptr && base->getParent() == load.getParent();
  return choice != nullptr && !base_comes_later ? arms_of(*choice, load) : Arms();
}

void split_loads(llvm::Function& function) {
  std::deque<llvm::LoadInst*> loads;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
    if (load != nullptr && load->isSimple() && load->getType()->isPointerTy()) loads.push_back(load);
  }
  for (unsigned splits = 0; !loads.empty() && splits < most_splits;) {
    llvm::LoadInst* load = loads.front();
    loads.pop_front();
    const ChosenPlace place(*load);
    const Arms arms = arms_of(place, *load);
    if (arms.empty()) continue;

    auto* merged = llvm::PHINode::Create(load->getType(), arms.size(), "", load->getParent()->begin());
    for (const auto& [chosen, block] : arms) {
      llvm::IRBuilder<> builder(block->getTerminator());
      loads.push_front(
          builder.CreateAlignedLoad(load->getType(), place.address(builder, chosen), load->getAlign()));
      merged->addIncoming(loads.front(), block);
    }
    load->replaceAllUsesWith(merged);
    load->eraseFromParent();
    ++splits;
  }
}

}  // namespace

void split_choices(llvm::Module& kernel) {
  for (llvm::Function& function : kernel) {
    if (function.hasExternalLinkage()) split_loads(function);
  }
}

}  // namespace lambdajit
