#include "runtime/compile/cpu/unfold_gathers.hpp"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Scalar/ADCE.h>
#include <llvm/Transforms/Scalar/EarlyCSE.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <map>

#include "runtime/compile/pass_runner.hpp"

namespace lambdajit::cpu {
namespace {

using llvm::dyn_cast;
using llvm::Instruction;
using llvm::Value;

// Each condition doubles the loads.
constexpr std::size_t most_conditions = 2;
constexpr unsigned deepest = 12;

// Lane k is `first + k * stride`, wrapping around, unless that lane is poison. `first` is never poison.
struct Line {
  Value* first;
  llvm::APInt stride;
};
using MaybeLine = std::optional<Line>;
using Counters = std::map<const Value*, Line>;

const llvm::APInt* constant_operand(const Instruction& instruction) {
  const llvm::APInt* constant = nullptr;
  return match(instruction.getOperand(1), llvm::PatternMatch::m_APInt(constant)) ? constant : nullptr;
}

// Finds the lines of vectors in the lanes where each of some conditions has a given outcome.
class Lines {
 public:
  Lines(Instruction& user, Counters& counters) : builder_(&user), counters_(counters) {}

  llvm::SmallVector<std::pair<Value*, bool>, most_conditions> outcomes;
  Value* open_condition = nullptr;  // One whose outcome was missed.
  Value* holds = nullptr;           // The lines found need this to be true. Null if they always hold.

  MaybeLine of(Value* value, unsigned depth = 0) {
    llvm::Type* type = value->getType()->getScalarType();
    const unsigned bits = type->isPointerTy() ? 64 : type->getScalarSizeInBits();
    if (bits > 64 || depth == deepest) return std::nullopt;
    if (Value* same = value->getType()->isVectorTy() ? llvm::getSplatValue(value) : value)
      return Line{builder_.CreateFreeze(same), llvm::APInt(bits, 0)};
    if (auto* constants = dyn_cast<llvm::ConstantDataVector>(value)) return of_constants(*constants);
    auto* instruction = dyn_cast<Instruction>(value);
    if (instruction == nullptr) return std::nullopt;
    const auto operand = [&](unsigned k) { return of(instruction->getOperand(k), depth + 1); };
    const llvm::APInt* by = instruction->isBinaryOp() ? constant_operand(*instruction) : nullptr;
    if (instruction->isShift() && (by == nullptr || by->uge(bits))) return std::nullopt;

    switch (instruction->getOpcode()) {
      case Instruction::Select: {
        const std::optional<bool> outcome = outcome_of(instruction->getOperand(0));
        return outcome ? operand(*outcome ? 1 : 2) : std::nullopt;
      }
      case Instruction::PHI: return of_counter(*llvm::cast<llvm::PHINode>(instruction), depth);
      case Instruction::Trunc: {
        const MaybeLine a = operand(0);
        return a ? MaybeLine({builder_.CreateTrunc(a->first, type), a->stride.trunc(bits)}) : a;
      }
      case Instruction::SExt:
      case Instruction::ZExt:
      case Instruction::And:
      case Instruction::AShr:
      case Instruction::LShr: return while_unwrapped(*instruction, operand(0), by);
      case Instruction::Or:
        if (!llvm::cast<llvm::PossiblyDisjointInst>(instruction)->isDisjoint()) return std::nullopt;
        [[fallthrough]];
      case Instruction::Add: return sum(operand(0), operand(1));
      case Instruction::Sub: return sum(operand(0), times(operand(1), llvm::APInt::getAllOnes(bits)));
      case Instruction::Mul: return by != nullptr ? times(operand(0), *by) : std::nullopt;
      case Instruction::Shl: return times(operand(0), llvm::APInt(bits, 1) << *by);
      case Instruction::GetElementPtr: {
        if (instruction->getNumOperands() != 2 ||
            instruction->getOperand(1)->getType()->getScalarSizeInBits() != 64)
          return std::nullopt;
        llvm::Type* element = llvm::cast<llvm::GetElementPtrInst>(instruction)->getSourceElementType();
        return sum(
            operand(0),
            times(operand(1), llvm::APInt(64, instruction->getDataLayout().getTypeAllocSize(element))));
      }
      default: return std::nullopt;
    }
  }

