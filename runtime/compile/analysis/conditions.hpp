// The comparisons known to hold at each place in a function, from its branches and assumptions.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Instructions.h>

#include <deque>

namespace lambdajit {

// A list of facts. Null is the empty list, and lists share their tails.
struct Fact {
  const Fact* earlier;
  llvm::Value* left;
  llvm::CmpInst::Predicate predicate;
  llvm::Value* right;
  bool is_assumed;  // True wherever the program is defined, so it says nothing about which steps get here.
};

class Conditions {
 public:
  explicit Conditions(const llvm::DominatorTree& dominators) : dominators_(dominators) {}

  const Fact* in(llvm::BasicBlock* block);
  const Fact* on_edge(llvm::BasicBlock* from, llvm::BasicBlock* to);
  const Fact* given(const Fact* earlier, llvm::Value* condition, bool outcome, bool is_assumed = false);

 private:
  const Fact* on_entry(llvm::BasicBlock* block);

  const llvm::DominatorTree& dominators_;
  std::deque<Fact> facts_;
  llvm::DenseMap<llvm::BasicBlock*, const Fact*> blocks_;
  llvm::DenseMap<std::tuple<const Fact*, llvm::Value*, unsigned>, const Fact*> extensions_;
};

}  // namespace lambdajit
