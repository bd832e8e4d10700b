#include "runtime/compile/cpu/side_by_side.hpp"

#include <llvm/Analysis/CFG.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "runtime/compile/analysis/effects.hpp"
#include "runtime/compile/analysis/own_memory.hpp"
#include "runtime/model/bitcode_format.hpp"

namespace lambdajit::cpu {
namespace {

using llvm::isa;

bool meets_others(const llvm::Instruction& instruction) {
  if (isa<llvm::UnreachableInst>(instruction.getParent()->getTerminator())) return false;
  if (instruction.isAtomic() || instruction.isVolatile()) return true;
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  return call != nullptr && !isa<llvm::IntrinsicInst>(call) && effect_of(*call) &&
         !(is_self_contained(*call) && call->use_empty() && !call->getType()->isVoidTy());
}

// Lanes make one call for all their elements before they make the next.
bool would_reorder_errno(const llvm::Function& step) {
  int calls = 0;
  for (const llvm::Instruction& instruction : llvm::instructions(step)) {
    const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    if (call == nullptr || !call->hasFnAttr(format::orders_errno)) continue;
    if (++calls > 1 || llvm::isPotentiallyReachable(call->getNextNode(), call)) return true;
  }
  return false;
}

bool parses(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  return call != nullptr && only_reads(*call).value_or(Reader{}).parses;
}

// It waits for nothing.
bool is_blind_update(const llvm::Instruction* instruction) {
  return isa<llvm::AtomicRMWInst>(instruction) && instruction->use_empty();
}

// Then a call that put something of its own thread there would race with the others.
bool is_the_same_for_all(const llvm::Value* address) {
  address = address->stripInBoundsConstantOffsets();
  const auto* load = llvm::dyn_cast<llvm::LoadInst>(address);
  return load != nullptr ? is_the_same_for_all(load->getPointerOperand())
                         : isa<llvm::Argument, llvm::GlobalValue>(address);
}

// Made once, a call can leave no lock held. It must also give the step no integer or pointer, which could be
// the thread's number or its scratch memory.
bool stands_alone(const llvm::Instruction& call) {
  if (!isa<llvm::CallInst>(call) || !(call.getType()->isVoidTy() || call.getType()->isFPOrFPVectorTy()))
    return false;
  if (llvm::isPotentiallyReachable(call.getNextNode(), &call)) return false;
  return llvm::none_of(llvm::instructions(*call.getFunction()), [&](const llvm::Instruction& later) {
    if (!later.mayReadFromMemory() || &later == &call || later.getType()->isFPOrFPVectorTy()) return false;
    const llvm::Value* address = llvm::getLoadStorePointerOperand(&later);
    return (address == nullptr || !is_the_same_for_all(address)) &&
           llvm::isPotentiallyReachable(&call, &later);
  });
}

}  // namespace

const char* why_not_side_by_side(const llvm::Function& step, const Mode& mode) {
  if (!mode.independent && !mode.vouched) return "its elements must run in order";
  if (mode.skeleton == lambdajit_reduce && !mode.regroup) return "exact maths fixes the grouping of its sum";
  if (first_thread_local(*step.getParent()) != nullptr) return "its elements share their thread's variables";
  if (step.hasFnAttribute(format::has_owning_values)) return "its total cannot be copied as bytes";
  if (llvm::any_of(llvm::instructions(step), parses)) return "it parses text";
  if (would_reorder_errno(step))
    return "its maths must set `errno` in order, unless built with -fno-math-errno";
  if (mode.independent) return nullptr;
  const auto meetings = llvm::to_vector(
      llvm::make_pointer_range(llvm::make_filter_range(llvm::instructions(step), meets_others)));
  if (llvm::all_of(meetings, is_blind_update) || (meetings.size() == 1 && stands_alone(*meetings[0])))
    return nullptr;
  return "an atomic or an outside call may make one element wait for another, or share its thread's memory";
}

}  // namespace lambdajit::cpu
