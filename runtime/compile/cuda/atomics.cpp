// LLVM's NVPTX back end drops the order of a read-modify-write. So each atomic becomes a relaxed one between
// fences, which is the PTX memory model's own mapping of the C++ orders.
#include <llvm/IR/InstIterator.h>

#include "runtime/compile/cuda/lower.hpp"

namespace lambdajit::cuda {
namespace {

using llvm::AtomicOrdering;

// Gives the order that it had.
AtomicOrdering relax(llvm::Instruction& atomic) {
  const auto exchange = [](auto* access) {
    const AtomicOrdering order = access->getOrdering();
    access->setOrdering(AtomicOrdering::Monotonic);
    return order;
  };
  if (auto* load = llvm::dyn_cast<llvm::LoadInst>(&atomic)) return exchange(load);
  if (auto* store = llvm::dyn_cast<llvm::StoreInst>(&atomic)) return exchange(store);
  if (auto* update = llvm::dyn_cast<llvm::AtomicRMWInst>(&atomic)) return exchange(update);
  auto& swap = llvm::cast<llvm::AtomicCmpXchgInst>(atomic);
  const AtomicOrdering order = swap.getMergedOrdering();
  swap.setSuccessOrdering(AtomicOrdering::Monotonic);
  swap.setFailureOrdering(AtomicOrdering::Monotonic);
  return order;
}

}  // namespace

void lower_atomics(llvm::Module& kernel) {
  const llvm::SyncScope::ID device = kernel.getContext().getOrInsertSyncScopeID("device");
  for (llvm::Function* function : element_functions(kernel)) {
    for (llvm::Instruction& atomic : llvm::make_early_inc_range(llvm::instructions(*function))) {
      if (!atomic.isAtomic()) continue;
      llvm::setAtomicSyncScopeID(&atomic, device);
      if (llvm::isa<llvm::FenceInst>(atomic)) continue;
      const AtomicOrdering order = relax(atomic);
      llvm::IRBuilder<> builder(&atomic);
      if (llvm::isReleaseOrStronger(order)) {
        builder.CreateFence(
            order == AtomicOrdering::SequentiallyConsistent ? order : AtomicOrdering::AcquireRelease, device);
      }
      if (llvm::isAcquireOrStronger(order) && !llvm::isa<llvm::StoreInst>(atomic)) {
        builder.SetInsertPoint(atomic.getNextNode());
        builder.CreateFence(AtomicOrdering::AcquireRelease, device);
      }
    }
  }
}

}  // namespace lambdajit::cuda
