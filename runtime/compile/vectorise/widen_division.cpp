// No processor divides vectors of integers. A double holds the quotient of numbers of up to 51 bits closely
// enough to truncate to the right integer, in every rounding mode. A constant divisor becomes a product.
#include <llvm/Support/DivisionByConstantInfo.h>

#include "runtime/compile/vectorise/group.hpp"

namespace lambdajit::vectorise {
namespace {

using llvm::Instruction;
using llvm::Value;

constexpr unsigned bits_in_double = 51;

// The high word of a 64-bit product, from four products of halves.
Value* high_product(llvm::IRBuilder<>& builder, Value* a, std::uint64_t b) {
  constexpr std::uint64_t half = 0xffff'ffff;
  const auto times = [&](Value* value, std::uint64_t factor) {
    return builder.CreateMul(value, llvm::ConstantInt::get(a->getType(), factor));
  };
  Value* low = builder.CreateAnd(a, half);
  Value* high = builder.CreateLShr(a, 32);
  Value* carry = builder.CreateLShr(times(low, b & half), 32);
  Value* middle = builder.CreateAdd(times(high, b & half), carry);
  Value* crossed = times(low, b >> 32);
  Value* other = builder.CreateAdd(crossed, builder.CreateAnd(middle, half));
  Value* top = times(high, b >> 32);
  top = builder.CreateAdd(top, builder.CreateLShr(middle, 32));
  return builder.CreateAdd(top, builder.CreateLShr(other, 32));
}

Value* unsigned_quotient(llvm::IRBuilder<>& builder, Value* a, const llvm::APInt& divisor) {
  const auto magic = llvm::UnsignedDivisionByConstantInfo::get(divisor);
  Value* quotient = high_product(builder, builder.CreateLShr(a, magic.PreShift), magic.Magic.getZExtValue());
  if (magic.IsAdd)
    quotient = builder.CreateAdd(builder.CreateLShr(builder.CreateSub(a, quotient), 1), quotient);
  return builder.CreateLShr(quotient, magic.PostShift);
}

class DivisionWidener {
 public:
  DivisionWidener(Group& group, Instruction& division)
      : group_(group),
        builder_(group.builder),
        division_(division),
        is_signed_(reads_as_signed(division)),
        bits_(division.getType()->getIntegerBitWidth()) {}

  Vectors widen() {
    const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(division_.getOperand(1));
    if (constant != nullptr && !constant->isZero() && !constant->isMinusOne()) {
      const llvm::APInt size = is_signed_ ? constant->getValue().abs() : constant->getValue();
      return group_.each([&](unsigned k) {
        return bits_ == 64 && !size.isPowerOf2() ? by_product(k, size, size != constant->getValue())
                                                 : as_written(dividend(k), divisor(k));
      });
    }
    const auto in_doubles = [&] { return group_.each([&](unsigned k) { return through_doubles(k); }); };
    if (bits_ <= bits_in_double) return in_doubles();
    return group_.either(all_are_small(), in_doubles, [&] { return run_by_lane(group_, division_); });
  }

 private:
  Value* dividend(unsigned k) { return group_.vector_of(division_.getOperand(0), k); }
  Value* divisor(unsigned k) { return group_.vector_of(division_.getOperand(1), k); }
  Value* as_written(Value* a, Value* b) {
    return builder_.CreateBinOp(Instruction::BinaryOps(division_.getOpcode()), a, b);
  }

  Value* result_from(Value* quotient, unsigned k) {
    const unsigned opcode = division_.getOpcode();
    if (opcode == Instruction::SDiv || opcode == Instruction::UDiv) return quotient;
    Value* product = builder_.CreateMul(quotient, divisor(k));
    return builder_.CreateSub(dividend(k), product);
  }

  Value* by_product(unsigned k, const llvm::APInt& size, bool is_negative) {
    Value* a = dividend(k);
    if (!is_signed_) return result_from(unsigned_quotient(builder_, a, size), k);
    Value* quotient = unsigned_quotient(
        builder_, builder_.CreateBinaryIntrinsic(llvm::Intrinsic::abs, a, builder_.getFalse()), size);
    Value* flips = is_negative ? builder_.CreateIsNotNeg(a) : builder_.CreateIsNeg(a);
    return result_from(builder_.CreateSelect(flips, builder_.CreateNeg(quotient), quotient), k);
  }

  Value* all_are_small() {
    return builder_.CreateNot(group_.any(group_.each([&](unsigned k) {
      Value* a = dividend(k);
      if (is_signed_) a = builder_.CreateBinaryIntrinsic(llvm::Intrinsic::abs, a, builder_.getFalse());
      Value* is_large = builder_.CreateIsNotNull(builder_.CreateLShr(a, bits_in_double));
      return builder_.CreateAnd(group_.live[k], builder_.CreateFreeze(is_large));
    })));
  }

  // A larger divisor is rounded, but stays larger than the dividend.
  Value* through_doubles(unsigned k) {
    llvm::Type* real = builder_.getDoubleTy();
    const auto convert = [&](Value* value, llvm::Type* type) {
      return builder_.CreateCast(is_signed_ ? Instruction::SIToFP : Instruction::UIToFP, value, type);
    };
    Value* a = convert(dividend(k), group_.widened(real));
    Value* quotient = nullptr;
    if (Value* shared = division_.getOperand(1); bits_ <= 32 && group_.shape_of(shared).is_uniform()) {
      // Half more keeps the product clear of every integer, by far more than the reciprocal's error.
      Value* half = llvm::ConstantFP::get(a->getType(), 0.5);
      a = builder_.CreateFAdd(a, is_signed_ ? builder_.CreateCopySign(half, a) : half);
      Value* reciprocal =
          builder_.CreateFDiv(llvm::ConstantFP::get(real, 1), convert(group_.base_of(shared), real));
      quotient = builder_.CreateFMul(a, builder_.CreateVectorSplat(group_.width.lanes, reciprocal));
    } else {
      quotient = builder_.CreateFDiv(a, convert(divisor(k), a->getType()));
    }
    return result_from(builder_.CreateCast(is_signed_ ? Instruction::FPToSI : Instruction::FPToUI, quotient,
                                           group_.widened(division_.getType())),
                       k);
  }

  Group& group_;
  llvm::IRBuilder<>& builder_;
  Instruction& division_;
  const bool is_signed_;
  const unsigned bits_;
};

}  // namespace

Vectors widen_division(Group& group, Instruction& division) {
  if (division.use_empty())
    return Vectors(group.width.vectors, llvm::PoisonValue::get(group.widened(division.getType())));
  return DivisionWidener(group, division).widen();
}

}  // namespace lambdajit::vectorise
