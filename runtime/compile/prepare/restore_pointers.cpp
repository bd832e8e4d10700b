#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/Local.h>

#include "runtime/compile/prepare/prepare.hpp"

namespace lambdajit {
namespace {

llvm::LoadInst* as_load_of_argument(llvm::Value* value) {
  auto* load = llvm::dyn_cast<llvm::LoadInst>(value);
  return load != nullptr && load->isSimple() && load->getType()->isIntegerTy(64) &&
                 load->getPointerOperand()->stripInBoundsConstantOffsets() == load->getFunction()->getArg(0)
             ? load
             : nullptr;
}

}  // namespace

void restore_pointers(llvm::Module& kernel) {
  using namespace llvm::PatternMatch;
  for (llvm::Function& function : kernel) {
    if (!function.getName().starts_with("lambdajit.")) continue;
    llvm::SmallVector<llvm::WeakTrackingVH> replaced;
    for (llvm::Instruction& cast : llvm::instructions(function)) {
      llvm::Value *start = nullptr, *offset = nullptr;
      if (!match(&cast, m_IntToPtr(m_Add(m_Value(start), m_Value(offset))))) continue;
      if (as_load_of_argument(offset) != nullptr) std::swap(start, offset);
      llvm::LoadInst* load = as_load_of_argument(start);
      if (load == nullptr || as_load_of_argument(offset) != nullptr) continue;
      llvm::Value* pointer = llvm::IRBuilder<>(load).CreateAlignedLoad(
          cast.getType(), load->getPointerOperand(), load->getAlign());
      cast.replaceAllUsesWith(llvm::IRBuilder<>(&cast).CreatePtrAdd(pointer, offset));
      replaced.emplace_back(&cast);
    }
    llvm::RecursivelyDeleteTriviallyDeadInstructionsPermissive(replaced);
  }
}

}  // namespace lambdajit
