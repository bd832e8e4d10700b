#include "runtime/compile/vectorise/shape.hpp"

#include <llvm/IR/GetElementPtrTypeIterator.h>
#include <llvm/IR/IntrinsicInst.h>

namespace lambdajit::vectorise {
namespace {

using llvm::Instruction;
using ShapeOf = llvm::function_ref<Shape(const llvm::Value*)>;

// With jumps more often than once in this many lanes, a guess would fail too often.
constexpr std::int64_t shortest_run = 64;

constexpr const char* counting_mark = "lambdajit.counts";

bool runs_once_for_all(const Instruction& instruction) {
  if (instruction.isAtomic() || instruction.isVolatile()) return false;
  return !instruction.mayHaveSideEffects() ||
         llvm::isa<llvm::StoreInst, llvm::NoAliasScopeDeclInst>(instruction);
}

// The second operand, if it is a constant. Otherwise zero.
std::int64_t constant_operand(const Instruction& instruction) {
  const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(instruction.getOperand(1));
  return constant != nullptr && constant->getBitWidth() <= 64 ? constant->getSExtValue() : 0;
}

std::int64_t power_of_two(std::int64_t exponent) {
  return exponent > 0 && exponent < 63 ? std::int64_t{1} << exponent : 0;
}

Shape sum(Shape a, Shape b, std::uint64_t factor, bool never_wraps = false) {
  const auto keeps = [](Shape shape) { return shape.is_uniform() || shape.never_wraps; };
  return {std::max(a.kind, b.kind), std::int64_t(a.stride + factor * b.stride),
          never_wraps && keeps(a) && keeps(b)};
}

Shape product(Shape a, std::int64_t factor, bool never_wraps) {
  return factor != 0 ? sum({}, a, factor, never_wraps) : varying_shape;
}

Shape quotient(Shape a, std::int64_t divisor) {
  if (divisor <= 0) return varying_shape;
  if (a.stride % divisor == 0) return {Shape::guessed, a.stride / divisor};
  return divisor / shortest_run >= std::abs(a.stride) ? Shape{Shape::guessed} : varying_shape;
}

Shape remainder(Shape a, std::int64_t divisor) {
  return divisor > 0 && divisor / shortest_run >= std::abs(a.stride) ? Shape{Shape::guessed, a.stride}
                                                                     : varying_shape;
}

Shape address(const llvm::GetElementPtrInst& step, ShapeOf shape_of) {
  Shape shape = shape_of(step.getPointerOperand());
  for (auto index = llvm::gep_type_begin(step); index != llvm::gep_type_end(step); ++index) {
    const Shape part = shape_of(index.getOperand());
    if (part.is_uniform()) continue;
    if (!index.getOperand()->getType()->isIntegerTy(64)) return varying_shape;
    shape = sum(shape, part, index.getSequentialElementStride(step.getDataLayout()));
  }
  return shape;
}

// No operand is varying, and not all are uniform.
Shape linear_shape(const Instruction& instruction, ShapeOf shape_of) {
  const Shape a = shape_of(instruction.getOperand(0));
  const auto b = [&] { return shape_of(instruction.getOperand(1)); };
  if (llvm::isa<llvm::MinMaxIntrinsic>(instruction))
    return !a.is_uniform() && b().is_uniform() ? Shape{Shape::guessed, a.stride} : varying_shape;

  switch (instruction.getOpcode()) {
    case Instruction::Add: return sum(a, b(), 1, instruction.hasNoSignedWrap());
    case Instruction::Sub: return sum(a, b(), -1, instruction.hasNoSignedWrap());
    case Instruction::Or:
      return llvm::cast<llvm::PossiblyDisjointInst>(instruction).isDisjoint() ? sum(a, b(), 1, true)
                                                                              : varying_shape;
    case Instruction::Xor: return constant_operand(instruction) == -1 ? product(a, -1, false) : varying_shape;
    case Instruction::Mul: return product(a, constant_operand(instruction), instruction.hasNoSignedWrap());
    case Instruction::Shl:
      return product(a, power_of_two(constant_operand(instruction)), instruction.hasNoSignedWrap());
    case Instruction::SDiv:
    case Instruction::UDiv: return quotient(a, constant_operand(instruction));
    case Instruction::AShr:
    case Instruction::LShr: return quotient(a, power_of_two(constant_operand(instruction)));
    case Instruction::SRem:
    case Instruction::URem: return remainder(a, constant_operand(instruction));
    case Instruction::And: {
      const std::uint64_t bits = constant_operand(instruction);
      return llvm::isMask_64(bits) ? remainder(a, std::int64_t(bits + 1)) : varying_shape;
    }
    case Instruction::SExt:
    case Instruction::ZExt:
      return a.never_wraps && reads_as_signed(instruction) ? a : Shape{Shape::guessed, a.stride};
    case Instruction::Trunc:
    case Instruction::PtrToInt: return {a.kind, a.stride};
    case Instruction::Freeze: return a.kind == Shape::strided ? Shape{a.kind, a.stride} : varying_shape;
    case Instruction::Load: {
      const bool counts = instruction.hasMetadata(counting_mark) && instruction.getType()->isIntegerTy() &&
                          8 * a.stride == instruction.getType()->getIntegerBitWidth();
      return counts ? Shape{Shape::guessed, 1} : varying_shape;
    }
    case Instruction::GetElementPtr:
      return address(llvm::cast<llvm::GetElementPtrInst>(instruction), shape_of);
    case Instruction::Select:
      return a.is_uniform() ? join(b(), shape_of(instruction.getOperand(2))) : varying_shape;
    default: return varying_shape;
  }
}

}  // namespace

Shape join(Shape a, Shape b) {
  if (!a.has_base() || !b.has_base() || a.stride != b.stride) return varying_shape;
  return {std::max(a.kind, b.kind), a.stride};
}

Shape shape_from_operands(const Instruction& instruction, ShapeOf shape_of) {
  Shape::Kind worst = Shape::uniform;
  for (const llvm::Value* operand : instruction.operands()) worst = std::max(worst, shape_of(operand).kind);
  if (worst == Shape::uniform && runs_once_for_all(instruction)) return {};
  llvm::Type* type = instruction.getType();
  if (worst == Shape::uniform || worst == Shape::varying || !type->isIntOrPtrTy()) return varying_shape;

  const unsigned bits = instruction.getDataLayout().getTypeSizeInBits(type);
  Shape shape = linear_shape(instruction, shape_of);
  if (!shape.has_base() || bits > 64 || bits < 8) return varying_shape;
  // Far from the limits, so that arithmetic on strides cannot overflow.
  constexpr std::int64_t largest_stride = std::int64_t{1} << 48;
  const bool fits =
      llvm::isIntN(bits, shape.stride) && shape.stride > -largest_stride && shape.stride < largest_stride;
  return fits ? shape : varying_shape;
}

void guess_that_it_counts(Instruction& load) {
  load.setMetadata(counting_mark, llvm::MDNode::get(load.getContext(), {}));
}

bool has_jumps(const Instruction& instruction) {
  const unsigned opcode = instruction.getOpcode();
  return instruction.isIntDivRem() || opcode == Instruction::AShr || opcode == Instruction::LShr ||
         opcode == Instruction::And || llvm::isa<llvm::MinMaxIntrinsic>(instruction);
}

bool reads_as_signed(const Instruction& instruction) {
  if (const auto* extreme = llvm::dyn_cast<llvm::MinMaxIntrinsic>(&instruction)) return extreme->isSigned();
  if (llvm::isa<llvm::ZExtInst>(instruction)) return instruction.hasNonNeg();
  return llvm::is_contained<unsigned>(
      {Instruction::SExt, Instruction::SDiv, Instruction::SRem, Instruction::AShr}, instruction.getOpcode());
}

}  // namespace lambdajit::vectorise
