#include <llvm/IR/InstIterator.h>

#include "runtime/compile/specialise/specialise.hpp"
#include "runtime/model/bitcode_format.hpp"

namespace lambdajit {
namespace {

void lower_multiply_add(llvm::CallInst& call, bool fuse) {
  llvm::IRBuilder<> builder(&call);
  builder.setFastMathFlags(call.getFastMathFlags());
  llvm::Value* a = call.getArgOperand(0);
  llvm::Value* b = call.getArgOperand(1);
  llvm::Value* c = call.getArgOperand(2);
  call.replaceAllUsesWith(fuse
                              ? builder.CreateIntrinsic(llvm::Intrinsic::fmuladd, {call.getType()}, {a, b, c})
                              : builder.CreateFAdd(builder.CreateFMul(a, b), c));
  call.eraseFromParent();
}

// The caller allows any grouping of the reduction's operator. Where that operator is, for some field, one
// addition or multiplication, that instruction alone may be reassociated.
void free_grouping(llvm::Function& step) {
  for (llvm::Instruction& instruction : llvm::instructions(step)) {
    auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction);
    if (store == nullptr) continue;
    llvm::Value* field = store->getPointerOperand();
    auto* update = llvm::dyn_cast<llvm::BinaryOperator>(store->getValueOperand());
    if (update == nullptr || !update->hasOneUse()) continue;
    if (field->stripInBoundsConstantOffsets() != step.getArg(total_parameter)) continue;
    if (update->getOpcode() != llvm::Instruction::FAdd && update->getOpcode() != llvm::Instruction::FMul)
      continue;
    if (llvm::any_of(update->operands(), [&](const llvm::Value* operand) {
          return llvm::getLoadStorePointerOperand(operand) == field && operand->hasOneUse();
        })) {
      update->setHasAllowReassoc(true);
    }
  }
}

}  // namespace

void lower_maths(llvm::Module& kernel, const Mode& mode) {
  for (llvm::Function& marker : llvm::make_early_inc_range(kernel)) {
    if (!marker.getName().starts_with(format::multiply_add)) continue;
    for (llvm::User* call : llvm::make_early_inc_range(marker.users())) {
      lower_multiply_add(*llvm::cast<llvm::CallInst>(call), mode.fuse);
    }
    marker.eraseFromParent();
  }
  if (mode.regroup && mode.skeleton == lambdajit_reduce) free_grouping(*kernel.getFunction(format::step));
}

}  // namespace lambdajit
