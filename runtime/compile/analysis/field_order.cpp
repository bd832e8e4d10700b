// The comparator is run on symbols, once for each way in which the fields can compare. A field may only be
// passed on, or compared with its twin, so those runs stand for all values but NaNs.
#include "runtime/compile/analysis/field_order.hpp"

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include <map>
#include <numeric>

namespace lambdajit {
namespace {

using llvm::dyn_cast;
using llvm::isa;

constexpr std::size_t most_fields = 4;
constexpr int most_instructions = 400;

// For each field, whether the first value's is less (-1), equal or greater.
using Outcomes = std::array<int, most_fields>;

std::optional<std::int64_t> offset_in_pair(llvm::LoadInst& load) {
  llvm::APInt offset(64, 0);
  const llvm::Value* base =
      load.getPointerOperand()->stripAndAccumulateConstantOffsets(load.getDataLayout(), offset, true);
  return base == load.getFunction()->getArg(3) && load.isSimple() ? std::optional(offset.getSExtValue())
                                                                  : std::nullopt;
}

// In the order of their offsets, with the distance from each to its twin as the size of a value.
KeyComparison find_fields(llvm::Function& step) {
  std::map<std::int64_t, llvm::Type*> types;
  for (llvm::Instruction& instruction : llvm::instructions(step)) {
    auto* load = dyn_cast<llvm::LoadInst>(&instruction);
    if (load == nullptr) continue;
    const std::optional<std::int64_t> offset = offset_in_pair(*load);
    if (!offset || types.try_emplace(*offset, load->getType()).first->second != load->getType()) return {};
  }
  if (types.empty() || types.size() % 2 != 0 || types.size() > 2 * most_fields) return {};

  KeyComparison found;
  auto twin = std::next(types.begin(), std::ssize(types) / 2);
  const std::int64_t distance = twin->first - types.begin()->first;
  std::int64_t end = 0;
  for (auto own = types.begin(); twin != types.end(); ++own, ++twin) {
    const auto [offset, type] = *own;
    const std::int64_t bytes = type->getScalarSizeInBits() / 8;
    const bool is_floating = type->isFloatTy() || type->isDoubleTy();
    if ((!is_floating && !type->isIntegerTy(8 * bytes)) || twin->second != type ||
        twin->first != offset + distance || offset < std::exchange(end, offset + bytes) || end > distance ||
        bytes > 8) {
      return {};
    }
    found.fields.push_back({offset, type});
    found.facts.bytes += bytes;
    found.facts.is_floating |= is_floating;
  }
  found.facts.value_size = distance;
  found.facts.is_whole_value = !found.facts.is_floating && found.facts.bytes == distance;
  return found;
}

class Interpreter {
 public:
  Interpreter(llvm::Function& step, KeyComparison& form) : step_(step), form_(form) {}

  // The comparator's answer. Also notes which fields it takes as signed.
  std::optional<bool> run(const Outcomes& outcomes) {
    outcomes_ = outcomes;
    values_.clear();
    llvm::Value* answer = nullptr;
    llvm::Instruction* next = &step_.front().front();
    for (int budget = most_instructions; next != nullptr && budget > 0; --budget) {
      llvm::Instruction& instruction = *std::exchange(next, next->getNextNode());
      if (isa<llvm::ReturnInst>(instruction)) {
        const auto* bit = llvm::dyn_cast_or_null<llvm::ConstantInt>(answer);
        return bit != nullptr ? std::optional(!bit->isZero()) : std::nullopt;
      }
      if (instruction.isTerminator()) {
        next = jump(instruction);
      } else if (isa<llvm::StoreInst>(instruction) && instruction.getOperand(1) == step_.getArg(2)) {
        answer = of(instruction.getOperand(0)).constant;
      } else if (instruction.mayHaveSideEffects() &&
                 !isa<llvm::AssumeInst, llvm::NoAliasScopeDeclInst>(instruction)) {
        break;
      } else {
        const Symbol value = compute(instruction);
        values_[&instruction] = value;
      }
    }
    return std::nullopt;
  }

 private:
  // A constant, a field, or if it is neither, something unknown.
  struct Symbol {
    llvm::Constant* constant = nullptr;
    int field = -1;
    bool is_second = false;
    unsigned extension = 0;  // Its opcode.
  };

  Symbol of(llvm::Value* value) const {
    return isa<llvm::ConstantInt>(value) ? Symbol{llvm::cast<llvm::Constant>(value)} : values_.lookup(value);
  }

  llvm::Instruction* jump(llvm::Instruction& exit) {
    auto* condition = llvm::dyn_cast_or_null<llvm::ConstantInt>(
        exit.getNumSuccessors() > 1 ? of(exit.getOperand(0)).constant : nullptr);
    llvm::BasicBlock* to = exit.getNumSuccessors() == 1 ? exit.getSuccessor(0) : nullptr;
    if (condition != nullptr) {
      auto* cases = dyn_cast<llvm::SwitchInst>(&exit);
      to = cases != nullptr ? cases->findCaseValue(condition)->getCaseSuccessor()
                            : exit.getSuccessor(condition->isOne() ? 0 : 1);
    }
    if (to == nullptr) return nullptr;
    const auto before = values_;
    for (llvm::PHINode& phi : to->phis()) {
      llvm::Value* incoming = phi.getIncomingValueForBlock(exit.getParent());
      values_[&phi] = isa<llvm::Constant>(incoming) ? of(incoming) : before.lookup(incoming);
    }
    return &*to->getFirstNonPHIIt();
  }

