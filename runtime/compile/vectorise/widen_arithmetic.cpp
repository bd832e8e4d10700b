// Instructions that touch no memory, and the scalar bases of strided values.
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicInst.h>

#include "runtime/compile/vectorise/group.hpp"

namespace lambdajit::vectorise {
namespace {

using llvm::dyn_cast;
using llvm::Instruction;
using llvm::isa;
using llvm::Value;

Value* call_intrinsic(Group& group, llvm::IntrinsicInst& call, unsigned k) {
  llvm::SmallVector<Value*> arguments;
  for (const llvm::Use& argument : call.args()) {
    const bool stays_scalar =
        llvm::isVectorIntrinsicWithScalarOpAtArg(call.getIntrinsicID(), argument.getOperandNo(), nullptr);
    arguments.push_back(stays_scalar ? group.base_of(argument) : group.vector_of(argument, k));
  }
  llvm::CallInst* wide =
      group.builder.CreateIntrinsic(group.widened(call.getType()), call.getIntrinsicID(), arguments);
  wide->copyIRFlags(&call);
  return wide;
}

unsigned member_index(const Instruction& instruction) {
  if (const auto* extract = dyn_cast<llvm::ExtractValueInst>(&instruction)) return extract->getIndices()[0];
  if (const auto* insert = dyn_cast<llvm::InsertValueInst>(&instruction)) return insert->getIndices()[0];
  return llvm::cast<llvm::ConstantInt>(instruction.getOperand(instruction.getNumOperands() - 1))
      ->getZExtValue();
}

Value* widen_one(Group& group, Instruction& instruction, unsigned k) {
  llvm::IRBuilder<>& builder = group.builder;
  const auto operand = [&](unsigned index) { return group.vector_of(instruction.getOperand(index), k); };
  if (auto* intrinsic = dyn_cast<llvm::IntrinsicInst>(&instruction))
    return call_intrinsic(group, *intrinsic, k);
  if (isa<llvm::ExtractValueInst, llvm::ExtractElementInst>(instruction))
    return builder.CreateExtractValue(operand(0), member_index(instruction));
  if (isa<llvm::InsertValueInst, llvm::InsertElementInst>(instruction)) {
    Value* composite = operand(0);
    return builder.CreateInsertValue(composite, operand(1), member_index(instruction));
  }
  const Shape shape = group.shape_of(&instruction);
  if (isa<llvm::FreezeInst>(instruction) && shape.has_base()) {  // Its lanes must agree with its base.
    Value* base = builder.CreateVectorSplat(group.width.lanes, group.base_of(&instruction));
    return instruction.getType()->isPointerTy()
               ? builder.CreatePtrAdd(base, group.steps(builder.getInt64Ty(), k, shape.stride))
               : builder.CreateAdd(base, group.steps(instruction.getType(), k, shape.stride));
  }

  Instruction* wide = instruction.clone();
  wide->mutateType(group.widened(instruction.getType()));
  wide->dropUnknownNonDebugMetadata();
  for (llvm::Use& use : wide->operands()) {
    // A gather takes a scalar base. A select on a scalar would become a branch for each vector.
    const bool stays_scalar = isa<llvm::GetElementPtrInst>(instruction) && group.shape_of(use).is_uniform();
    use.set(stays_scalar ? group.base_of(use) : group.vector_of(use, k));
  }
  return builder.Insert(wide);
}

// The instruction on the bases of its operands, or with `first` for the first. Lane 0 may be dead, so
// nothing may be assumed of its values.
Value* on_bases(Group& group, Instruction& instruction, Value* first = nullptr) {
  llvm::IRBuilder<>& builder = group.builder;
  if (instruction.getOpcode() == Instruction::Or)
    return builder.CreateAdd(group.base_of(instruction.getOperand(0)),
                             group.base_of(instruction.getOperand(1)));
  Instruction* copy = instruction.clone();
  for (llvm::Use& use : copy->operands()) use.set(group.base_of(use));
  if (first != nullptr) copy->setOperand(0, first);
  copy->dropPoisonGeneratingAnnotations();
  copy->dropUBImplyingAttrsAndMetadata();
  return builder.Insert(copy);
}

// The base of a value that never wraps, in a wider type. Extending the narrow base would go wrong where
// that has wrapped in a dead lane 0.
Value* wide_base(Group& group, Value* value, llvm::Type* type) {
  auto* instruction = dyn_cast<Instruction>(value);
  if (instruction == nullptr || group.shape_of(value).is_uniform())
    return group.builder.CreateSExt(group.base_of(value), type);
  Value* a = wide_base(group, instruction->getOperand(0), type);
  if (instruction->isCast()) return a;
  const auto opcode = Instruction::BinaryOps(instruction->getOpcode());
  return group.builder.CreateBinOp(opcode == Instruction::Or ? Instruction::Add : opcode, a,
                                   wide_base(group, instruction->getOperand(1), type));
}

// Whether the operand goes from the first lane to the last without wrapping, and the result without a jump.
Value* test_guess(Group& group, Instruction& instruction, Value* base) {
  llvm::IRBuilder<>& builder = group.builder;
  Value* operand = instruction.getOperand(0);
  const std::int64_t last_lane = group.width.total() - 1;
  const std::int64_t span = group.shape_of(operand).stride * last_lane;
  if (!llvm::isIntN(operand->getType()->getIntegerBitWidth(), span)) return builder.getFalse();

  Value* first = group.base_of(operand);
  Value* last = builder.CreateAdd(first, llvm::ConstantInt::getSigned(operand->getType(), span));
  const auto rises = reads_as_signed(instruction) ? llvm::CmpInst::ICMP_SLE : llvm::CmpInst::ICMP_ULE;
  Value* holds =
      builder.CreateICmp(span >= 0 ? rises : llvm::CmpInst::getSwappedPredicate(rises), first, last);
  if (!has_jumps(instruction)) return holds;
  Value* rise = builder.CreateSub(on_bases(group, instruction, last), base);
  const std::int64_t expected = group.shape_of(&instruction).stride * last_lane;
  return builder.CreateAnd(
      holds, builder.CreateICmpEQ(rise, llvm::ConstantInt::getSigned(base->getType(), expected)));
}

}  // namespace

Vectors widen_arithmetic(Group& group, Instruction& instruction) {
  if (instruction.isIntDivRem()) return widen_division(group, instruction);
  return group.each([&](unsigned k) { return widen_one(group, instruction, k); });
}

void find_loaded_base(Group& group, Instruction& load) {
  llvm::IRBuilder<>& builder = group.builder;
  Value* base =
      builder.CreateFreeze(builder.CreateExtractElement(group.vector_of(&load, 0), std::uint64_t{0}));
  const Vectors differs = group.each([&](unsigned k) {
    Value* guess = builder.CreateAdd(builder.CreateVectorSplat(group.width.lanes, base),
                                     group.steps(load.getType(), k, 1));
    return builder.CreateAnd(group.live[k],
                             builder.CreateFreeze(builder.CreateICmpNE(group.vector_of(&load, k), guess)));
  });
  group[&load].base = base;
  group[&load].holds = builder.CreateNot(group.any(differs));
}

void compute_base(Group& group, Instruction& instruction) {
  llvm::IRBuilder<>& builder = group.builder;
  const Shape shape = group.shape_of(&instruction);
  const bool extends = isa<llvm::SExtInst, llvm::ZExtInst>(instruction);
  Value* base = nullptr;
  if (extends && shape.never_wraps) {
    base = wide_base(group, instruction.getOperand(0), instruction.getType());
  } else if (extends) {
    base = builder.CreateIntCast(group.base_of(instruction.getOperand(0)), instruction.getType(),
                                 reads_as_signed(instruction));
  } else {
    base = on_bases(group, instruction);
  }
  group[&instruction].base = base;
  if (shape.kind != Shape::guessed) return;

  const bool is_new_guess = (extends && !shape.never_wraps) || has_jumps(instruction);
  Value* holds = is_new_guess ? test_guess(group, instruction, base) : builder.getTrue();
  // The way that a select does not take may be poison.
  for (const Value* operand : instruction.operands()) {
    if (group.shape_of(operand).kind != Shape::guessed) continue;
    Value* inherited = group.holds_for(operand);
    holds = builder.CreateAnd(
        holds, isa<llvm::SelectInst>(instruction) ? builder.CreateFreeze(inherited) : inherited);
  }
  group[&instruction].holds = holds;
}

}  // namespace lambdajit::vectorise
