// Derives `lambdajit.key` from a comparator: an unsigned number that orders the values as it does.
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

#include "runtime/compile/specialise/specialise.hpp"
#include "runtime/model/bitcode_format.hpp"

namespace lambdajit {
namespace {

// A floating-point key is its signed magnitude, counted from the middle, so that both zeros are one.
llvm::Value* ordered_bits(llvm::IRBuilder<>& builder, llvm::Value* key, bool is_signed, bool is_descending) {
  const unsigned width = builder.GetInsertBlock()->getDataLayout().getTypeSizeInBits(key->getType());
  llvm::Value* bits = builder.CreateBitOrPointerCast(key, builder.getIntNTy(width));
  llvm::Value* middle = builder.getInt(llvm::APInt::getSignMask(width));
  if (!key->getType()->isFloatingPointTy()) {
    if (is_signed) bits = builder.CreateXor(bits, middle);
    return is_descending ? builder.CreateNot(bits) : bits;
  }
  llvm::Value* magnitude = builder.CreateAnd(bits, builder.CreateNot(middle));
  llvm::Value* is_low = is_descending ? builder.CreateIsNotNeg(bits) : builder.CreateIsNeg(bits);
  return builder.CreateSelect(is_low, builder.CreateSub(middle, magnitude),
                              builder.CreateOr(middle, magnitude));
}

// These leave the builder at the function's end, and give whether the value has a NaN.
llvm::Value* derive_from_comparison(llvm::IRBuilder<>& builder, const KeyComparison& form) {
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
  builder.SetInsertPoint(function->front().getTerminator());
  llvm::Value* bits = ordered_bits(builder, key, form.comparison->isSigned(), form.is_descending);
  builder.CreateStore(builder.CreateZExt(bits, builder.getInt64Ty()), function->getArg(total_parameter));
  llvm::RecursivelyDeleteTriviallyDeadInstructionsPermissive(dead);
  return form.facts.is_floating ? builder.CreateFCmpUNO(key, key) : nullptr;
}

// With a NaN in any field, the key is all ones, which no number makes it.
llvm::Value* derive_from_fields(llvm::IRBuilder<>& builder, llvm::Module& kernel, const KeyComparison& form) {
  llvm::Function* function = add_element_function(kernel, format::key);
  builder.SetInsertPoint(function->front().getTerminator());
  llvm::Value* key = builder.getInt64(0);
  llvm::Value* has_nan = builder.getFalse();
  for (const KeyField& field : form.fields) {
    llvm::Value* value = builder.CreateAlignedLoad(
        field.type, builder.CreatePtrAdd(function->getArg(part_parameter), builder.getInt64(field.offset)),
        llvm::Align(1));
    llvm::Value* bits = ordered_bits(builder, value, field.is_signed, field.is_descending);
    key = builder.CreateOr(builder.CreateShl(key, field.type->getScalarSizeInBits() % 64),
                           builder.CreateZExt(bits, key->getType()));
    if (field.type->isFloatingPointTy())
      has_nan = builder.CreateOr(builder.CreateFCmpUNO(value, value), has_nan);
  }
  llvm::Value* all_ones = builder.getInt64(llvm::maxUIntN(8 * form.facts.bytes));
  builder.CreateStore(builder.CreateSelect(has_nan, all_ones, key), function->getArg(total_parameter));
  return has_nan;
}

}  // namespace

unsigned add_key_function(llvm::Module& kernel, const Analysis& analysis, const Mode& mode, OnNan on_nan) {
  const KeyComparison& form = analysis.key;
  if (!skeleton_of(mode.skeleton).has_comparator() || form.facts.value_size != mode.value_size) return 0;
  llvm::IRBuilder<> builder(kernel.getContext());
  llvm::Value* has_nan = form.comparison != nullptr ? derive_from_comparison(builder, form)
                                                    : derive_from_fields(builder, kernel, form);
  if (form.facts.is_floating && on_nan == OnNan::call_out) {
    builder.SetInsertPoint(llvm::SplitBlockAndInsertIfThen(has_nan, builder.GetInsertPoint(), false));
    builder.CreateCall(kernel.getOrInsertFunction("lambdajit.not_a_number", builder.getVoidTy()));
  }
  return form.facts.bytes;
}

std::int64_t reach_of_numbers(const KeyComparison& form) {
  if (!form.facts.is_floating) return 0;
  if (form.comparison == nullptr) return llvm::maxIntN(8 * form.facts.bytes) - 1;
  return llvm::APFloat::getInf(form.comparison->getOperand(0)->getType()->getFltSemantics())
      .bitcastToAPInt()
      .getSExtValue();
}

}  // namespace lambdajit