  Symbol compute(llvm::Instruction& instruction) {
    if (auto* load = dyn_cast<llvm::LoadInst>(&instruction)) {
      const std::int64_t offset = *offset_in_pair(*load);
      const std::int64_t size = form_.facts.value_size;
      const auto* field = std::ranges::find(form_.fields, offset % size, &KeyField::offset);
      return {nullptr, int(field - form_.fields.begin()), offset >= size};
    }
    if (instruction.getNumOperands() == 0) return {};
    Symbol first = of(instruction.getOperand(0));
    if (isa<llvm::SelectInst>(instruction) && llvm::isa_and_present<llvm::ConstantInt>(first.constant))
      return of(instruction.getOperand(first.constant->isOneValue() ? 1 : 2));
    if (first.field >= 0 && first.extension == 0 && isa<llvm::SExtInst, llvm::ZExtInst>(instruction)) {
      first.extension = instruction.getOpcode();
      return first;
    }
    llvm::SmallVector<llvm::Constant*, 3> operands;
    for (llvm::Value* operand : instruction.operands())
      operands.push_back(isa<llvm::Function>(operand) ? llvm::cast<llvm::Constant>(operand)
                                                      : of(operand).constant);
    if (first.field >= 0 && !stand_in(instruction, operands)) return {};
    if (llvm::is_contained(operands, nullptr)) return {};
    return {llvm::ConstantFoldInstOperands(&instruction, operands, instruction.getDataLayout())};
  }

  // Gives a comparison of twins two numbers that compare as they do.
  bool stand_in(llvm::Instruction& comparison, llvm::MutableArrayRef<llvm::Constant*> operands) {
    const auto* two_way = dyn_cast<llvm::CmpInst>(&comparison);
    const auto* three_way = dyn_cast<llvm::CmpIntrinsic>(&comparison);
    if (two_way == nullptr && three_way == nullptr) return false;
    const Symbol a = of(comparison.getOperand(0));
    const Symbol b = of(comparison.getOperand(1));
    if (a.field != b.field || a.is_second == b.is_second || a.extension != b.extension) return false;
    if (three_way != nullptr || two_way->isRelational()) {
      const bool is_signed = a.extension != llvm::Instruction::ZExt &&
                             (three_way != nullptr ? three_way->isSigned() : two_way->isSigned());
      if (signs_.try_emplace(a.field, is_signed).first->second != is_signed) return false;
      form_.fields[a.field].is_signed = is_signed;
    }
    llvm::Type* type = comparison.getOperand(0)->getType();
    for (const auto [k, symbol] : llvm::enumerate(std::array{a, b})) {
      const int number = symbol.is_second ? 1 : 1 + outcomes_[a.field];
      operands[k] =
          type->isIntegerTy() ? llvm::ConstantInt::get(type, number) : llvm::ConstantFP::get(type, number);
    }
    return true;
  }

  llvm::Function& step_;
  KeyComparison& form_;
  Outcomes outcomes_{};
  llvm::DenseMap<llvm::Value*, Symbol> values_;
  std::map<int, bool> signs_;
};

// Empty if some answer is not known.
std::map<Outcomes, bool> all_answers(llvm::Function& step, KeyComparison& form) {
  if (form.fields.empty()) return {};
  Interpreter interpreter(step, form);
  std::map<Outcomes, bool> answers;
  for (std::vector<Outcomes> open{Outcomes{}}; !open.empty();) {
    const Outcomes outcomes = open.back();
    open.pop_back();
    if (answers.contains(outcomes)) continue;
    const std::optional<bool> answer = interpreter.run(outcomes);
    if (!answer) return {};
    answers[outcomes] = *answer;
    for (std::size_t k = 0; k < form.fields.size(); ++k) {
      for (const int outcome : {-1, 1}) open.emplace_back(outcomes)[k] = outcome;
    }
  }
  return answers;
}

}  // namespace

bool is_equality_of_fields(llvm::Function& matches) {
  // To these a NaN is a number that differs.
  const auto minds_nan = [](const llvm::Instruction& instruction) {
    const auto* test = dyn_cast<llvm::FCmpInst>(&instruction);
    return test != nullptr && test->getPredicate() != llvm::CmpInst::FCMP_OEQ &&
           test->getPredicate() != llvm::CmpInst::FCMP_UNE;
  };
  KeyComparison form = find_fields(matches);
  const std::map<Outcomes, bool> answers = all_answers(matches, form);
  return !answers.empty() && llvm::none_of(llvm::instructions(matches), minds_nan) &&
         llvm::all_of(answers, [](const auto& row) { return row.second == (row.first == Outcomes{}); });
}

KeyComparison recognise_field_order(llvm::Function& step) {
  KeyComparison form = find_fields(step);
  std::map<Outcomes, bool> answers = all_answers(step, form);
  if (answers.empty()) return {};
  for (const auto [k, field] : llvm::enumerate(form.fields)) {
    Outcomes alone{};
    alone[k] = 1;
    field.is_descending = answers[alone];
  }

  llvm::SmallVector<std::size_t, most_fields> order(form.fields.size());
  std::iota(order.begin(), order.end(), 0);
  const auto follows_order = [&](const auto& row) {
    const auto* deciding = llvm::find_if(order, [&](std::size_t k) { return row.first[k] != 0; });
    return row.second ==
           (deciding != order.end() && (row.first[*deciding] > 0) == form.fields[*deciding].is_descending);
  };
  while (!llvm::all_of(answers, follows_order)) {
    if (!std::ranges::next_permutation(order).found) return {};
  }
  form.fields = llvm::to_vector(llvm::map_range(order, [&](std::size_t k) { return form.fields[k]; }));
  return form;
}

}  // namespace lambdajit
