// The first step need not reach what is computed here, so nothing may trap or be poison. Each copy is a
// total function that agrees with its original wherever that is defined.
#include "runtime/compile/cpu/segment_start.hpp"

#include <llvm/IR/IntrinsicInst.h>

namespace lambdajit::cpu {
namespace {

using llvm::Instruction;
using llvm::Value;

Value* least(llvm::Type* type, bool is_signed) {
  return llvm::ConstantInt::get(type, is_signed ? llvm::APInt::getSignedMinValue(type->getIntegerBitWidth())
                                                : llvm::APInt::getZero(type->getIntegerBitWidth()));
}

Value* greatest(llvm::Type* type, bool is_signed) {
  return llvm::ConstantExpr::getNot(llvm::cast<llvm::Constant>(least(type, is_signed)));
}

bool is_signed_division(const Instruction& instruction) {
  return instruction.getOpcode() == Instruction::SDiv || instruction.getOpcode() == Instruction::SRem;
}

}  // namespace

SegmentStart::SegmentStart(llvm::IRBuilder<>& builder, llvm::Function& function)
    : builder_(builder), function_(function), further_steps_(builder.getInt64(most_further_steps)) {}

Value* SegmentStart::value_of(Instruction& cut, const Piecewise& piecewise) {
  piecewise_ = &piecewise;
  keep_from_wrapping(&cut, /*is_signed=*/true);
  return copy(&cut);
}

Value* SegmentStart::copy(Value* original) {
  if (auto* parameter = llvm::dyn_cast<llvm::Argument>(original))
    return function_.getArg(parameter->getArgNo());
  auto* instruction = llvm::dyn_cast<Instruction>(original);
  if (instruction == nullptr) return original;
  if (Value* known = copies_.lookup(original)) return known;

  Value* result = nullptr;
  const auto* disjoint = llvm::dyn_cast<llvm::PossiblyDisjointInst>(instruction);
  if (instruction->isIntDivRem()) {
    result = copy_division(*instruction);
  } else if (disjoint != nullptr && disjoint->isDisjoint()) {
    result = builder_.CreateAdd(copy(instruction->getOperand(0)), copy(instruction->getOperand(1)));
  } else {
    Instruction* clone = instruction->clone();
    clone->dropPoisonGeneratingAnnotations();
    clone->dropUBImplyingAttrsAndMetadata();
    clone->setDebugLoc({});
    for (llvm::Use& operand : clone->operands()) operand.set(copy(operand));
    result = builder_.CreateFreeze(builder_.Insert(clone));
  }
  copies_[original] = result;
  if (llvm::any_of(instruction->operands(),
                   [&](const Value* operand) { return piecewise_->stride(operand) != 0; }))
    keep_even(*instruction);
  return result;
}

Value* SegmentStart::copy_division(Instruction& original) {
  llvm::Type* type = original.getType();
  Value* a = copy(original.getOperand(0));
  Value* b = copy(original.getOperand(1));
  Value* is_minus_one = is_signed_division(original)
                            ? builder_.CreateICmpEQ(b, llvm::Constant::getAllOnesValue(type))
                            : builder_.getFalse();
  return builder_.CreateBinOp(Instruction::BinaryOps(original.getOpcode()),
                              builder_.CreateSelect(is_minus_one, builder_.CreateNeg(a), a),
                              builder_.CreateSelect(builder_.CreateOr(is_minus_one, builder_.CreateIsNull(b)),
                                                    llvm::ConstantInt::get(type, 1), b));
}

// Sums and products are even whatever their values. Anything else looks at how large its operand is.
void SegmentStart::keep_even(Instruction& original) {
  if (const std::optional<Division> division = as_division(original)) {
    if (!original.isShift() || piecewise_->stride(&original) == 0) return keep_in_row(original, *division);
    return keep_from_wrapping(original.getOperand(0), original.isArithmeticShift());
  }
  if (llvm::isa<llvm::SExtInst, llvm::ZExtInst>(original))
    return keep_from_wrapping(original.getOperand(0), llvm::isa<llvm::SExtInst>(original));
  if (const auto* test = llvm::dyn_cast<llvm::ICmpInst>(&original))
    return keep_outcome(test->getPredicate(), test->getOperand(0), test->getOperand(1));
  const auto arms = arms_of(original);
  if (!arms) return;

  auto [first, second] = *arms;
  Value* is_first = nullptr;
  if (const auto* extreme = llvm::dyn_cast<llvm::MinMaxIntrinsic>(&original)) {
    if (piecewise_->stride(first) == 0) std::swap(first, second);
    const llvm::CmpInst::Predicate wins = llvm::CmpInst::getNonStrictPredicate(extreme->getPredicate());
    keep_outcome(wins, first, second);
    is_first = builder_.CreateICmp(wins, copy(first), copy(second));
  } else {
    is_first = copy(original.getOperand(0));
  }
  const auto allowed = [&](Value* arm) {
    return builder_.getInt64(piecewise_->stride(arm) == piecewise_->stride(&original) ? most_further_steps
                                                                                      : 0);
  };
  limit(builder_.CreateSelect(is_first, allowed(first), allowed(second)));
}

void SegmentStart::keep_in_row(Instruction& original, const Division& division) {
  llvm::Type* type = original.getType();
  Value* a = copy(original.getOperand(0));
  const std::int64_t stride = piecewise_->stride(original.getOperand(0));
  Value* zero = llvm::ConstantInt::get(type, 0);
  Value* one = llvm::ConstantInt::get(type, 1);
  if (division.is_by_bits) {
    Value* mask = llvm::ConstantInt::get(type, division.constant_divisor - 1);
    return keep_within(builder_.CreateAnd(a, mask), stride, zero, mask);
  }

  const bool is_signed = is_signed_division(original);
  keep_from_wrapping(original.getOperand(0), is_signed);
  Value* b = copy(original.getOperand(1));
  if (is_signed) b = builder_.CreateBinaryIntrinsic(llvm::Intrinsic::abs, b, builder_.getFalse());
  b = builder_.CreateBinaryIntrinsic(llvm::Intrinsic::umax, b, one);
  // A signed remainder has its dividend's sign, so below zero its size goes the other way.
  Value* is_negative = is_signed ? builder_.CreateIsNeg(a) : builder_.getFalse();
  Value* size = builder_.CreateURem(builder_.CreateSelect(is_negative, builder_.CreateNeg(a), a), b);
  Value* last = builder_.CreateSub(b, one);
  keep_within(builder_.CreateSelect(is_negative, builder_.CreateSub(last, size), size), stride, zero, last);
}

void SegmentStart::keep_outcome(llvm::CmpInst::Predicate predicate, Value* a, Value* b) {
  if (piecewise_->stride(a) == 0) return keep_outcome(llvm::CmpInst::getSwappedPredicate(predicate), b, a);
  const bool is_signed = !llvm::CmpInst::isUnsigned(predicate);
  llvm::Type* type = a->getType();
  Value* value = copy(a);
  Value* bound = copy(b);
  if (llvm::CmpInst::isEquality(predicate))
    limit(builder_.CreateSelect(builder_.CreateICmpEQ(value, bound), builder_.getInt64(0), further_steps_));

  Value* before = builder_.CreateSub(bound, llvm::ConstantInt::get(type, 1));
  Value* after = builder_.CreateAdd(bound, llvm::ConstantInt::get(type, 1));
  const bool bound_is_low = llvm::ICmpInst::isLE(predicate) || llvm::ICmpInst::isGT(predicate);
  const bool bound_is_high = llvm::ICmpInst::isLT(predicate) || llvm::ICmpInst::isGE(predicate);
  const llvm::CmpInst::Predicate below = bound_is_low ? llvm::CmpInst::ICMP_ULE : llvm::CmpInst::ICMP_ULT;
  Value* is_low =
      builder_.CreateICmp(is_signed ? llvm::ICmpInst::getSignedPredicate(below) : below, value, bound);
  keep_within(value, piecewise_->stride(a),
              builder_.CreateSelect(is_low, least(type, is_signed), bound_is_high ? bound : after),
              builder_.CreateSelect(is_low, bound_is_low ? bound : before, greatest(type, is_signed)));
}

void SegmentStart::keep_from_wrapping(Value* original, bool is_signed) {
  llvm::Type* type = original->getType();
  keep_within(copy(original), piecewise_->stride(original), least(type, is_signed),
              greatest(type, is_signed));
}

// The value lies in [low, high] at first.
void SegmentStart::keep_within(Value* value, std::int64_t stride, Value* low, Value* high) {
  if (stride == 0) return;
  Value* room = stride > 0 ? builder_.CreateSub(high, value) : builder_.CreateSub(value, low);
  limit(builder_.CreateUDiv(builder_.CreateZExt(room, builder_.getInt64Ty()),
                            builder_.getInt64(std::abs(stride))));
}

void SegmentStart::limit(Value* steps) {
  further_steps_ = builder_.CreateBinaryIntrinsic(llvm::Intrinsic::umin, further_steps_, steps);
}

}  // namespace lambdajit::cpu
