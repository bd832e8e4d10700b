#include <llvm/Analysis/CFG.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "runtime/compile/analysis/effects.hpp"
#include "runtime/compile/analysis/tidy.hpp"
#include "runtime/compile/cuda/lower.hpp"

namespace lambdajit::cuda {
namespace {

// The driver sets this much aside for every thread that the device can hold, and keeps it. On a large device
// the first is half a gigabyte.
constexpr std::uint64_t most_private_bytes_unasked = 2 << 10;
constexpr std::uint64_t most_private_bytes = 32 << 10;

bool is_too_wide(const llvm::Type* type) {
  return type->getScalarType()->isX86_FP80Ty() || type->getScalarType()->isFP128Ty();
}

llvm::Error check(const llvm::Instruction& instruction) {
  if (is_too_wide(instruction.getType()) || llvm::any_of(instruction.operands(), [](const llvm::Use& use) {
        return is_too_wide(use->getType());
      })) {
    return llvm::createStringError("it computes in `long double`, which the GPU lacks");
  }
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  const llvm::Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
  if (callee != nullptr && callee->isTargetIntrinsic()) {
    return llvm::createStringError("it uses the processor's own instruction `" + callee->getName() + "`");
  }
  if (callee != nullptr && !callee->isDeclaration()) {
    return llvm::createStringError("it calls the recursive `" + readable_name(callee->getName()) +
                                   "`, which could overflow a GPU thread's small stack");
  }
  return llvm::Error::success();
}

}  // namespace

void fix_scratch(llvm::Module& kernel) {
  const auto is_scratch = [](const llvm::Instruction& instruction) {
    return llvm::isa<llvm::AllocaInst>(instruction) &&
           !llvm::cast<llvm::AllocaInst>(instruction).isStaticAlloca();
  };
  for (llvm::Function* function : element_functions(kernel)) {
    if (llvm::none_of(llvm::instructions(*function), is_scratch)) continue;
    straighten(*function);
    for (llvm::Instruction& local : llvm::make_early_inc_range(llvm::instructions(*function))) {
      if (is_scratch(local) && llvm::isa<llvm::ConstantInt>(local.getOperand(0)) &&
          !llvm::isPotentiallyReachable(local.getNextNode(), &local))
        local.moveBefore(function->getEntryBlock().begin());
    }
  }
}

llvm::Error check_supported(llvm::Module& kernel, bool may_reserve) {
  for (llvm::Function* function : element_functions(kernel)) {
    std::uint64_t private_bytes = 0;
    for (const llvm::Instruction& instruction : llvm::instructions(*function)) {
      if (llvm::Error error = check(instruction)) return error;
      if (const auto* local = llvm::dyn_cast<llvm::AllocaInst>(&instruction)) {
        const auto size = local->getAllocationSize(kernel.getDataLayout());
        private_bytes += size && local->isStaticAlloca() ? size->getFixedValue() : most_private_bytes + 1;
      }
    }
    if (private_bytes > most_private_bytes) {
      return llvm::createStringError("its local arrays may take more than the 32 KiB that a GPU thread gets");
    }
    if (private_bytes > most_private_bytes_unasked && !may_reserve) {
      return llvm::createStringError(
          "its local arrays would keep gigabytes of the GPU reserved; force `cuda` to allow that");
    }
  }
  return llvm::Error::success();
}

}  // namespace lambdajit::cuda
