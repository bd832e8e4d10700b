#include "runtime/compile/analysis/conditions.hpp"

#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

namespace lambdajit {

const Fact* Conditions::in(llvm::BasicBlock* block) {
  if (const auto known = blocks_.find(block); known != blocks_.end()) return known->second;
  const Fact* facts = on_entry(block);
  for (llvm::Instruction& instruction : *block) {
    if (auto* assumption = llvm::dyn_cast<llvm::AssumeInst>(&instruction)) {
      facts = given(facts, assumption->getArgOperand(0), true, /*is_assumed=*/true);
    }
  }
  return blocks_[block] = facts;
}

const Fact* Conditions::on_entry(llvm::BasicBlock* block) {
  const llvm::DomTreeNode* node = dominators_.getNode(block);
  if (node == nullptr || node->getIDom() == nullptr) return nullptr;
  llvm::BasicBlock* above = node->getIDom()->getBlock();
  const bool only_way_in = llvm::all_of(llvm::predecessors(block), [&](const llvm::BasicBlock* from) {
    return from == above || dominators_.dominates(block, from);
  });
  return only_way_in ? on_edge(above, block) : in(above);
}

const Fact* Conditions::on_edge(llvm::BasicBlock* from, llvm::BasicBlock* to) {
  const Fact* facts = in(from);
  llvm::Instruction* exit = from->getTerminator();
  if (auto* branch = llvm::dyn_cast<llvm::BranchInst>(exit)) {
    if (!branch->isConditional() || branch->getSuccessor(0) == branch->getSuccessor(1)) return facts;
    return given(facts, branch->getCondition(), branch->getSuccessor(0) == to);
  }
  auto* choice = llvm::dyn_cast<llvm::SwitchInst>(exit);
  llvm::ConstantInt* label = choice != nullptr ? choice->findCaseDest(to) : nullptr;
  if (label == nullptr) return facts;
  return &facts_.emplace_back(facts, choice->getCondition(), llvm::CmpInst::ICMP_EQ, label, false);
}

const Fact* Conditions::given(const Fact* earlier, llvm::Value* condition, bool outcome, bool is_assumed) {
  using namespace llvm::PatternMatch;
  const std::tuple key(earlier, condition, unsigned(outcome) + 2 * unsigned(is_assumed));
  if (const auto known = extensions_.find(key); known != extensions_.end()) return known->second;

  llvm::Value* a = nullptr;
  llvm::Value* b = nullptr;
  const Fact* facts = nullptr;
  if (outcome ? match(condition, m_LogicalAnd(m_Value(a), m_Value(b)))
              : match(condition, m_LogicalOr(m_Value(a), m_Value(b)))) {
    facts = given(given(earlier, a, outcome, is_assumed), b, outcome, is_assumed);
  } else if (match(condition, m_Not(m_Value(a)))) {
    facts = given(earlier, a, !outcome, is_assumed);
  } else if (auto* comparison = llvm::dyn_cast<llvm::ICmpInst>(condition)) {
    facts = &facts_.emplace_back(earlier, comparison->getOperand(0),
                                 outcome ? comparison->getPredicate() : comparison->getInversePredicate(),
                                 comparison->getOperand(1), is_assumed);
  } else {
    facts = &facts_.emplace_back(earlier, condition, llvm::CmpInst::ICMP_EQ,
                                 llvm::ConstantInt::getBool(condition->getContext(), outcome), is_assumed);
  }
  return extensions_[key] = facts;
}

}  // namespace lambdajit
