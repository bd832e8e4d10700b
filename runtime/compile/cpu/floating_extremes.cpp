// `best = x > best ? x : best` depends on the order in two ways: a NaN at the start stays, and of two zeros
// the first. So a copy of the loop takes its numbers in any order, with the start in place of any NaN. If the
// start is a NaN or the result a zero, the loop itself runs after all.
#include "runtime/compile/cpu/floating_extremes.hpp"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Scalar/ADCE.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/LCSSA.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>

#include "runtime/compile/pass_runner.hpp"

namespace lambdajit::cpu {
namespace {

using llvm::Value;

// A shorter loop is unrolled, or over before vectors would gain.
constexpr unsigned fewest_trips = 24;

struct Extreme {
  llvm::BasicBlock *before, *body, *after;
  llvm::PHINode* best;
  llvm::SelectInst* next;
  bool is_greatest;
};

std::optional<Extreme> as_extreme(const llvm::Loop& loop, llvm::PHINode& best) {
  using namespace llvm::PatternMatch;
  Value* next = best.getIncomingValueForBlock(loop.getHeader());
  Value* number = nullptr;
  if (!(best.getType()->isFloatTy() || best.getType()->isDoubleTy()) || !best.hasNUses(2) ||
      !match(next, m_Select(m_Value(), m_Value(number), m_Specific(&best))))
    return std::nullopt;
  auto* choice = llvm::cast<llvm::SelectInst>(next);
  auto* comparison = llvm::dyn_cast<llvm::FCmpInst>(choice->getCondition());
  if (comparison == nullptr || !comparison->hasOneUse() ||
      !llvm::is_contained(comparison->operands(), number) ||
      !llvm::is_contained(comparison->operands(), &best))
    return std::nullopt;
  const auto beats =
      comparison->getOperand(0) == number ? comparison->getPredicate() : comparison->getSwappedPredicate();
  const auto is_inside = [&](const llvm::User* user) {
    return user != &best && loop.contains(llvm::cast<llvm::Instruction>(user));
  };
  if ((beats != llvm::CmpInst::FCMP_OGT && beats != llvm::CmpInst::FCMP_OLT) ||
      llvm::any_of(choice->users(), is_inside))
    return std::nullopt;
  return Extreme{loop.getLoopPreheader(),         loop.getHeader(), loop.getExitBlock(), &best, choice,
                 beats == llvm::CmpInst::FCMP_OGT};
}

std::optional<Extreme> as_extreme(const llvm::Loop& loop, llvm::ScalarEvolution& evolution) {
  const unsigned most_trips = evolution.getSmallConstantMaxTripCount(&loop);
  if (loop.getNumBlocks() != 1 || !loop.isLoopSimplifyForm() || loop.getExitBlock() == nullptr ||
      !evolution.hasLoopInvariantBackedgeTakenCount(&loop) || (most_trips != 0 && most_trips < fewest_trips))
    return std::nullopt;
  const auto walks = [&](Value* value) {
    return evolution.isSCEVable(value->getType()) &&
           evolution.hasComputableLoopEvolution(evolution.getSCEV(value), &loop);
  };
  std::optional<Extreme> found;
  for (llvm::Instruction& instruction : *loop.getHeader()) {
    auto* phi = llvm::dyn_cast<llvm::PHINode>(&instruction);
    if (instruction.mayHaveSideEffects() ||
        (llvm::isa<llvm::CallInst>(instruction) && !llvm::isa<llvm::IntrinsicInst>(instruction)) ||
        (llvm::isa<llvm::LoadInst>(instruction) && !walks(instruction.getOperand(0))))
      return std::nullopt;
    if (phi == nullptr || walks(phi)) continue;
    if (found) return std::nullopt;
    found = as_extreme(loop, *phi);
    if (!found) return std::nullopt;
  }
  return found;
}

void add_free_copy(const Extreme& extreme) {
  llvm::Function& step = *extreme.body->getParent();
  Value* start = extreme.best->getIncomingValueForBlock(extreme.before);
  llvm::BasicBlock* in_order = llvm::SplitBlock(extreme.before, extreme.before->getTerminator());
  llvm::ValueToValueMapTy copies;
  llvm::BasicBlock* free = llvm::CloneBasicBlock(extreme.body, copies, ".free", &step);
  llvm::BasicBlock* check = llvm::BasicBlock::Create(step.getContext(), "check", &step);
  copies[extreme.body] = free;
  copies[in_order] = extreme.before;
  copies[extreme.after] = check;
  llvm::remapInstructionsInBlocks({free}, copies);
  llvm::IRBuilder<> builder(extreme.before->getTerminator());
  start = builder.CreateFreeze(start);
  llvm::ReplaceInstWithInst(extreme.before->getTerminator(),
                            llvm::BranchInst::Create(free, in_order, builder.CreateFCmpORD(start, start)));

  auto* choice = llvm::cast<llvm::SelectInst>(copies[extreme.next]);
  builder.SetInsertPoint(choice);
  Value* number = builder.CreateFreeze(choice->getTrueValue());
  number = builder.CreateSelect(
      extreme.is_greatest ? builder.CreateFCmpOGT(number, start) : builder.CreateFCmpOLT(number, start),
      number, start);
  llvm::FastMathFlags in_any_order;
  in_any_order.setNoNaNs();
  in_any_order.setNoSignedZeros();
  Value* result =
      builder.CreateBinaryIntrinsic(extreme.is_greatest ? llvm::Intrinsic::maxnum : llvm::Intrinsic::minnum,
                                    choice->getFalseValue(), number, in_any_order);
  auto* comparison = llvm::cast<llvm::Instruction>(choice->getCondition());
  choice->replaceAllUsesWith(result);
  choice->eraseFromParent();
  comparison->eraseFromParent();

  builder.SetInsertPoint(check);
  builder.CreateCondBr(builder.CreateFCmpOEQ(result, llvm::ConstantFP::getZero(result->getType())), in_order,
                       extreme.after);
  for (llvm::PHINode& phi : extreme.after->phis()) {
    Value* left = phi.getIncomingValueForBlock(extreme.body);
    phi.addIncoming(copies.count(left) != 0 ? static_cast<Value*>(copies[left]) : left, check);
  }
  llvm::MDNode* alone = llvm::MDNode::get(step.getContext(),
                                          llvm::MDString::get(step.getContext(), "llvm.loop.unroll.disable"));
  free->getTerminator()->setMetadata(llvm::LLVMContext::MD_loop, nullptr);
  extreme.body->getTerminator()->setMetadata(
      llvm::LLVMContext::MD_loop,
      llvm::makePostTransformationMetadata(step.getContext(), nullptr, {}, alone));
}

struct FreeExtremes : llvm::PassInfoMixin<FreeExtremes> {
  llvm::PreservedAnalyses run(llvm::Function& step, llvm::FunctionAnalysisManager& analyses) const {
    llvm::SmallVector<Extreme> extremes;
    for (const llvm::Loop* loop : analyses.getResult<llvm::LoopAnalysis>(step).getLoopsInPreorder()) {
      if (const auto extreme = as_extreme(*loop, analyses.getResult<llvm::ScalarEvolutionAnalysis>(step)))
        extremes.push_back(*extreme);
    }
    for (const Extreme& extreme : extremes) add_free_copy(extreme);
    return llvm::PreservedAnalyses::none();
  }
};

}  // namespace

void free_floating_extremes(llvm::Function& step) {
  if (step.size() == 1) return;
  llvm::FunctionPassManager passes;
  passes.addPass(llvm::ADCEPass());  // Such as the place of the best.
  passes.addPass(llvm::LoopSimplifyPass());
  passes.addPass(llvm::LCSSAPass());
  passes.addPass(FreeExtremes());
  PassRunner(nullptr).run(passes, step);
}

}  // namespace lambdajit::cpu
