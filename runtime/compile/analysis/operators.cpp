#include "runtime/compile/analysis/operators.hpp"

#include <llvm/IR/DataLayout.h>
#include <llvm/IR/IntrinsicInst.h>

#include "runtime/compile/analysis/analyse.hpp"
#include "runtime/compile/analysis/effects.hpp"

namespace lambdajit {
namespace {

using llvm::dyn_cast;
using llvm::isa;

constexpr std::size_t most_instructions = 400;

// The store of the result, if the function is straight code that does nothing else.
llvm::StoreInst* sole_store(llvm::Function& function) {
  if (function.size() != 1 || function.front().size() > most_instructions) return nullptr;
  llvm::StoreInst* found = nullptr;
  for (llvm::Instruction& instruction : function.front()) {
    auto* store = dyn_cast<llvm::StoreInst>(&instruction);
    auto* call = dyn_cast<llvm::CallBase>(&instruction);
    if (store != nullptr && found == nullptr && store->getPointerOperand() == function.getArg(2)) {
      found = store;
    } else if (isa<llvm::AllocaInst>(instruction) || (call != nullptr && aborts(*call)) ||
               (instruction.mayHaveSideEffects() &&
                !isa<llvm::AssumeInst, llvm::NoAliasScopeDeclInst>(instruction))) {
      return nullptr;
    }
  }
  return found;
}

// Whether two values are one computation, on values that lie a fixed distance apart in the pair.
class Mirror {
 public:
  explicit Mirror(llvm::Function& step) : pair_(step.getArg(3)), layout_(step.getDataLayout()) {}

  bool matches(llvm::Value* left, llvm::Value* right) {
    const auto [known, added] = answers_.try_emplace({left, right}, false);
    if (!added) return known->second;
    const bool answer = compare(left, right);
    return answers_[{left, right}] = answer;
  }

  struct Offset {
    std::int64_t bytes = 0;
    const llvm::Value* member = nullptr;  // A slot with a pointer to a member, which adds to them.
    bool operator==(const Offset&) const = default;
  };

  std::optional<Offset> offset_in_pair(llvm::Value* value) const {
    auto* load = dyn_cast<llvm::LoadInst>(value);
    if (load == nullptr) return std::nullopt;
    llvm::APInt bytes(64, 0);
    const llvm::Value* member = nullptr;
    const llvm::Value* start =
        load->getPointerOperand()->stripAndAccumulateConstantOffsets(layout_, bytes, true);
    if (const auto* step = dyn_cast<llvm::GetElementPtrInst>(start);
        step != nullptr && step->getSourceElementType()->isIntegerTy(8) &&
        marked_slot(*step->getOperand(1)) != absent) {
      member = step->getOperand(1);
      start = step->getPointerOperand()->stripAndAccumulateConstantOffsets(layout_, bytes, true);
    }
    return start == pair_ ? std::optional(Offset{bytes.getSExtValue(), member}) : std::nullopt;
  }

  std::int64_t distance = 0;  // From left to right.

 private:
  bool compare(llvm::Value* left, llvm::Value* right) {
    auto* a = dyn_cast<llvm::Instruction>(left);
    auto* b = dyn_cast<llvm::Instruction>(right);
    if (a == nullptr || b == nullptr) return left == right && left != pair_;
    if (!a->isSameOperationAs(b, llvm::Instruction::CompareIgnoringAlignment |
                                     llvm::Instruction::CompareUsingIntersectedAttrs)) {
      return false;
    }
    if (const auto from = offset_in_pair(a), to = offset_in_pair(b); from && to) {
      if (distance == 0) distance = to->bytes - from->bytes;
      return distance != 0 && distance == to->bytes - from->bytes && to->member == from->member;
    }
    const auto in_order = [&](unsigned from) {
      return llvm::all_of(llvm::seq(from, a->getNumOperands()),
                          [&](unsigned k) { return matches(a->getOperand(k), b->getOperand(k)); });
    };
    return in_order(0) || (a->isCommutative() && matches(a->getOperand(0), b->getOperand(1)) &&
                           matches(a->getOperand(1), b->getOperand(0)) && in_order(2));
  }

  llvm::Value* pair_;
  const llvm::DataLayout& layout_;
  llvm::DenseMap<std::pair<llvm::Value*, llvm::Value*>, bool> answers_;
};

}  // namespace

KeyComparison recognise_key(llvm::Function& step) {
  using Compare = llvm::CmpInst;
  llvm::StoreInst* store = sole_store(step);
  auto* answer = store != nullptr ? dyn_cast<llvm::ZExtInst>(store->getValueOperand()) : nullptr;
  auto* comparison = answer != nullptr ? dyn_cast<Compare>(answer->getOperand(0)) : nullptr;
  if (comparison == nullptr || !Compare::isStrictPredicate(comparison->getPredicate())) return {};
  llvm::Type* type = comparison->getOperand(0)->getType();
  const std::uint64_t bits = step.getDataLayout().getTypeSizeInBits(type).getKnownMinValue();
  if ((!type->isIntOrPtrTy() && !type->isFloatTy() && !type->isDoubleTy()) || bits > 64) return {};

  Mirror mirror(step);
  if (!mirror.matches(comparison->getOperand(0), comparison->getOperand(1)) || mirror.distance == 0)
    return {};
  const unsigned first = mirror.distance > 0 ? 0 : 1;
  const bool is_less =
      llvm::is_contained({Compare::ICMP_ULT, Compare::ICMP_SLT, Compare::FCMP_OLT, Compare::FCMP_ULT},
                         comparison->getPredicate());
  const auto value_size = std::uint32_t(std::abs(mirror.distance));
  return {comparison,
          first,
          is_less != (first == 0),
          {.value_size = value_size,
           .bytes = std::uint8_t(llvm::divideCeil(bits, 8)),
           .is_floating = type->isFloatingPointTy(),
           .is_whole_value = type->isIntOrPtrTy() && bits == 8 * std::uint64_t{value_size} &&
                             mirror.offset_in_pair(comparison->getOperand(first)) == Mirror::Offset()}};
}

llvm::Instruction* recognise_operation(llvm::Function& combine) {
  llvm::StoreInst* store = sole_store(combine);
  auto* operation = store != nullptr ? dyn_cast<llvm::Instruction>(store->getValueOperand()) : nullptr;
  if (operation == nullptr || operation->getType()->isVectorTy()) return nullptr;
  const unsigned opcode = operation->getOpcode();
  auto* test = isa<llvm::SelectInst>(operation) && operation->getType()->isFloatingPointTy()
                   ? dyn_cast<llvm::FCmpInst>(operation->getOperand(0))
                   : nullptr;
  if (test == nullptr && !isa<llvm::MinMaxIntrinsic>(operation) &&
      !llvm::Instruction::isAssociative(opcode) && opcode != llvm::Instruction::FAdd &&
      opcode != llvm::Instruction::FMul) {
    return nullptr;
  }
  const auto loads = [&](llvm::Value* value, unsigned parameter) {
    auto* load = dyn_cast<llvm::LoadInst>(value);
    return load != nullptr && load->getPointerOperand() == combine.getArg(parameter);
  };
  const auto takes_both = [&](const llvm::Use* pair) {
    return (loads(pair[0], 2) && loads(pair[1], 3)) || (loads(pair[0], 3) && loads(pair[1], 2));
  };
  if (test != nullptr ? !takes_both(test->op_begin()) || !takes_both(operation->op_begin() + 1)
                      : !takes_both(operation->op_begin()))
    return nullptr;
  operation->dropPoisonGeneratingFlags();
  return operation;
}

}  // namespace lambdajit
