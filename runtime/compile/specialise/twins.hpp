// Every pointer keeps its value, so comparing, subtracting or storing it means what it did. Beside it runs a
// twin, computed the same way from another place of its base, and only the accesses use that.
#pragma once

#include <llvm/IR/Instructions.h>
#include <llvm/IR/Operator.h>

namespace lambdajit {

// The twins of one function's pointers.
class Twins {
 public:
  using Roots = llvm::function_ref<llvm::Value*(llvm::Value*)>;

  // `root_of` gives the twin of an origin.
  llvm::Value* of(llvm::Value* pointer, llvm::Function& function, Roots root_of) {
    if (llvm::Value* known = twins_.lookup({pointer, &function})) return known;
    if (!llvm::isa<llvm::GEPOperator, llvm::SelectInst, llvm::PHINode, llvm::FreezeInst>(pointer)) {
      return twins_[{pointer, &function}] = root_of(pointer);
    }
    auto* original = llvm::dyn_cast<llvm::Instruction>(pointer);
    llvm::Instruction* twin =
        original != nullptr ? original->clone() : llvm::cast<llvm::ConstantExpr>(pointer)->getAsInstruction();
    twin->dropPoisonGeneratingAnnotations();  // A base may lie outside the part that was copied.
    twins_[{pointer, &function}] = twin;
    if (original != nullptr) twin->insertAfter(original);
    for (llvm::Use& operand : twin->operands()) {
      if (operand->getType()->isPointerTy()) operand.set(of(operand.get(), function, root_of));
    }
    if (original != nullptr) return twin;
    auto* root = llvm::dyn_cast<llvm::Instruction>(twin->getOperand(0));
    twin->insertBefore(root != nullptr ? std::next(root->getIterator()) : function.getEntryBlock().begin());
    return twin;
  }

 private:
  llvm::DenseMap<std::pair<llvm::Value*, llvm::Function*>, llvm::Value*> twins_;
};

}  // namespace lambdajit
