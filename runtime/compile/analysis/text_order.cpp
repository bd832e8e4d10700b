#include "runtime/compile/analysis/text_order.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>

namespace lambdajit {
namespace {

using llvm::dyn_cast;
using llvm::Instruction;
using llvm::Value;

constexpr unsigned pair_parameter = 3;

bool take_lengths(llvm::CallInst& comparison, Value*& a, Value*& b) {
  using namespace llvm::PatternMatch;
  return match(comparison.getArgOperand(2), m_UMin(m_Value(a), m_Value(b)));
}

const Value* object_of(const Value* load) {
  return llvm::getLoadStorePointerOperand(load)->stripInBoundsConstantOffsets();
}

// Whether every comparison computes `value` from the first of the pair alone, or at least reads that object.
bool is_of_first(Value* value, const llvm::Function& step, std::uint64_t value_size) {
  const auto is_read_anyway = [&](const Instruction* load) {
    return llvm::any_of(step.front(), [&](const Instruction& other) {
      return llvm::isa<llvm::LoadInst>(other) && object_of(&other) == object_of(load);
    });
  };
  bool reads_pair = false;
  llvm::SmallSetVector<Value*, 8> sources;
  sources.insert(value);
  for (std::size_t k = 0; k < sources.size(); ++k) {
    if (sources[k] == step.getArg(pair_parameter)) return false;
    auto* source = dyn_cast<Instruction>(sources[k]);
    if (source == nullptr) continue;
    if (auto* load = dyn_cast<llvm::LoadInst>(source)) {
      if (!load->isSimple() || !is_read_anyway(load)) return false;
      llvm::APInt offset(64, 0);
      if (load->getPointerOperand()->stripAndAccumulateConstantOffsets(load->getDataLayout(), offset, true) ==
          step.getArg(pair_parameter)) {
        if (offset.uge(value_size)) return false;
        reads_pair = true;
        continue;
      }
    } else if (!llvm::isSafeToSpeculativelyExecute(source)) {
      return false;
    }
    sources.insert_range(source->operand_values());
  }
  return reads_pair;
}

}  // namespace

KeyComparison recognise_text(llvm::Function& step) {
  for (Instruction& instruction : llvm::instructions(step)) {
    auto* call = dyn_cast<llvm::CallInst>(&instruction);
    if (call == nullptr || call->getCalledOperand()->getName() != "memcmp" || call->arg_size() != 3) continue;
    Value *a = nullptr, *b = nullptr;
    if (!take_lengths(*call, a, b) || llvm::any_of(step, [](const llvm::BasicBlock& block) {
          return llvm::any_of(block, llvm::IsaPred<llvm::AllocaInst>);
        }))
      break;
    return {.facts = {.may_be_text = true}, .text = call};
  }
  return {};
}

std::pair<Value*, Value*> text_of_first(llvm::CallInst& comparison, std::uint64_t value_size) {
  const auto of_first = [&](Value* a, Value* b) {
    const llvm::Function& step = *comparison.getFunction();
    return is_of_first(a, step, value_size) ? a : is_of_first(b, step, value_size) ? b : nullptr;
  };
  Value *a = nullptr, *b = nullptr;
  if (!take_lengths(comparison, a, b)) return {};
  Value* data = of_first(comparison.getArgOperand(0), comparison.getArgOperand(1));
  Value* length = of_first(a, b);
  return data != nullptr && length != nullptr ? std::pair(data, length) : std::pair<Value*, Value*>();
}

}  // namespace lambdajit
