// Works on a copy of the function in which the location is a register: its value on entry comes from one
// marker call and its value on exit goes to another. The optimiser then turns `if (v > best) best = v`
// and the like into plain operations, and what is left is to follow the value from marker to marker.
#include "runtime/compile/analysis/cells.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/KnownFPClass.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "runtime/compile/analysis/tidy.hpp"

namespace lambdajit {
namespace {

using Chain = llvm::SmallSetVector<llvm::Instruction*, 16>;

void add_all_users(Chain& chain) {
  for (std::size_t k = 0; k < chain.size(); ++k) {
    for (llvm::User* user : chain[k]->users()) chain.insert(llvm::cast<llvm::Instruction>(user));
  }
}

bool is_bool(const llvm::LoadInst& load) {
  const auto takes_one_bit = [](const llvm::User* user) {
    const auto* bit = llvm::dyn_cast<llvm::TruncInst>(user);
    return bit != nullptr && bit->getType()->isIntegerTy(1) && bit->hasNoUnsignedWrap();
  };
  return load.getType()->isIntegerTy(8) &&
         (llvm::all_of(load.users(), takes_one_bit) ||
          llvm::computeKnownBits(&load, load.getDataLayout()).countMaxActiveBits() <= 1);
}

// The comparison must be the select's alone, and `kept` is its operand that comes from the cell.
std::optional<CellOp> floating_op_of(const llvm::SelectInst& choice, const llvm::Value* kept) {
  const auto* test = llvm::dyn_cast<llvm::FCmpInst>(choice.getCondition());
  if (test == nullptr || !test->hasOneUse()) return std::nullopt;
  const bool keeps_if_true = choice.getTrueValue() == kept;
  const llvm::Value* other = keeps_if_true ? choice.getFalseValue() : choice.getTrueValue();
  auto takes_other = keeps_if_true ? test->getInversePredicate() : test->getPredicate();
  if (test->getOperand(0) == kept) takes_other = llvm::CmpInst::getSwappedPredicate(takes_other);
  if (!llvm::is_contained(test->operands(), kept) || !llvm::is_contained(test->operands(), other) ||
      !llvm::computeKnownFPClass(other, choice.getDataLayout(), llvm::fcNegZero).isKnownNeverNegZero()) {
    return std::nullopt;
  }
  if (takes_other == llvm::CmpInst::FCMP_OLT) return CellOp::fmin;
  return takes_other == llvm::CmpInst::FCMP_OGT ? std::optional(CellOp::fmax) : std::nullopt;
}

std::optional<CellOp> op_of(const llvm::Instruction& link) {
  using namespace llvm::PatternMatch;
  if (link.getType()->isIntegerTy(1)) {
    if (match(&link, m_LogicalAnd())) return CellOp::mul;  // Whose identity is a valid bool.
    if (match(&link, m_LogicalOr())) return CellOp::bit_or;
  }
  if (const auto* extreme = llvm::dyn_cast<llvm::MinMaxIntrinsic>(&link)) {
    const bool is_min = llvm::ICmpInst::isLT(extreme->getPredicate());
    return extreme->isSigned() ? (is_min ? CellOp::smin : CellOp::smax)
                               : (is_min ? CellOp::umin : CellOp::umax);
  }
  switch (link.getOpcode()) {
    case llvm::Instruction::Add:
    case llvm::Instruction::Sub: return CellOp::add;
    case llvm::Instruction::Mul: return CellOp::mul;
    case llvm::Instruction::And: return CellOp::bit_and;
    case llvm::Instruction::Or: return CellOp::bit_or;
    case llvm::Instruction::Xor: return CellOp::bit_xor;
    default: return std::nullopt;
  }
}

std::optional<CellOp> follow(llvm::Function& entry, llvm::Function& exit) {
  if (!entry.hasOneUse()) return std::nullopt;
  Chain chain;
  chain.insert(llvm::cast<llvm::Instruction>(entry.user_back()));
  add_all_users(chain);
  const auto in_chain = [&](llvm::Value* value) {
    return chain.contains(llvm::dyn_cast<llvm::Instruction>(value));
  };
  if (!llvm::all_of(exit.users(), in_chain)) return std::nullopt;

  std::optional<CellOp> found;
  for (llvm::Instruction* link : llvm::drop_begin(chain)) {
    if (auto* call = llvm::dyn_cast<llvm::CallInst>(link); call && call->getCalledFunction() == &exit)
      continue;
    if (llvm::isa<llvm::PHINode>(link) && llvm::all_of(link->operands(), in_chain)) continue;
    if (llvm::isa<llvm::SelectInst>(link) && !in_chain(link->getOperand(0)) &&
        llvm::all_of(llvm::drop_begin(link->operands()), in_chain)) {
      continue;
    }
    // A comparison is judged with its select.
    if (llvm::isa<llvm::FCmpInst>(link) && link->hasOneUse() &&
        llvm::isa<llvm::SelectInst>(link->user_back()))
      continue;
    auto* choice = link->getType()->isFloatingPointTy() ? llvm::dyn_cast<llvm::SelectInst>(link) : nullptr;
    const auto operands = llvm::drop_begin(link->operands(), choice != nullptr ? 1 : 0);
    if (llvm::count_if(operands, in_chain) != 1) return std::nullopt;
    const std::optional<CellOp> op =
        choice != nullptr ? floating_op_of(*choice, *llvm::find_if(operands, in_chain)) : op_of(*link);
    if (!op || (found && found != op) || (choice == nullptr && link->getType() != entry.getReturnType()))
      return std::nullopt;
    if (link->getOpcode() == llvm::Instruction::Sub && !in_chain(link->getOperand(0))) return std::nullopt;
    found = op;
  }
  // A field that is only copied back, as part of a struct, is never committed.
  return found || !entry.getReturnType()->isIntegerTy() ? found : CellOp::bit_or;
}

}  // namespace

std::optional<CellOp> recognise_cell(llvm::ArrayRef<llvm::Instruction*> accesses) {
  llvm::Type* type = llvm::getLoadStoreType(accesses.front());
  const bool is_integer =
      type->isIntegerTy() && llvm::is_contained({8U, 16U, 32U, 64U}, type->getIntegerBitWidth());
  if (!is_integer && !type->isFloatTy() && !type->isDoubleTy()) return std::nullopt;
  Chain computed;
  for (llvm::Instruction* access : accesses) {
    if (llvm::getLoadStoreType(access) != type) return std::nullopt;
    if (llvm::isa<llvm::LoadInst>(access)) computed.insert(access);
  }
  if (computed.empty()) return std::nullopt;
  const bool holds_bool =
      llvm::all_of(computed, [](llvm::Value* load) { return is_bool(*llvm::cast<llvm::LoadInst>(load)); });
  add_all_users(computed);
  for (llvm::Instruction* instruction : computed) instruction->dropPoisonGeneratingAnnotations();

  llvm::ValueToValueMapTy copies;
  llvm::Function* copy = llvm::CloneFunction(accesses.front()->getFunction(), copies);
  llvm::IRBuilder<> builder(&copy->getEntryBlock().front());
  const auto marker = [&](llvm::Type* result, llvm::ArrayRef<llvm::Type*> parameters) {
    return llvm::Function::Create(llvm::FunctionType::get(result, parameters, false),
                                  llvm::GlobalValue::ExternalLinkage, "lambdajit.cell", copy->getParent());
  };
  llvm::Type* value_type = holds_bool ? builder.getInt1Ty() : type;
  llvm::Function* entry = marker(value_type, {});
  llvm::Function* exit = marker(builder.getVoidTy(), {value_type});

  llvm::Value* local = builder.CreateAlloca(type);
  builder.CreateStore(builder.CreateZExt(builder.CreateCall(entry), type), local);
  for (llvm::Instruction* access : accesses) {
    llvm::cast<llvm::Instruction>(copies[access])
        ->setOperand(llvm::isa<llvm::LoadInst>(access) ? 0 : 1, local);
  }
  for (llvm::BasicBlock& block : *copy) {
    if (!llvm::isa<llvm::ReturnInst>(block.getTerminator())) continue;
    builder.SetInsertPoint(block.getTerminator());
    builder.CreateCall(exit, builder.CreateTrunc(builder.CreateLoad(type, local), value_type));
  }
  straighten(*copy);

  const std::optional<CellOp> op = follow(*entry, *exit);
  for (llvm::Function* temporary : {copy, entry, exit}) temporary->eraseFromParent();
  return op;
}

}  // namespace lambdajit
