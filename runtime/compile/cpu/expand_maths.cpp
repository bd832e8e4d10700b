#include "runtime/compile/cpu/expand_maths.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <cmath>

#include "runtime/model/bitcode_format.hpp"

namespace lambdajit::cpu {
namespace {

using llvm::Value;
namespace intrinsic = llvm::Intrinsic;

class Expander {
 public:
  explicit Expander(llvm::Instruction& call)
      : call_(call), builder_(&call), type_(call.getOperand(0)->getType()->getScalarType()) {}

  // The rounded quotient is right or one too large, and the remainder is exact for both.
  void remainder() {
    Value* x = apply(intrinsic::fabs, call_.getOperand(0));
    Value* y = apply(intrinsic::fabs, call_.getOperand(1));
    Value* quotient = apply(intrinsic::trunc, builder_.CreateFDiv(x, y));
    Value* rest = builder_.CreateFMA(builder_.CreateFNeg(quotient), y, x);
    Value* is_over = builder_.CreateFCmpOLT(rest, number(0));
    rest = builder_.CreateSelect(is_over, builder_.CreateFAdd(rest, y), rest);
    Value* is_whole =
        builder_.CreateFCmpOLT(quotient, number(std::ldexp(1, type_->getFPMantissaWidth() - 1)));
    Value* is_covered = builder_.CreateAnd(is_whole, builder_.CreateFCmpOLT(y, number(INFINITY)));
    replace(builder_.CreateCopySign(rest, call_.getOperand(0)), is_covered);
  }

  void to_integer(intrinsic::ID rounding) {
    Value* x = call_.getOperand(0);
    Value* result = builder_.CreateFPToSI(apply(rounding, x), call_.getType());
    replace(result, builder_.CreateFCmpOLT(apply(intrinsic::fabs, x), number(0x1p62)));
  }

  // A complex float comes as one vector.
  void hypotenuse() {
    Value* x = call_.getOperand(0);
    Value* y = x->getType()->isVectorTy() ? builder_.CreateExtractElement(x, 1) : call_.getOperand(1);
    if (x->getType()->isVectorTy()) x = builder_.CreateExtractElement(x, std::uint64_t{0});
    Value* first = builder_.CreateFMul(x, x);
    Value* sum = builder_.CreateFAdd(first, builder_.CreateFMul(y, y));
    // Where neither square overflows, or loses anything that matters to underflow.
    const double limit = type_->isFloatTy() ? 0x1p100 : 0x1p900;
    Value* is_large_enough = builder_.CreateFCmpOGT(sum, number(1 / limit));
    Value* is_covered = builder_.CreateAnd(is_large_enough, builder_.CreateFCmpOLT(sum, number(limit)));
    Value* x_is_zero = builder_.CreateFCmpOEQ(x, number(0));
    Value* is_origin = builder_.CreateAnd(x_is_zero, builder_.CreateFCmpOEQ(y, number(0)));
    is_covered = builder_.CreateOr(is_covered, is_origin);
    replace(apply(intrinsic::sqrt, sum), is_covered);
  }

  // With at most three roundings, and no overflow on the way to a finite result.
  void power(double exponent) {
    if (!llvm::is_contained({-2.0, -1.5, -1.0, -0.5, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0}, exponent)) return;
    Value* x = call_.getOperand(0);
    const auto inverse = [&](Value* value) { return builder_.CreateFDiv(number(1), value); };
    Value* result = nullptr;
    if (exponent == std::trunc(exponent)) {
      Value* factor = result = exponent < 0 ? inverse(x) : x;
      for (int k = 1; k < int(std::abs(exponent)); ++k) result = builder_.CreateFMul(result, factor);
    } else {
      // Unlike a root, a power ignores the sign of a zero and of an infinity.
      x = builder_.CreateFAdd(x, number(0));
      x = builder_.CreateSelect(builder_.CreateFCmpOEQ(x, number(-INFINITY)), number(INFINITY), x);
      result = apply(intrinsic::sqrt, x);
      if (exponent == -1.5) result = builder_.CreateFDiv(inverse(x), result);
      if (exponent == -0.5) result = inverse(result);
      if (exponent == 1.5) result = builder_.CreateFMul(x, result);
    }
    call_.replaceAllUsesWith(result);
    call_.eraseFromParent();
  }

 private:
  Value* number(double value) const { return llvm::ConstantFP::get(type_, value); }
  Value* apply(intrinsic::ID id, Value* value) { return builder_.CreateUnaryIntrinsic(id, value); }

  void replace(Value* result, Value* is_covered) {
    llvm::BasicBlock* before = call_.getParent();
    llvm::Instruction* rare =
        llvm::SplitBlockAndInsertIfElse(builder_.CreateFreeze(is_covered), call_.getIterator(), false,
                                        llvm::MDBuilder(call_.getContext()).createLikelyBranchWeights());
    llvm::PHINode* either = llvm::PHINode::Create(call_.getType(), 2, "", call_.getIterator());
    call_.replaceAllUsesWith(either);
    call_.moveBefore(rare->getIterator());
    either->addIncoming(result, before);
    either->addIncoming(&call_, rare->getParent());
  }

  llvm::Instruction& call_;
  llvm::IRBuilder<> builder_;
  llvm::Type* type_;
};

// That of the function for doubles. Empty unless the instruction is a maths call on floats or doubles.
llvm::StringRef name_of(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  const llvm::Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
  const bool is_remainder = instruction.getOpcode() == llvm::Instruction::FRem;
  if (!is_remainder && (callee == nullptr || !callee->hasFnAttribute(format::maths))) return {};
  const llvm::Type* type = instruction.getOperand(0)->getType();
  if (!is_remainder && callee->getName() == "cabsf") return "cabs";
  if (!type->isFloatTy() && !type->isDoubleTy()) return {};
  return is_remainder ? "fmod" : callee->getName().drop_back(type->isFloatTy() ? 1 : 0);
}

}  // namespace

void expand_maths(llvm::Function& function, MathsLeave leave) {
  llvm::SmallVector<llvm::Instruction*> calls;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (!name_of(instruction).empty()) calls.push_back(&instruction);
  }
  for (llvm::Instruction* call : calls) {
    const llvm::StringRef name = name_of(*call);
    Expander expander(*call);
    if (name == "fmod" && leave.has_fused_multiply_add) expander.remainder();
    if (name == "lround" || name == "llround") expander.to_integer(intrinsic::round);
    if (name == "lrint" || name == "llrint") expander.to_integer(intrinsic::roundeven);
    if (!leave.may_approximate) continue;
    if (name == "hypot" || name == "cabs") expander.hypotenuse();
    if (const auto* exponent =
            name == "pow" ? llvm::dyn_cast<llvm::ConstantFP>(call->getOperand(1)) : nullptr)
      expander.power(exponent->getValue().convertToDouble());
  }
}

}  // namespace lambdajit::cpu
