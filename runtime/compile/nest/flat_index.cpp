#include "runtime/compile/nest/flat_index.hpp"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "runtime/compile/specialise/specialise.hpp"

namespace lambdajit::nest {
namespace {

using namespace llvm::PatternMatch;
using llvm::Value;

constexpr std::uint64_t most_columns = 1 << 28;

// These all have the value of the index.
bool is_index(const Value* value, const Value* index) {
  const Value* inner = nullptr;
  if (value == index) return true;
  if (!value->getType()->isIntegerTy(32) && !value->getType()->isIntegerTy(64)) return false;
  const bool converts = match(value, m_Trunc(m_Value(inner))) || match(value, m_ZExtOrSExt(m_Value(inner))) ||
                        match(value, m_Freeze(m_Value(inner))) ||
                        match(value, m_And(m_Value(inner), m_SpecificInt(0xffffffff))) ||
                        match(value, m_AShr(m_Shl(m_Value(inner), m_SpecificInt(32)), m_SpecificInt(32)));
  return converts && is_index(inner, index);
}

struct Division {
  enum { none, quotient, remainder, multiple } gives = none;
  std::uint64_t divisor = 0;
};

Division division_of(const llvm::Instruction& instruction, const Value* index) {
  const Value* dividend = nullptr;
  std::uint64_t number = 0;
  if (!match(&instruction, m_BinOp(m_Value(dividend), m_ConstantInt(number))) || !is_index(dividend, index))
    return {};
  switch (instruction.getOpcode()) {
    case llvm::Instruction::SDiv:
    case llvm::Instruction::UDiv: return {Division::quotient, number};
    case llvm::Instruction::SRem:
    case llvm::Instruction::URem: return {Division::remainder, number};
    case llvm::Instruction::AShr:
    case llvm::Instruction::LShr: return {Division::quotient, std::uint64_t{1} << number % 64};
    case llvm::Instruction::And:
      if (llvm::isMask_64(number)) return {Division::remainder, number + 1};
      if (llvm::isMask_32(~number & 0x7fffffff)) return {Division::multiple, (~number & 0x7fffffff) + 1};
      return {};
    default: return {};
  }
}

}  // namespace

std::uint32_t columns_of(const llvm::Function& function, const Value* index, std::uint32_t fewest) {
  std::uint64_t least = most_columns + 1;
  for (const llvm::Instruction& instruction : llvm::instructions(function)) {
    const Division division = division_of(instruction, index);
    if (division.divisor < fewest) continue;
    least = std::min(least, division.divisor);
    if (division.gives != Division::remainder) continue;
    if (const std::uint32_t finer = columns_of(function, &instruction, fewest);
        finer != 0 && division.divisor % finer == 0)
      least = std::min<std::uint64_t>(least, finer);
  }
  return least <= most_columns ? least : 0;
}

void split_index(llvm::IRBuilder<>& builder, Value* index, std::uint32_t columns, Value* row, Value* column) {
  llvm::SmallVector<Value*> wholes{index};
  llvm::SmallVector<std::pair<Value*, Division>> parts;
  for (llvm::Instruction& instruction : llvm::instructions(*builder.GetInsertBlock()->getParent())) {
    const Division division = division_of(instruction, index);
    if (division.divisor != 0 && division.divisor <= most_columns && division.divisor % columns == 0)
      parts.emplace_back(&instruction, division);
    if (&instruction != index && is_index(&instruction, index)) wholes.push_back(&instruction);
  }
  const auto like = [&](const Value* model, Value* number) {
    return builder.CreateZExt(number, model->getType(), "", true);
  };
  const auto times = [&](Value* number, std::uint64_t factor) {
    return builder.CreateMul(number, llvm::ConstantInt::get(number->getType(), factor), "", true, true);
  };
  for (const auto& [part, division] : parts) {
    const auto rows = std::uint32_t(division.divisor / columns);
    if (division.gives == Division::remainder && rows == 1) {
      part->replaceAllUsesWith(like(part, column));
    } else if (division.gives == Division::remainder) {
      split_index(builder, part, columns, builder.CreateURem(row, builder.getInt32(rows)), column);
    } else {
      Value* quotient = like(part, rows == 1 ? row : builder.CreateUDiv(row, builder.getInt32(rows)));
      part->replaceAllUsesWith(division.gives == Division::quotient ? quotient
                                                                    : times(quotient, division.divisor));
    }
  }
  for (Value* whole : wholes)
    whole->replaceAllUsesWith(
        builder.CreateAdd(times(like(whole, row), columns), like(whole, column), "", true, true));
}

void copy_step(const llvm::Function& step, llvm::Function& copy, Value* arguments, Value* index,
               Value* slots) {
  llvm::ValueToValueMapTy copies;
  for (const llvm::Argument& parameter : step.args())
    copies[&parameter] = llvm::Constant::getNullValue(parameter.getType());
  copies[step.getArg(arguments_parameter)] = arguments;
  copies[step.getArg(step_parameter)] = index;
  copies[step.getArg(slots_parameter)] = slots;
  llvm::SmallVector<llvm::ReturnInst*> returns;
  llvm::CloneFunctionInto(&copy, &step, copies, llvm::CloneFunctionChangeType::LocalChangesOnly, returns);
}

}  // namespace lambdajit::nest
