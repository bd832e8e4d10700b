#include "own_code.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/CaptureTracking.h>
#include <llvm/Analysis/InlineCost.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/CallPromotionUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>

namespace lambdajit::plugin {
namespace {

// `detail::run_piece`, and those of them whose first template argument is true.
constexpr llvm::StringLiteral any_piece = "_ZN9lambdajit6detail9run_pieceI";
constexpr llvm::StringLiteral piece_of_a_copy = "_ZN9lambdajit6detail9run_pieceILb1E";

// In a larger function the call itself costs little, and more tests would cost as much as it does.
constexpr unsigned most_instructions = 40, most_candidates = 3;

using Candidates = llvm::SmallSetVector<llvm::Function*, most_candidates + 1>;

// If `call` is virtual, its place in the table.
std::optional<std::uint64_t> virtual_slot(const llvm::CallBase& call) {
  const auto* entry = llvm::dyn_cast<llvm::LoadInst>(call.getCalledOperand());
  if (entry == nullptr) return std::nullopt;
  llvm::APInt offset(64, 0);
  const auto* table = llvm::dyn_cast<llvm::LoadInst>(
      entry->getPointerOperand()->stripAndAccumulateConstantOffsets(call.getDataLayout(), offset, true));
  if (table == nullptr || call.arg_empty() || table->getPointerOperand() != call.getArgOperand(0))
    return std::nullopt;
  return offset.getZExtValue() / sizeof(void*);
}

// The file's functions that a pointer can lead to.
class Targets {
 public:
  explicit Targets(llvm::Module& program) {
    constexpr unsigned before_first_slot = 2;  // The offset to the top, and the type's information.
    llvm::SmallPtrSet<llvm::Value*, 32> in_tables;
    for (llvm::GlobalVariable& tables : program.globals()) {
      if (!tables.getName().starts_with("_ZTV") || !tables.hasInitializer()) continue;
      for (llvm::Value* table : tables.getInitializer()->operand_values()) {
        const auto* entries = llvm::dyn_cast<llvm::ConstantArray>(table);
        for (unsigned k = before_first_slot; entries != nullptr && k < entries->getNumOperands(); ++k) {
          add(entries->getOperand(k), k - before_first_slot);
          in_tables.insert(entries->getOperand(k));
        }
      }
    }
    for (llvm::Function& function : program) {
      if (!in_tables.contains(&function) && function.hasAddressTaken()) add(&function, no_slot);
    }
  }

  Candidates of(const llvm::CallBase& call) const {
    return known_.lookup({call.getFunctionType(), virtual_slot(call).value_or(no_slot)});
  }

 private:
  static constexpr std::uint64_t no_slot = ~0U;

  void add(llvm::Value* target, std::uint64_t slot) {
    auto* function = llvm::dyn_cast<llvm::Function>(target);
    if (function != nullptr && !function->isDeclaration())
      known_[{function->getFunctionType(), slot}].insert(function);
  }

  llvm::DenseMap<std::pair<llvm::FunctionType*, std::uint64_t>, Candidates> known_;
};

bool is_worth_inlining(llvm::Function& callee, const llvm::CallBase& call) {
  const llvm::Function& caller = *call.getFunction();
  const auto is_heavy = [](const llvm::Instruction& instruction) {
    return llvm::isa<llvm::AllocaInst>(instruction) ||
           (llvm::isa<llvm::CallBase>(instruction) && !llvm::isa<llvm::IntrinsicInst>(instruction));
  };
  // Another library may take its name, and then the pointer equals that name but leads to other code.
  if (callee.hasExternalLinkage() && !callee.isDSOLocal()) return false;
  return !callee.isInterposable() && !callee.hasFnAttribute(llvm::Attribute::NoInline) &&
         callee.getInstructionCount() <= most_instructions &&
         llvm::none_of(llvm::instructions(callee), is_heavy) &&
         callee.getCallingConv() == call.getCallingConv() &&
         callee.getFnAttribute("target-features") == caller.getFnAttribute("target-features") &&
         llvm::AttributeFuncs::areInlineCompatible(caller, callee) &&
         llvm::isInlineViable(callee).isSuccess() && llvm::isLegalToPromote(call, &callee);
}

}  // namespace

bool isolate_arguments(llvm::Function& function) {
  if (!function.getName().starts_with(piece_of_a_copy) || function.arg_empty()) return false;
  llvm::Argument& arguments = *function.getArg(0);
  // An earlier piece could have left a pointer to them behind.
  if (!arguments.getType()->isPointerTy() || arguments.hasNoAliasAttr() ||
      llvm::PointerMayBeCaptured(&arguments, /*ReturnCaptures=*/true))
    return false;
  arguments.addAttr(llvm::Attribute::NoAlias);
  return true;
}

bool inline_likely_callees(llvm::Module& program) {
  llvm::SmallVector<llvm::CallBase*> calls;
  for (llvm::Function& function : program) {
    if (!function.getName().starts_with(any_piece) || function.hasOptSize() || function.hasOptNone())
      continue;
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
      if (call != nullptr && call->isIndirectCall() && !call->isMustTailCall()) calls.push_back(call);
    }
  }
  if (calls.empty()) return false;
  const Targets targets(program);
  for (llvm::CallBase* call : calls) {
    const Candidates candidates = targets.of(*call);
    if (candidates.size() > most_candidates) continue;
    for (llvm::Function* callee : candidates) {
      if (!is_worth_inlining(*callee, *call)) continue;
      llvm::InlineFunctionInfo unused;
      llvm::InlineFunction(llvm::promoteCallWithIfThenElse(*call, callee), unused, /*MergeAttributes=*/true);
    }
  }
  return true;
}

}  // namespace lambdajit::plugin
