// Derives `lambdajit.key` from a comparator: an unsigned number that orders the values as it does.
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

#include "runtime/compile/analysis/text_order.hpp"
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

// Each word of a key has as many whole fields as fit.
llvm::SmallVector<llvm::ArrayRef<KeyField>> words_of(llvm::ArrayRef<KeyField> fields) {
  llvm::SmallVector<llvm::ArrayRef<KeyField>> words;
  for (; !fields.empty(); fields = fields.drop_front(words.back().size())) {
    unsigned bits = 0;
    words.push_back(fields.take_while(
        [&](const KeyField& field) { return (bits += field.type->getScalarSizeInBits()) <= 64; }));
  }
  return words;
}

// With a NaN in any field, a key of one word is all ones, which no number makes it. A longer key has one more
// word to say so.
llvm::Value* derive_from_fields(llvm::IRBuilder<>& builder, llvm::Module& kernel, const KeyComparison& form) {
  llvm::Function* function = add_element_function(kernel, format::key);
  builder.SetInsertPoint(function->front().getTerminator());
  llvm::SmallVector<llvm::Value*> words;
  llvm::Value* has_nan = builder.getFalse();
  for (const llvm::ArrayRef<KeyField> fields : words_of(form.fields)) {
    llvm::Value*& key = words.emplace_back(builder.getInt64(0));
    for (const KeyField& field : fields) {
      llvm::Value* value = builder.CreateAlignedLoad(
          field.type, builder.CreatePtrAdd(function->getArg(part_parameter), builder.getInt64(field.offset)),
          llvm::Align(1));
      llvm::Value* bits = ordered_bits(builder, value, field.is_signed, field.is_descending);
      key = builder.CreateOr(builder.CreateShl(key, field.type->getScalarSizeInBits() % 64),
                             builder.CreateZExt(bits, key->getType()));
      if (field.type->isFloatingPointTy())
        has_nan = builder.CreateOr(builder.CreateFCmpUNO(value, value), has_nan);
    }
  }
  llvm::Value* chosen = builder.CreateZExt(has_nan, builder.getInt64Ty());
  if (words.size() == 1) {
    chosen = builder.CreateSelect(has_nan, builder.getInt64(llvm::maxUIntN(8 * form.facts.bytes)), words[0]);
  } else {
    for (const auto [k, word] : llvm::enumerate(words))
      chosen = builder.CreateSelect(
          builder.CreateICmpEQ(function->getArg(step_parameter), builder.getInt64(k)), word, chosen);
  }
  builder.CreateStore(chosen, function->getArg(total_parameter));
  return has_nan;
}

llvm::Value* recompute(llvm::IRBuilder<>& builder, llvm::Value* value) {
  if (const auto* parameter = llvm::dyn_cast<llvm::Argument>(value))
    return builder.GetInsertBlock()->getParent()->getArg(parameter->getArgNo());
  const auto* original = llvm::dyn_cast<llvm::Instruction>(value);
  if (original == nullptr) return value;
  llvm::Instruction* copy = original->clone();
  copy->dropUBImplyingAttrsAndMetadata();
  for (llvm::Use& operand : copy->operands()) operand.set(recompute(builder, operand));
  return builder.Insert(copy);
}

}  // namespace

unsigned add_key_function(llvm::Module& kernel, const Analysis& analysis, const Mode& mode, OnNan on_nan) {
  const KeyComparison& form = analysis.key;
  if (!skeleton_of(mode.skeleton).has_comparator() || form.facts.value_size != mode.value_size) return 0;
  if (!form.facts.fits_word() && (on_nan != OnNan::carry_on || mode.skeleton != lambdajit_sort)) return 0;
  llvm::IRBuilder<> builder(kernel.getContext());
  llvm::Value* has_nan = form.comparison != nullptr ? derive_from_comparison(builder, form)
                                                    : derive_from_fields(builder, kernel, form);
  if (form.facts.is_floating && on_nan == OnNan::call_out) {
    builder.SetInsertPoint(llvm::SplitBlockAndInsertIfThen(has_nan, builder.GetInsertPoint(), false));
    builder.CreateCall(kernel.getOrInsertFunction("lambdajit.not_a_number", builder.getVoidTy()));
  }
  return std::min<unsigned>(form.facts.bytes, 8);
}

llvm::Error check_key_fits(const Analysis& analysis, const Mode& mode) {
  const KeyFacts& key = analysis.key.facts;
  return mode.skeleton == lambdajit_sort && !mode.may_tag && key.is_floating && !key.fits_word()
             ? llvm::createStringError("its key has over 64 bits, so a NaN in it would go unseen")
             : llvm::Error::success();
}

unsigned words_in_key(const KeyComparison& form) {
  return std::max<unsigned>(words_of(form.fields).size(), 1);
}

bool add_text_function(llvm::Module& kernel, const Analysis& analysis, const Mode& mode) {
  if (analysis.key.text == nullptr) return false;
  const auto [data, length] = text_of_first(*analysis.key.text, mode.value_size);
  if (data == nullptr) return false;
  llvm::Function* function = add_element_function(kernel, format::key);
  llvm::IRBuilder<> builder(function->front().getTerminator());
  llvm::Value* out = function->getArg(total_parameter);
  builder.CreateStore(recompute(builder, data), out);
  builder.CreateStore(recompute(builder, length), builder.CreateConstGEP1_32(builder.getInt64Ty(), out, 1));
  return true;
}

std::int64_t reach_of_numbers(const KeyComparison& form) {
  if (!form.facts.is_floating || !form.facts.fits_word()) return 0;
  if (form.comparison == nullptr) return llvm::maxIntN(8 * form.facts.bytes) - 1;
  return llvm::APFloat::getInf(form.comparison->getOperand(0)->getType()->getFltSemantics())
      .bitcastToAPInt()
      .getSExtValue();
}

}  // namespace lambdajit
