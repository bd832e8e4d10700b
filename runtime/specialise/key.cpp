// Derives `lambdajit.key` from a comparator: an unsigned number that orders the values as it does.
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

#include "runtime/bitcode_format.hpp"
#include "runtime/specialise/specialise.hpp"

namespace lambdajit {
namespace {

// A floating-point key is its signed magnitude, counted from the middle, so that both zeros are one.
llvm::Value* ordered_bits(llvm::IRBuilder<>& builder, llvm::Value* key, const KeyComparison& form) {
  const unsigned width = builder.GetInsertBlock()->getDataLayout().getTypeSizeInBits(key->getType());
  llvm::Value* bits = builder.CreateBitOrPointerCast(key, builder.getIntNTy(width));
  llvm::Value* middle = builder.getInt(llvm::APInt::getSignMask(width));
  if (!form.facts.is_floating) {
    if (form.comparison->isSigned()) bits = builder.CreateXor(bits, middle);
    return form.is_descending ? builder.CreateNot(bits) : bits;
  }
  llvm::Value* magnitude = builder.CreateAnd(bits, builder.CreateNot(middle));
  llvm::Value* is_low = form.is_descending ? builder.CreateIsNotNeg(bits) : builder.CreateIsNeg(bits);
  return builder.CreateSelect(is_low, builder.CreateSub(middle, magnitude),
                              builder.CreateOr(middle, magnitude));
}

}  // namespace

unsigned add_key_function(llvm::Module& kernel, const Analysis& analysis, const Mode& mode, OnNan on_nan) {
  const KeyComparison& form = analysis.key;
  if (form.comparison == nullptr || mode.skeleton < lambdajit_extremes ||
      form.facts.value_size != mode.value_size) {
    return 0;
  }
  llvm::ValueToValueMapTy copies;
  llvm::Function* function = llvm::CloneFunction(form.comparison->getFunction(), copies);
  function->setName(format::key);
  llvm::Value* key = llvm::cast<llvm::CmpInst>(copies[form.comparison])->getOperand(form.first);

  // The second value of the pair is missing, so nothing may read it or assume anything of it.
  llvm::SmallVector<llvm::WeakTrackingVH> dead;
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(function->front())) {
    if (!llvm::isa<llvm::StoreInst, llvm::AssumeInst>(instruction)) continue;
    if (llvm::isa<llvm::Instruction>(instruction.getOperand(0))) dead.emplace_back(instruction.getOperand(0));
    instruction.eraseFromParent();
  }
  llvm::IRBuilder<> builder(function->front().getTerminator());
  builder.CreateStore(builder.CreateZExt(ordered_bits(builder, key, form), builder.getInt64Ty()),
                      function->getArg(total_parameter));
  llvm::RecursivelyDeleteTriviallyDeadInstructionsPermissive(dead);

  if (form.facts.is_floating && on_nan == OnNan::call_out) {
    builder.SetInsertPoint(
        llvm::SplitBlockAndInsertIfThen(builder.CreateFCmpUNO(key, key), builder.GetInsertPoint(), false));
    builder.CreateCall(kernel.getOrInsertFunction("lambdajit.not_a_number", builder.getVoidTy()));
  }
  return form.facts.bytes;
}

}  // namespace lambdajit
