#include "runtime/compile/vectorise/nesting.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/CFG.h>

namespace lambdajit::vectorise {

Nesting::Nesting(llvm::Function& function) : dominators_(function), loops_(dominators_) {
  llvm::DenseMap<const llvm::Loop*, Node*> of_loop;
  for (llvm::BasicBlock* block : llvm::ReversePostOrderTraversal(&function)) {
    Node* parent = nullptr;
    if (const llvm::DomTreeNode* dominator = dominators_[block]->getIDom()) {
      parent = of_block_.at(dominator->getBlock());
      for (const llvm::Loop* left = loops_.getLoopFor(parent->block);
           left != nullptr && !left->contains(block); left = left->getParentLoop()) {
        parent = of_loop.at(left);
      }
    }
    if (loops_.isLoopHeader(block)) {
      const llvm::Loop* loop = loops_.getLoopFor(block);
      parent = of_loop[loop] = add(block, loop, parent);
    }
    of_block_[block] = add(block, nullptr, parent);
  }
  number(nodes_.front());
  nodes_.front().is_inevitable = true;
  find_inevitable(nodes_.front());
}

Node* Nesting::add(llvm::BasicBlock* block, const llvm::Loop* loop, Node* parent) {
  Node* node = &nodes_.emplace_back(Node{.block = block, .loop = loop, .parent = parent});
  if (parent != nullptr) parent->children.push_back(node);
  return node;
}

void Nesting::number(Node& node) {
  node.position = order_.size();
  order_.push_back(&node);
  for (Node* child : node.children) number(*child);
  node.end = order_.size();
}

// A child is inevitable if nothing before it jumps past it. Gives the farthest that the subtree jumps.
unsigned Nesting::find_inevitable(Node& node) {
  unsigned farthest = 0;
  if (node.loop == nullptr) {
    if (llvm::succ_empty(node.block)) farthest = order_.size();
    for (const llvm::BasicBlock* successor : llvm::successors(node.block)) {
      const Node& target = node_of(successor);
      farthest = std::max(farthest, target.is_header() ? target.parent->position : target.position);
    }
  }
  for (Node* child : node.children) {
    child->is_inevitable = farthest <= child->position;
    farthest = std::max(farthest, find_inevitable(*child));
  }
  return farthest;
}

}  // namespace lambdajit::vectorise