 private:
  std::optional<bool> outcome_of(Value* condition) {
    for (const auto& [known, outcome] : outcomes) {
      if (known == condition) return outcome;
    }
    if (condition->getType()->isVectorTy()) open_condition = condition;
    return std::nullopt;
  }

  static MaybeLine of_constants(const llvm::ConstantDataVector& constants) {
    const llvm::APInt first = constants.getElementAsAPInt(0);
    const llvm::APInt stride = constants.getElementAsAPInt(1) - first;
    for (unsigned k = 2; k < constants.getNumElements(); ++k) {
      if (constants.getElementAsAPInt(k) - constants.getElementAsAPInt(k - 1) != stride) return std::nullopt;
    }
    return Line{constants.getElementAsConstant(0), stride};
  }

  // An extension, a mask or a shift to the right keeps a line straight until its operand wraps around. A
  // short line does that at most once, so the last lane tells.
  MaybeLine while_unwrapped(Instruction& operation, const MaybeLine& a, const llvm::APInt* by) {
    const bool is_mask = operation.getOpcode() == Instruction::And;
    if (!a || (is_mask && (by == nullptr || !by->isMask()))) return std::nullopt;
    if (operation.isShift() && by->ugt(a->stride.countr_zero())) return std::nullopt;
    const auto apply = [&](Value* value) {
      return operation.isCast() ? builder_.CreateCast(Instruction::CastOps(operation.getOpcode()), value,
                                                      operation.getType()->getScalarType())
                                : builder_.CreateBinOp(Instruction::BinaryOps(operation.getOpcode()), value,
                                                       builder_.getInt(*by));
    };
    Line line{apply(a->first), operation.isShift()
                                   ? a->stride.ashr(*by)
                                   : a->stride.sext(operation.getType()->getScalarSizeInBits())};
    if (a->stride.isZero()) return line;

    const unsigned lanes = llvm::cast<llvm::FixedVectorType>(operation.getType())->getNumElements();
    const unsigned period_bits = is_mask ? by->countr_one() : a->stride.getBitWidth();
    if (a->stride.getSignificantBits() + std::bit_width(lanes) >= period_bits) return std::nullopt;
    const auto last = [&](const Line& whole) {
      return builder_.CreateAdd(whole.first, builder_.getInt(whole.stride * (lanes - 1)));
    };
    Value* is_straight = builder_.CreateICmpEQ(apply(last(*a)), last(line));
    holds = holds != nullptr ? builder_.CreateAnd(holds, is_straight) : is_straight;
    return line;
  }

  // A loop's vector of indices gets a scalar counter beside it.
  MaybeLine of_counter(llvm::PHINode& phi, unsigned depth) {
    if (const auto known = counters_.find(&phi); known != counters_.end()) return known->second;
    for (unsigned back = 0; back < 2 && phi.getNumIncomingValues() == 2; ++back) {
      auto* next = dyn_cast<Instruction>(phi.getIncomingValue(back));
      if (next == nullptr || next->getOpcode() != Instruction::Add || next->getOperand(0) != &phi) continue;
      llvm::BasicBlock* before = phi.getIncomingBlock(1 - back);
      Lines outside(*before->getTerminator(), counters_);
      const MaybeLine start = outside.of(phi.getIncomingValue(1 - back), depth + 1);
      const llvm::APInt* step = constant_operand(*next);
      if (!start || outside.holds != nullptr || step == nullptr) return std::nullopt;
      llvm::PHINode* counter = llvm::PHINode::Create(start->first->getType(), 2, "", phi.getIterator());
      counter->addIncoming(start->first, before);
      counter->addIncoming(llvm::IRBuilder<>(next).CreateAdd(counter, builder_.getInt(*step)),
                           phi.getIncomingBlock(back));
      return counters_[&phi] = Line{counter, start->stride};
    }
    return std::nullopt;
  }

  MaybeLine sum(const MaybeLine& a, const MaybeLine& b) {
    if (!a || !b) return std::nullopt;
    return Line{a->first->getType()->isPointerTy() ? builder_.CreatePtrAdd(a->first, b->first)
                                                   : builder_.CreateAdd(a->first, b->first),
                a->stride + b->stride};
  }

  MaybeLine times(const MaybeLine& a, const llvm::APInt& factor) {
    if (!a) return std::nullopt;
    return Line{builder_.CreateMul(a->first, builder_.getInt(factor)), a->stride * factor};
  }

