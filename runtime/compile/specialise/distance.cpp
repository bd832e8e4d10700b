#include "runtime/compile/specialise/distance.hpp"

#include <llvm/IR/Operator.h>

#include "runtime/compile/analysis/analyse.hpp"
#include "runtime/compile/analysis/expressions.hpp"

namespace lambdajit {
namespace {

using llvm::Value;

bool is_fixed(const Value* origin) {
  return marked_slot(*origin) != absent || !llvm::isa<llvm::Instruction>(origin);
}

}  // namespace

Distance::Distance(llvm::IRBuilder<>& builder, Value* pointer, Value* from) : builder_(builder) {
  const llvm::DataLayout& layout = builder.GetInsertBlock()->getDataLayout();
  llvm::APInt constant(64, 0);
  while (const auto* step = llvm::dyn_cast<llvm::GEPOperator>(pointer)) {
    auto terms = terms_;
    llvm::APInt sum = constant;
    if (!step->collectOffset(layout, 64, terms, sum)) break;
    terms_ = terms, constant = sum;
    pointer = step->getOperand(0);
  }
  // By way of its origin, so that the optimiser sees the index.
  const auto origins = origins_of(pointer);
  Value* origin = origins.size() == 1 && is_fixed(origins[0]) ? origins[0] : pointer;
  if (origin != pointer)
    terms_[builder.CreatePtrDiff(builder.getInt8Ty(), pointer, origin)] = llvm::APInt(64, 1);
  start_ = builder.CreateAdd(builder.CreateSub(builder.CreatePtrToInt(origin, from->getType()), from),
                             builder.getInt(constant));
  if (!is_fixed(origin)) terms_[std::exchange(start_, builder.getInt64(0))] = llvm::APInt(64, 1);
}

Value* Distance::as(llvm::IntegerType* type) const {
  Value* sum = builder_.CreateTrunc(start_, type);
  for (const auto& [index, scale] : terms_) {
    sum = builder_.CreateAdd(sum, builder_.CreateMul(builder_.CreateSExtOrTrunc(index, type),
                                                     builder_.getInt(scale.trunc(type->getBitWidth()))));
  }
  return sum;
}

Value* Distance::is_beyond(Value* size) const {
  constexpr std::int64_t largest_scale = 1 << 20, indices = std::int64_t{1} << 32;
  const auto* widened = terms_.size() == 1 ? llvm::dyn_cast<llvm::CastInst>(terms_.front().first) : nullptr;
  const std::int64_t scale = widened != nullptr ? terms_.front().second.getSExtValue() : 0;
  if (scale <= 0 || scale > largest_scale || !llvm::isa<llvm::SExtInst, llvm::ZExtInst>(widened) ||
      !widened->getType()->isIntegerTy(64) || widened->getSrcTy()->getIntegerBitWidth() > 32)
    return builder_.CreateICmpUGE(as(builder_.getInt64Ty()), size);

  // The least index whose term is at least `bytes`, among those from `least` to `most`.
  const auto first_at = [&](Value* bytes, Value* least, Value* most) {
    Value* up = builder_.CreateSelect(builder_.CreateIsNeg(bytes), builder_.getInt64(0),
                                      builder_.getInt64(scale - 1));
    Value* index = builder_.CreateSDiv(builder_.CreateAdd(bytes, up), builder_.getInt64(scale));
    return builder_.CreateBinaryIntrinsic(
        llvm::Intrinsic::smin, builder_.CreateBinaryIntrinsic(llvm::Intrinsic::smax, index, least), most);
  };
  // The greatest index of all is left out, so that the count fits.
  const std::int64_t least = llvm::isa<llvm::SExtInst>(widened) ? -indices / 2 : 0;
  Value* most = builder_.getInt64(least + indices - 1);
  Value* first = first_at(builder_.CreateNeg(start_), builder_.getInt64(least), most);
  Value* end = first_at(builder_.CreateSub(size, start_), first, most);
  const auto narrow = [&](Value* value) { return builder_.CreateTrunc(value, builder_.getInt32Ty()); };
  return builder_.CreateICmpUGE(builder_.CreateSub(narrow(terms_.front().first), narrow(first)),
                                narrow(builder_.CreateSub(end, first)));
}

}  // namespace lambdajit
