// Puts a function's blocks in the one order in which vector code visits them.
//
// It is the dominator tree, with each loop as one more node: the loop's first child is its header, and its
// other children are the blocks after it. A walk in preorder meets each block after all that can lead to
// it, and each subtree can be skipped as a whole when no lane enters it.
#pragma once

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>

#include <deque>

namespace lambdajit::vectorise {

struct Node {
  llvm::BasicBlock* block = nullptr;  // For a loop, its header.
  const llvm::Loop* loop = nullptr;   // Set if the node is a whole loop.
  const Node* parent = nullptr;
  llvm::SmallVector<Node*, 2> children;
  unsigned position = 0;  // In preorder. The subtree is [position, end).
  unsigned end = 0;
  bool is_inevitable = false;  // Whatever enters the parent gets here.

  bool is_header() const { return parent != nullptr && parent->loop != nullptr && parent->block == block; }
};

// Needs loops in simplified form, and no other cycles.
class Nesting {
 public:
  explicit Nesting(llvm::Function& function);

  llvm::ArrayRef<const Node*> in_order() const { return order_; }
  llvm::ArrayRef<const Node*> subtree(const Node& node) const {
    return in_order().slice(node.position, node.end - node.position);
  }
  const Node& node_of(const llvm::BasicBlock* block) const { return *of_block_.at(block); }
  const llvm::LoopInfo& loops() const { return loops_; }

 private:
  Node* add(llvm::BasicBlock* block, const llvm::Loop* loop, Node* parent);
  void number(Node& node);
  unsigned find_inevitable(Node& node);

  llvm::DominatorTree dominators_;
  llvm::LoopInfo loops_;
  std::deque<Node> nodes_;
  llvm::DenseMap<const llvm::BasicBlock*, Node*> of_block_;
  std::vector<const Node*> order_;
};

}  // namespace lambdajit::vectorise