  llvm::IRBuilder<> builder_;
  Counters& counters_;
};

class Unfolder {
 public:
  Unfolder(llvm::IntrinsicInst& gather, Counters& counters)
      : gather_(gather),
        lines_(gather, counters),
        type_(llvm::cast<llvm::FixedVectorType>(gather.getType())) {}

  bool run() {
    if (!find_parts()) return false;
    if (lines_.holds == nullptr) {
      gather_.replaceAllUsesWith(load_parts(gather_));
      gather_.eraseFromParent();
      return true;
    }
    Instruction* straight = nullptr;
    Instruction* wrapped = nullptr;
    llvm::SplitBlockAndInsertIfThenElse(lines_.holds, gather_.getIterator(), &straight, &wrapped,
                                        llvm::MDBuilder(gather_.getContext()).createLikelyBranchWeights());
    llvm::PHINode* values = llvm::PHINode::Create(type_, 2, "", gather_.getIterator());
    gather_.replaceAllUsesWith(values);
    gather_.moveBefore(wrapped->getIterator());
    values->addIncoming(load_parts(*straight), straight->getParent());
    values->addIncoming(&gather_, wrapped->getParent());
    return true;
  }

 private:
  // The lanes in which the conditions have these outcomes.
  struct Part {
    decltype(Lines::outcomes) outcomes;
    Line addresses;
  };

  bool find_parts() {
    lines_.open_condition = nullptr;
    if (const MaybeLine line = lines_.of(gather_.getArgOperand(0))) {
      parts_.push_back({lines_.outcomes, *line});
      return line->stride.isZero() ||
             (line->stride.ule(8) &&
              line->stride * 8 == gather_.getDataLayout().getTypeSizeInBits(type_->getElementType()));
    }
    Value* condition = lines_.open_condition;
    if (condition == nullptr || lines_.outcomes.size() == most_conditions) return false;
    return llvm::all_of(std::array{true, false}, [&](bool outcome) {
      lines_.outcomes.emplace_back(condition, outcome);
      const bool found = find_parts();
      lines_.outcomes.pop_back();
      return found;
    });
  }

  Value* load_parts(Instruction& before) const {
    llvm::IRBuilder<> builder(&before);
    Value* values = gather_.getArgOperand(2);
    for (const auto& [outcomes, addresses] : parts_) {
      Value* mask = gather_.getArgOperand(1);
      for (const auto& [condition, outcome] : outcomes)
        mask = builder.CreateLogicalAnd(mask, outcome ? condition : builder.CreateNot(condition));
      if (!addresses.stride.isZero()) {
        values = builder.CreateMaskedLoad(type_, addresses.first, llvm::Align(1), mask, values);
        continue;
      }
      Value* first_lane = builder.CreateInsertElement(llvm::Constant::getNullValue(mask->getType()),
                                                      builder.CreateOrReduce(mask), std::uint64_t{0});
      Value* loaded = builder.CreateMaskedLoad(type_, addresses.first, llvm::Align(1), first_lane);
      values = builder.CreateSelect(
          mask, builder.CreateShuffleVector(loaded, llvm::SmallVector<int>(type_->getNumElements(), 0)),
          values);
    }
    return values;
  }

  llvm::IntrinsicInst& gather_;
  Lines lines_;
  llvm::FixedVectorType* type_;
  llvm::SmallVector<Part, 4> parts_;
};

}  // namespace

bool unfold_gathers(llvm::Function& function) {
  llvm::SmallVector<llvm::IntrinsicInst*> gathers;
  for (Instruction& instruction : llvm::instructions(function)) {
    auto* call = dyn_cast<llvm::IntrinsicInst>(&instruction);
    if (call != nullptr && call->getIntrinsicID() == llvm::Intrinsic::masked_gather) gathers.push_back(call);
  }
  if (gathers.empty()) return false;
  Counters counters;
  bool unfolded = false;
  for (llvm::IntrinsicInst* gather : gathers) unfolded |= Unfolder(*gather, counters).run();
  llvm::FunctionPassManager tidy;
  tidy.addPass(llvm::ADCEPass());
  tidy.addPass(llvm::EarlyCSEPass());
  PassRunner(nullptr).run(tidy, function);
  return unfolded;
}

}  // namespace lambdajit::cpu
