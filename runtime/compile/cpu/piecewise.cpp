#include "runtime/compile/cpu/piecewise.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/IntrinsicInst.h>

#include "runtime/compile/specialise/specialise.hpp"

namespace lambdajit::cpu {
namespace {

using llvm::dyn_cast;
using llvm::Instruction;
using llvm::isa;

constexpr unsigned deepest = 100;
constexpr std::uint64_t largest_stride = 1 << 20;
constexpr std::uint64_t largest_stride_for_unknown_rows = 4;
// The optimiser writes a cast to `int` and back as two shifts by this much.
constexpr unsigned half_word = 32;

bool is_modest(std::int64_t stride, const llvm::Type* type) {
  const std::uint64_t size = llvm::AbsoluteValue(stride);
  const bool is_shifted = type->isIntegerTy(2 * half_word) && std::countr_zero(size) >= int(half_word);
  return (is_shifted ? size >> half_word : size) <= largest_stride;
}

bool is_word(const llvm::Type* type) { return type->isIntegerTy() && type->getIntegerBitWidth() <= 64; }

bool can_compute_early(const Instruction& instruction) {
  if (const auto* load = dyn_cast<llvm::LoadInst>(&instruction)) {
    return load->getPointerOperand()->stripInBoundsConstantOffsets() ==
           instruction.getFunction()->getArg(slots_parameter);
  }
  return instruction.isIntDivRem()
             ? is_word(instruction.getType())
             : !instruction.mayReadOrWriteMemory() && llvm::isSafeToSpeculativelyExecute(&instruction);
}

// Whether an instruction of that kind is computed from the value, with no load in between.
template <class... Kinds>
bool feeds(Instruction& value) {
  llvm::SmallSetVector<llvm::User*, 16> reached;
  reached.insert(&value);
  for (std::size_t k = 0; k < reached.size(); ++k) {
    if (isa<Kinds...>(reached[k])) return true;
    if (reached[k]->getType()->isIntegerTy()) reached.insert_range(reached[k]->users());
  }
  return false;
}

}  // namespace

std::optional<Division> as_division(const Instruction& instruction) {
  if (!isa<llvm::BinaryOperator>(instruction) || !is_word(instruction.getType())) return std::nullopt;
  const auto* by = dyn_cast<llvm::ConstantInt>(instruction.getOperand(1));
  const unsigned opcode = instruction.getOpcode();
  if (instruction.isIntDivRem()) {
    return Division{by != nullptr ? by->getValue().abs().getZExtValue() : 0,
                    opcode == Instruction::URem || opcode == Instruction::SRem};
  }
  if (by == nullptr) return std::nullopt;
  const llvm::APInt& bits = by->getValue();
  if ((opcode == Instruction::LShr || opcode == Instruction::AShr) && bits.ult(bits.getBitWidth()))
    return Division{std::uint64_t{1} << bits.getZExtValue(), false, true};
  if (opcode != Instruction::And || bits.isAllOnes() || bits.isZero()) return std::nullopt;
  // A mask with no low bits is a quotient, multiplied again.
  return bits[0]
             ? (bits.isMask() ? std::optional(Division{bits.getZExtValue() + 1, true, true}) : std::nullopt)
             : Division{std::uint64_t{1} << bits.countr_zero(), false, true};
}

std::optional<std::pair<llvm::Value*, llvm::Value*>> arms_of(const Instruction& instruction) {
  if (isa<llvm::SelectInst>(instruction))
    return std::pair(instruction.getOperand(1), instruction.getOperand(2));
  if (isa<llvm::MinMaxIntrinsic>(instruction))
    return std::pair(instruction.getOperand(0), instruction.getOperand(1));
  return std::nullopt;
}

Piecewise::Piecewise(llvm::Function& element, std::uint64_t shortest_row) : shortest_row_(shortest_row) {
  known_[element.getArg(step_parameter)] = {1, true};
  known_[element.getArg(arguments_parameter)] = known_[element.getArg(slots_parameter)] = {};
  for (llvm::BasicBlock* block : llvm::ReversePostOrderTraversal(&element)) {
    for (Instruction& instruction : *block) {
      if (isa<llvm::PHINode>(instruction) || instruction.getType()->isVoidTy() ||
          !llvm::all_of(instruction.operands(), [&](const llvm::Value* operand) { return of(operand); })) {
        continue;
      }
      Progress progress;
      for (const llvm::Value* operand : instruction.operands()) {
        progress.depends_on_step |= of(operand)->depends_on_step;
        progress.follows_cut |= of(operand)->follows_cut;
        progress.depth = std::max(progress.depth, of(operand)->depth + 1);
      }
      const std::optional<std::int64_t> stride = compute(instruction);
      if (!stride || progress.depth > deepest || !is_modest(*stride, instruction.getType())) continue;
      progress.stride = *stride;
      known_[&instruction] = progress;
      if (progress.depends_on_step && is_word(instruction.getType())) consider_cut(instruction);
    }
  }
}

std::optional<Progress> Piecewise::of(const llvm::Value* value) const {
  if (isa<llvm::Constant>(value))
    return isa<llvm::UndefValue>(value) ? std::nullopt : std::optional(Progress{});
  const auto known = known_.find(value);
  return known != known_.end() ? std::optional(known->second) : std::nullopt;
}

std::optional<std::int64_t> Piecewise::divide(const Instruction& instruction,
                                              const Division& division) const {
  const std::int64_t a = stride(instruction.getOperand(0));
  if (division.is_by_bits && llvm::Instruction::isShift(instruction.getOpcode()) &&
      llvm::AbsoluteValue(a) % division.constant_divisor == 0) {
    return a / std::int64_t(division.constant_divisor);
  }
  const bool is_long = division.constant_divisor != 0
                           ? division.constant_divisor / llvm::AbsoluteValue(a) >= shortest_row_
                           : llvm::AbsoluteValue(a) <= largest_stride_for_unknown_rows;
  if (stride(instruction.getOperand(1)) != 0 || !is_long) return std::nullopt;
  return division.is_remainder ? a : 0;
}

std::optional<std::int64_t> Piecewise::compute(const Instruction& instruction) const {
  if (llvm::all_of(instruction.operands(), [&](const llvm::Value* operand) { return stride(operand) == 0; }))
    return can_compute_early(instruction) ? std::optional(0) : std::nullopt;
  if (!is_word(instruction.getType()) || !is_word(instruction.getOperand(0)->getType())) return std::nullopt;
  if (const std::optional<Division> division = as_division(instruction))
    return divide(instruction, *division);
  if (const auto arms = arms_of(instruction)) {
    if (isa<llvm::MinMaxIntrinsic>(instruction) && stride(arms->first) != 0 && stride(arms->second) != 0)
      return std::nullopt;
    // A step in which the other arm is chosen becomes a segment by itself.
    const auto pace = [](std::int64_t stride) { return std::pair(stride != 0, stride); };
    return std::ranges::max(stride(arms->first), stride(arms->second), {}, pace);
  }

  const std::int64_t a = stride(instruction.getOperand(0));
  if (isa<llvm::SExtInst, llvm::ZExtInst, llvm::FreezeInst>(instruction)) return a;
  if (isa<llvm::TruncInst>(instruction))
    return instruction.getType()->getIntegerBitWidth() >= 32 ? std::optional(a) : std::nullopt;
  if (!isa<llvm::BinaryOperator, llvm::ICmpInst>(instruction)) return std::nullopt;

  const std::int64_t b = stride(instruction.getOperand(1));
  const auto* constant = dyn_cast<llvm::ConstantInt>(instruction.getOperand(1));
  const auto times = [&](std::int64_t factor) {
    std::int64_t product = 0;
    return llvm::MulOverflow(a, factor, product) == 0 ? std::optional(product) : std::nullopt;
  };

  switch (instruction.getOpcode()) {
    case Instruction::Add: return a + b;
    case Instruction::Sub: return a - b;
    case Instruction::Or:
      return llvm::cast<llvm::PossiblyDisjointInst>(instruction).isDisjoint() ? std::optional(a + b)
                                                                              : std::nullopt;
    case Instruction::Xor:
      return constant != nullptr && constant->isMinusOne() ? std::optional(-a) : std::nullopt;
    case Instruction::Mul: return constant != nullptr ? times(constant->getSExtValue()) : std::nullopt;
    case Instruction::Shl:
      return constant != nullptr && constant->getValue().ult(constant->getBitWidth() - 1)
                 ? times(std::int64_t{1} << constant->getZExtValue())
                 : std::nullopt;
    case Instruction::ICmp: return a == 0 || b == 0 ? std::optional(0) : std::nullopt;
    default: return std::nullopt;
  }
}

void Piecewise::consider_cut(Instruction& instruction) {
  const bool moves =
      llvm::any_of(instruction.operands(), [&](const llvm::Value* operand) { return stride(operand) != 0; });
  const bool divides = instruction.isIntDivRem() || (moves && as_division(instruction));
  // Such a shift only undoes a product. It stands in the way of a row, but is no reason for segments.
  const bool is_cast = instruction.isShift() && stride(&instruction) != 0;
  if (is_cast && !of(&instruction)->follows_cut) return;
  const bool tests = moves && isa<llvm::ICmpInst>(instruction);
  if (!divides && !tests && !(moves && arms_of(instruction))) return;

  const bool is_in_address = feeds<llvm::GetElementPtrInst>(instruction);
  if (!is_in_address && !instruction.isIntDivRem() &&
      !(tests && feeds<llvm::BranchInst, llvm::SwitchInst>(instruction)))
    return;
  cuts.push_back(&instruction);
  known_[&instruction].follows_cut = true;
  cuts_an_address |= is_in_address;
  // A mask alone, or a larger divisor, may be what the optimiser has made of a cast.
  has_rows |= divides && !is_cast && instruction.getOpcode() != Instruction::And &&
              as_division(instruction)->constant_divisor < std::uint64_t{1} << 31;
}

}  // namespace lambdajit::cpu
